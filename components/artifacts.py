"""What components hand each other: folders, local or in a bucket, each of a known kind."""

import dataclasses
import functools
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from after_tf.config.option import PathLike
from after_tf.data.drift import Profile
from after_tf.data.records import read_records
from after_tf.data.run_data import RunData
from after_tf.errors import InputError, RefusedError
from after_tf.storage import digests, disk, locations
from after_tf.storage.run_folder import RunFolder

T = TypeVar("T")


class Entry(Generic[T]):
    """An attribute that is the entry of the same name in an artifact's summary."""

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, artifact: "Artifact", _: type) -> T:
        return self if artifact is None else artifact.summary[self._name]


@dataclasses.dataclass(frozen=True)
class Artifact:
    """A folder whose `SUMMARY` file, written last, says what it holds."""

    SUMMARY: ClassVar[str]

    uri: PathLike
    description = Entry[str]()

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


class Examples(Artifact):
    """Sharded TFRecords of each split and of the auxiliary text, and the files they came from."""

    SUMMARY = "sources.json"
    files = Entry[list[dict[str, Any]]]()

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
    best = Entry[dict[str, Any]]()

    @property
    def digest(self) -> str:
        return digests.of_value(self.best)


class Model(Artifact):
    """A run folder, `run`, as `train` writes it. The digest is that of its SavedModel.

    Attributes:
        origin: A digest of its data and settings, which training it again leaves the same.
        examples: The digest of its data.
    """

    SUMMARY = "model.json"
    RUN = "run"
    origin = Entry[str]()
    examples = Entry[str]()

    @property
    def run(self) -> RunFolder:
        return RunFolder(self.folder / self.RUN)


class Verdict(Artifact):
    """Passes unless it has objections."""

    SUBJECT: ClassVar[str]
    objections = Entry[list[str]]()

    def require(self) -> None:
        if self.objections:
            reasons = "".join(f"\n- {objection}" for objection in self.objections)
            raise RefusedError(f"{self.SUBJECT} was refused, and serving is unchanged.{reasons}")


class Anomalies(Verdict):
    SUMMARY, SUBJECT = "anomalies.json", "The data"


class Blessing(Verdict):
    """Of one `model`, against one state of the `deployment`, each known by its digest.

    Attributes:
        push: False also without objections, if there is nothing new.
        best: Whether the `candidate`, the `served` model or the `best` so far is now the best.
    """

    SUMMARY, SUBJECT = "blessing.json", "The model"
    model = Entry[str]()
    deployment = Entry[str]()
    push = Entry[bool]()
    best = Entry[str]()

    @property
    def override(self) -> dict[str, Any] | None:
        """Who overruled which objections, when and why."""
        return self.summary.get("override")


class InfraBlessing(Verdict):
    SUMMARY, SUBJECT = "infra_blessing.json", "The export"
    model = Entry[str]()


class OnnxExport(Artifact):
    """A folder, `onnx`, as `export` writes it, of one `model` and with the weights `requested`."""

    SUMMARY = "onnx_export.json"
    FOLDER = "onnx"
    model = Entry[str]()
    requested = Entry[str]()


class PushedModel(Artifact):
    """`version` is None if there was nothing new to push."""

    SUMMARY = "pushed_model.json"
    version = Entry[int | None]()
