"""Answers as DataFrames, in the types that labels and columns came in."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from after_tf.data.tables.table import ABSENT
from after_tf.data.tables.values import plain_text

if TYPE_CHECKING:
    import pandas as pd


def answers_frame(answers: Iterable[list[Any]], columns: list[str], given: Any) -> "pd.DataFrame":
    """With the index of what was `given`, if that has one."""
    import pandas as pd

    index = given.index if isinstance(given, pd.Series | pd.DataFrame) else None
    rows = list(answers)
    frame = pd.DataFrame(rows, index, columns)
    if any(row[0] is None for row in rows):
        answered = next((row for row in rows if row[0] is not None), [])
        for place, cell in enumerate(answered):
            # Or a missing answer would make 1.0 of 1. `accepted` is never missing.
            if isinstance(cell, int) and columns[place] != "accepted":
                frame[columns[place]] = pd.array([row[place] for row in rows])
    return frame


def chosen_frame(
    rows: list[list[Any]], columns: Sequence[str], given: Any, places: list[int]
) -> "pd.DataFrame":
    """Rows that start with the cells at `places` of `given`, whose index and dtypes are kept."""
    import pandas as pd

    cells = [list(map(_storable, row)) for row in rows]
    frame = pd.DataFrame(cells, columns=columns, dtype=object).infer_objects()
    if isinstance(given, pd.Series | pd.DataFrame):
        frame.index = given.index[places]
    if isinstance(given, pd.DataFrame) and list(given.columns) == columns[: given.shape[1]]:
        for name in given.columns:
            frame[name] = given[name].array[places]
    return frame


def _storable(cell: Any) -> Any:
    """pandas cannot hold half an emoji, which JSON can."""
    return plain_text(cell) if isinstance(cell, str) else None if cell is ABSENT else cell
