"""What every encoder is given."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from after_tf.data.tables.table import ABSENT, Table
from after_tf.data.tables.values import plain_text

Rows = Iterable[Sequence[Any]]


@dataclasses.dataclass(frozen=True)
class Output:
    """A file to write. `like` is the table, if any, that its first columns come from."""

    name: str
    columns: Sequence[str]
    like: Table | None
    formula_guard: bool


def as_text(value: Any) -> str:
    return "" if value is ABSENT else plain_text(value)
