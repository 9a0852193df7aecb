"""What is served and how it came to be, read from the serving folder."""

import dataclasses
import functools

import numpy as np

from after_tf.config.option import PathLike
from after_tf.data.task import Task
from after_tf.errors import InputError, RefusedError
from after_tf.serving import release
from after_tf.serving.versions import ServingFolder, Version
from after_tf.storage import digests, disk, locations
from components.artifacts import Model
from components.lineage import Lineage


@dataclasses.dataclass(frozen=True)
class Contender:
    """A model that can be scored, and the texts that it must not be scored on."""

    name: str
    digest: str
    task: Task
    max_length: int
    saved_model: PathLike
    training_hashes: PathLike

    @classmethod
    def of_model(cls, name: str, model: Model) -> "Contender":
        run = model.run
        length = run.read_config()["max_length"]
        return cls(
            name, model.digest, run.read_task(), length, run.saved_model, run.training_hashes
        )

    @classmethod
    def of_version(cls, name: str, version: Version) -> "Contender":
        if (record := version.record) is None:
            raise RefusedError(
                f"{version.path} has no record in {version.private}, so the rows that it was "
                "trained on are unknown and nothing can be compared with it. Publish its run again "
                "with `after-tf export`, or give the pipeline a new serving_dir."
            )
        task, hashes = Task.from_json(record["task"]), version.training_hashes
        return cls(name, record["model"], task, record["max_length"], version.path, hashes)

    def trained_on(self) -> np.ndarray:
        return disk.read_array(locations.fetch(self.training_hashes))


@dataclasses.dataclass(frozen=True)
class Deployment:
    """A serving folder as it was when first looked at. `root` holds the artifacts that it names."""

    serving_dir: PathLike
    root: PathLike | None = None

    @functools.cached_property
    def versions(self) -> list[Version]:
        return ServingFolder(self.serving_dir).versions()

    @property
    def served(self) -> Version | None:
        return self.versions[-1] if self.versions else None

    @property
    def served_number(self) -> int | None:
        return self.served.number if self.served else None

    def version(self, number: int | None = None) -> Version:
        """By default the one served."""
        if not self.versions:
            raise InputError(f"{self.serving_dir} has no versions yet.")
        for version in reversed(self.versions):
            if number in (None, version.number):
                return version
        numbers = ", ".join(str(version.number) for version in self.versions[-10:])
        raise InputError(f"{self.serving_dir} has no version {number}. Its latest are {numbers}.")

    @functools.cached_property
    def lineage(self) -> Lineage:
        """Of the newest version that a pipeline wrote."""
        lineages = map(Lineage.of, reversed(self.versions))
        return next((each for each in lineages if each.by_pipeline), Lineage())

    @property
    def digest(self) -> str:
        record = self.served.record if self.served else None
        state = self.lineage.to_json()
        return digests.of_value([self.served_number, record, state["best"], state["withdrawn"]])

    def require_whole(self) -> None:
        if not (self.served and self.served.record):
            return
        if release.model_digest(locations.fetch(self.served.path)) != self.served.record["model"]:
            raise RefusedError(
                f"The files of the served version, {self.served.path}, are not those that were "
                "published. Roll back, or delete that folder and run again."
            )

    def rivals(self, *, with_best: bool) -> dict[str, Contender]:
        """`served`, and `best` where that is another model.

        Raises:
            RefusedError: One of them cannot be scored, so no model can be shown to be as good.
        """
        if self.served is None:
            return {}
        served = Contender.of_version(f"the served version {self.served.number}", self.served)
        best = self.lineage.best
        if not with_best or best is None or best.model == served.digest:
            return {"served": served}
        name = f"the best so far, version {best.version}"
        for version in self.versions:
            if version.record and version.record["model"] == best.model:
                return {"served": served, "best": Contender.of_version(name, version)}
        if self.root and best.artifact:
            kept = locations.locate(self.root) / best.artifact
            if (kept / Model.SUMMARY).exists():
                return {"served": served, "best": Contender.of_model(name, Model(kept))}
        raise RefusedError(
            f"The best model so far, version {best.version}, has been deleted, so nothing can be "
            "compared with it. Restore it, or set gate.against_best to false for one push."
        )
