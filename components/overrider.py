"""A person's decision that one model be pushed, though the gate refused it."""

import dataclasses
from pathlib import Path

from components.artifacts import Blessing
from components.component import Component
from components.lineage import signed


@dataclasses.dataclass(frozen=True)
class Overrider(Component):
    """The model then counts as the best so far, or its equals would be refused in their turn."""

    OUTPUT = Blessing

    reason: str

    def run(self, *, blessing: Blessing, output: Path) -> Blessing:
        override = signed(reason=self.reason, objections=blessing.objections)
        changes = {"objections": [], "push": True, "best": "candidate", "override": override}
        return Blessing.write(output, **blessing.summary | changes)
