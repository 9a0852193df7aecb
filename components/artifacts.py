"""What components hand each other: folders, local or in a bucket, each of a known kind."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from after_tf.config.option import PathLike
from after_tf.data.drift import Profile
from after_tf.data.records import read_records
from after_tf.data.run_data import RunData
from after_tf.errors import InputError, RefusedError
from after_tf.storage import digests, disk, locations
from after_tf.storage.run_folder import RunFolder


@dataclasses.dataclass(frozen=True)
class Artifact:
    """A folder whose `SUMMARY` file, written last, says what it holds."""

    SUMMARY: ClassVar[str]

    uri: PathLike

    @classmethod
    def write(cls, folder: Path, **summary: Any) -> Self:
        disk.write_json(folder / cls.SUMMARY, summary)
        return cls(folder)

    @functools.cached_property
    def summary(self) -> dict[str, Any]:
        path = locations.locate(self.uri) / self.SUMMARY
        if not path.exists():
            raise InputError(f"{self.uri} holds no finished {type(self).__name__} artifact.")
        return locations.read_json(path)

    @property
    def digest(self) -> str:
        """Equal for artifacts that later steps could not tell apart."""
        return self.summary.get("digest") or digests.of_value(self.summary)

    @property
    def folder(self) -> Path:
        return locations.fetch(self.uri)

    def describe(self) -> str:
        return self.summary["description"]


class Examples(Artifact):
    """Sharded TFRecords of each split and of the auxiliary text, and the files they came from."""

    SUMMARY = "sources.json"

    @locations.downloads()
    def read(self) -> RunData:
        return read_records(self.folder)


class Statistics(Artifact):
    SUMMARY = "statistics.json"
    PROFILE = "profile.npz"

    @locations.downloads()
    def profile(self) -> Profile:
        return Profile.load(self.folder / self.PROFILE)


class Hyperparameters(Artifact):
    SUMMARY = "hyperparameters.json"

    @property
    def best(self) -> dict[str, Any]:
        return self.summary["best"]

    @property
    def digest(self) -> str:
        return digests.of_value(self.best)


class Model(Artifact):
    """A run folder, `run`, as `train` writes it. The digest is that of its SavedModel."""

    SUMMARY = "model.json"
    RUN = "run"

    @property
    def run(self) -> RunFolder:
        return RunFolder(self.folder / self.RUN)

    @property
    def origin(self) -> str:
        """A digest of its data and settings, which training it again leaves the same."""
        return self.summary["origin"]


class Verdict(Artifact):
    """Passes unless it has objections."""

    SUBJECT: ClassVar[str]

    @property
    def objections(self) -> Sequence[str]:
        return self.summary["objections"]

    def require(self) -> None:
        if self.objections:
            reasons = " ".join(self.objections)
            raise RefusedError(f"{self.SUBJECT} was refused, and serving is unchanged. {reasons}")


class Anomalies(Verdict):
    SUMMARY, SUBJECT = "anomalies.json", "The data"


class Blessing(Verdict):
    SUMMARY, SUBJECT = "blessing.json", "The model"


class InfraBlessing(Verdict):
    SUMMARY, SUBJECT = "infra_blessing.json", "The export"


class PushedModel(Artifact):
    SUMMARY = "pushed_model.json"

    @property
    def version(self) -> int | None:
        """None if there was nothing new to push."""
        return self.summary["version"]
