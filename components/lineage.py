"""What a pipeline writes into each version's record, under `pipeline`.

It says which model is the best so far and which were rolled back. That state therefore changes in
the same rename as the served model, and no crash can part them.
"""

import dataclasses
import getpass
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

from after_tf.serving.release import timestamp
from after_tf.serving.versions import Version


@dataclasses.dataclass(frozen=True)
class BestModel:
    """`model` is its digest, and `artifact` the Trainer's folder under the root."""

    version: int
    model: str
    artifact: str | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Lineage:
    """Empty for a version that was exported by hand.

    Attributes:
        artifacts: Each step's folder under the root.
        examples: The digest of the data. After a rollback, `last_examples` is the newest blessed.
        lead: Its gain over the model that it replaced.
        withdrawn: The origins and digests of the models that were rolled back.
        rollback: The versions that it went `from` and `to`.
        override: The gate's objections, and who overruled them, when and why.
        onnx: The weights that its ONNX export was asked for in, if it has one.
    """

    run: str | None = None
    files: Sequence[Mapping[str, Any]] | None = None
    artifacts: Mapping[str, str] = dataclasses.field(default_factory=dict)
    origin: str | None = None
    examples: str | None = None
    gate: str | None = None
    lead: float | None = None
    best: BestModel | None = None
    withdrawn: Sequence[str] = ()
    rollback: Mapping[str, int] | None = None
    last_examples: str | None = None
    override: Mapping[str, Any] | None = None
    onnx: str | None = None

    @classmethod
    def of(cls, version: Version) -> Self:
        stored = (version.record or {}).get("pipeline") or {}
        entries = {key: stored[key] for key in cls.__dataclass_fields__ if key in stored}
        best = entries.pop("best", None)
        return cls(**entries, best=BestModel(**best) if best else None)

    @property
    def by_pipeline(self) -> bool:
        return self != Lineage()

    def to_json(self) -> dict[str, Any]:
        entries = dataclasses.asdict(self).items()
        return {key: value for key, value in entries if value is not None or key == "best"}


def signed(**decision: Any) -> dict[str, Any]:
    """A person's decision, with their account and the time."""
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # A container may run as a number that has no name.
        user = str(os.getuid())
    return {**decision, "by": user, "at": timestamp()}
