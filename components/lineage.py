"""What a pipeline writes into each version's record, under `pipeline`.

It says which model is the best so far and which were rolled back. That state therefore changes in
the same rename as the served model, and no crash can part them.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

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
        withdrawn: The origins and digests of the models that were rolled back.
        rollback: The versions that it went `from` and `to`.
    """

    run: str | None = None
    files: Sequence[Mapping[str, Any]] | None = None
    artifacts: Mapping[str, str] = dataclasses.field(default_factory=dict)
    origin: str | None = None
    examples: str | None = None
    gate: str | None = None
    best: BestModel | None = None
    withdrawn: Sequence[str] = ()
    rollback: Mapping[str, int] | None = None
    last_examples: str | None = None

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
