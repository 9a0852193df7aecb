"""results.csv: a row for each finished run, and all that a study needs in order to resume."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import filelock

from after_tf.data.tables import read_own_table, write_table
from after_tf.errors import InputError
from after_tf.storage import disk

FORMAT_VERSION = 2
_BLOCKS = "_blocks"
_TEXTS = ("auxiliary", "precision")


@dataclasses.dataclass(frozen=True)
class Result:
    """One run.

    Attributes:
        study, run: Fingerprints of what all the study's runs share, and of this run.
        figures: Settings, costs, and `<split>_<metric>`; in a curve, `<metric>`.
        blocks: The headline metric's pseudo-values by split; in a curve, each metric's. Empty if
            training diverged.
        size: In a curve, the budget of labels. There the arm is called `model`.
    """

    arm: str
    seed: int
    study: str
    run: str
    figures: Mapping[str, Any]
    blocks: Mapping[str, list[float]]
    size: int | None = None

    @property
    def key(self) -> tuple[str, int | None, int]:
        """What tells it from the study's other runs."""
        return self.arm, self.size, self.seed

    def cells(self, version: int) -> dict[str, Any]:
        return {
            **({"model": self.arm, "size": self.size} if self.size else {"arm": self.arm}),
            "seed": self.seed,
            **self.figures,
            "format_version": version,
            "study": self.study,
            "run": self.run,
            **{name + _BLOCKS: json.dumps(values) for name, values in self.blocks.items()},
        }

    @classmethod
    def from_cells(cls, cells: Mapping[str, str]) -> Self:
        left = {name: cell for name, cell in cells.items() if cell and name != "format_version"}
        size = int(left.pop("size")) if "model" in left else None
        arm = left.pop("model" if size else "arm")
        keys = arm, int(left.pop("seed")), left.pop("study"), left.pop("run")
        values = {name: cell if name in _TEXTS else json.loads(cell) for name, cell in left.items()}
        lists = [name for name in values if name.endswith(_BLOCKS)]
        blocks = {name.removesuffix(_BLOCKS): list(map(float, values.pop(name))) for name in lists}
        return cls(*keys, values, blocks, size)


def format_of(path: Path) -> int:
    """A study keeps the format that it was begun in, as that says which defaults its runs have."""
    table = read_own_table(path) if path.is_file() else None
    versions = table.column("format_version") if table and "format_version" in table.columns else []
    return 1 if "1" in versions else FORMAT_VERSION


class Ledger:
    """Several processes may add to one. `lock` is a file in the same shared folder."""

    def __init__(self, path: Path, study: str, lock: Path) -> None:
        self.path, self._study, self._lock = path, study, lock

    def read(self) -> list[Result]:
        if not self.path.exists():
            return []
        table = read_own_table(self.path)
        results = {}
        for index, row in enumerate(zip(*map(table.column, table.columns), strict=True)):
            cells = dict(zip(table.columns, row, strict=True))
            try:
                version, result = int(cells["format_version"]), Result.from_cells(cells)
            except (KeyError, TypeError, ValueError) as error:
                raise InputError(
                    f"Row {index + 2} of {self.path} is not as a study wrote it. Delete that row "
                    "to have its run done again, or choose another --output_dir."
                ) from error
            disk.require_format(self.path, version, FORMAT_VERSION)
            if result.study != self._study:
                raise InputError(
                    f"{self.path} holds a study with other data, test files, backbone or settings, "
                    "and was left as it is. Choose another --output_dir, or leave that flag out."
                )
            results[result.key] = result
        return list(results.values())

    def add(self, result: Result) -> None:
        with filelock.FileLock(self._lock):
            version = format_of(self.path)
            rows = [each.cells(version) for each in (*self.read(), result)]
            names = dict.fromkeys(name for row in rows for name in row)
            last = ("format_version", "study", "run")
            columns = sorted(names, key=lambda name: (name.endswith(_BLOCKS), name in last))
            write_table(
                self.path, columns, ([row.get(name, "") for name in columns] for row in rows)
            )
