"""What is served and how it came to be, read from the serving folder."""

import dataclasses
import functools
from typing import Any

import numpy as np

from after_tf.config.option import PathLike
from after_tf.data.task import Task
from after_tf.errors import InputError, RefusedError
from after_tf.evaluation.contest import Luck
from after_tf.serving import release
from after_tf.serving.versions import ServingFolder, Version
from after_tf.storage import digests, disk, locations
from components.artifacts import Model
from components.lineage import BestModel, Lineage, signed

_RELEASED = "released.json"


@dataclasses.dataclass(frozen=True)
class Contender:
    """A model that can be scored, and the texts that it must not be scored on."""

    name: str
    digest: str
    task: Task
    max_length: int
    saved_model: PathLike
    training_hashes: PathLike
    luck: Luck = dataclasses.field(default_factory=Luck)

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
    def last_by_pipeline(self) -> Version | None:
        """The newest version that a pipeline wrote, and whose lineage is therefore in force."""
        return next((v for v in reversed(self.versions) if Lineage.of(v).by_pipeline), None)

    @property
    def lineage(self) -> Lineage:
        return Lineage.of(self.last_by_pipeline) if self.last_by_pipeline else Lineage()

    @property
    def held(self) -> bool:
        """From a rollback until a person releases the hold, a pipeline pushes nothing."""
        last = self.last_by_pipeline
        return bool(last and self.lineage.rollback and not release_of(last))

    def release_hold(self, reason: str | None) -> None:
        if last := self.last_by_pipeline:
            locations.write_json(last.private / _RELEASED, signed(reason=reason))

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
        served = dataclasses.replace(served, luck=Luck(lead=Lineage.of(self.served).lead or 0))
        best = self.lineage.best
        if not with_best or best is None or best.model == served.digest:
            return {"served": served}
        found = dataclasses.replace(self._find(best), luck=Luck(best_of=self.served.number))
        return {"served": served, "best": found}

    def _find(self, best: BestModel) -> Contender:
        name = f"the best so far, version {best.version}"
        for version in self.versions:
            if version.record and version.record["model"] == best.model:
                return Contender.of_version(name, version)
        if self.root and best.artifact:
            kept = locations.locate(self.root) / best.artifact
            if (kept / Model.SUMMARY).exists():
                return Contender.of_model(name, Model(kept))
        raise RefusedError(
            f"The best model so far, version {best.version}, has been deleted, so nothing can be "
            "compared with it. Restore it, or set gate.against_best to false for one push."
        )


def release_of(version: Version) -> dict[str, Any] | None:
    """Who released the hold that began with this version, when and why."""
    path = version.private / _RELEASED
    return locations.read_json(path) if path.exists() else None
