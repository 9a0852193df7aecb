"""scikit-learn's `X` and `y` as a training table."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from after_tf.config.in_memory import InMemory, as_source
from after_tf.data.tables import read_table
from after_tf.data.tables.values import plain_text
from after_tf.errors import InputError
from after_tf.tasks import CLASSIFICATION, MULTI_LABEL

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


@dataclasses.dataclass(frozen=True, eq=False)
class Classes:
    """What `y` says.

    Attributes:
        values: The classes, as scikit-learn's `classes_`.
        cells: Each row's label, or list of labels. None where it has none.
        are_listed, are_indicators: Which of its two forms a multi-label `y` has.
    """

    values: np.ndarray
    cells: list[Any]
    name: str = "label"
    are_listed: bool = False
    are_indicators: bool = False

    @classmethod
    def of(cls, y: Any) -> Self:
        import pandas as pd

        if isinstance(y, str | Mapping) or not isinstance(y, Iterable):
            raise InputError(f"y must hold a label for each row of X, not {y!r:.80}.")
        y = y.toarray() if hasattr(y, "toarray") else y
        if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
            y = y.iloc[:, 0]
        elif isinstance(y, np.ndarray) and y.shape[1:] == (1,):
            y = y.ravel()
        rows = y.to_numpy().tolist() if isinstance(y, pd.DataFrame) else list(y)
        if isinstance(y, pd.DataFrame) or (_are_indicators(rows) and not isinstance(y, pd.Series)):
            return cls._of_indicators(rows, list(getattr(y, "columns", range(len(rows[0])))))
        name = y.name if isinstance(getattr(y, "name", None), str) else "label"
        cells = [
            None if not isinstance(row, _COLLECTIONS) and pd.isna(row) else _native(row)
            for row in rows
        ]
        given = [cell for cell in cells if cell is not None]
        if not any(isinstance(cell, list) for cell in given):
            return cls(_distinct(given), cells, name)
        cells = [cell if cell is None or isinstance(cell, list) else [cell] for cell in cells]
        labels = [label for cell in cells for label in cell or ()]
        return cls(_distinct(labels), cells, name, are_listed=True)

    @classmethod
    def _of_indicators(cls, rows: list[Any], names: list[Any]) -> Self:
        if not _are_indicators(rows):
            raise InputError("y has several columns, so each must hold only zeros and ones.")
        cells = [[names[place] for place in np.flatnonzero(row)] for row in rows]
        return cls(np.array(names), cells, are_indicators=True)

    def places(self, labels: Sequence[Any]) -> np.ndarray:
        """Where each of a run's labels is among `values`."""
        places = {value: place for place, value in enumerate(self.values.tolist())}
        if changed := [label for label in labels if label not in places]:
            raise InputError(
                f"Some labels of y look like lists, and were read as {changed[0]!r}. Rename them."
            )
        return np.array([places[label] for label in labels])

    def from_indicators(self, selected: np.ndarray) -> np.ndarray:
        """Multi-label answers in the form of `y`."""
        if self.are_indicators:
            return selected.astype(int)
        return np.fromiter((self.values[row].tolist() for row in selected), object, len(selected))


def labelled_columns(X: Any, classes: Classes, named: Mapping[str, Any]) -> dict[str, Any]:
    """Options of a run that trains on these rows. `named` are those that name columns of `X`."""
    if isinstance(X, str) or not isinstance(source := as_source(X, "input"), InMemory):
        raise InputError(f"X must hold a text for each row, not {X!r:.80}. fine_tune reads files.")
    table = read_table(source)
    if len(table) != len(classes.cells):
        raise InputError(f"X has {len(table):,} rows, and y has {len(classes.cells):,}.")
    names, options = table.columns, dict[str, Any]()
    if not table.has_header and len(names) <= 2:
        names = ("text", "text_pair" if named["entity_column"] is None else "entity")[: len(names)]
    if named["text_columns"] is None and (len(names) == 1 or names != table.columns):
        options["text_columns"] = names if named["entity_column"] is None else names[:1]
    columns = {name: table.values(old) for name, old in zip(names, table.columns, strict=True)}
    label = classes.name
    while columns.get(label, classes.cells) != classes.cells:
        label = f"new_{label}"
    task_type = MULTI_LABEL if classes.are_listed or classes.are_indicators else CLASSIFICATION
    rows = InMemory("training data")
    rows.data = columns | {label: classes.cells}
    return options | {"train_file": rows, "label_column": label, "task_type": task_type.name}


def _are_indicators(rows: list[Any]) -> bool:
    widths = {len(row) if isinstance(row, list | tuple | np.ndarray) else 0 for row in rows}
    return len(widths) == 1 and min(widths) > 1 and all(x in (0, 1) for row in rows for x in row)


def _native(value: Any) -> Any:
    if isinstance(value, _COLLECTIONS):
        return sorted(map(_native, value), key=plain_text)
    return value.item() if isinstance(value, np.generic) else value


def _distinct(labels: list[Any]) -> np.ndarray:
    kinds = {isinstance(label, str) for label in labels}
    if len(kinds) != 1 or not all(isinstance(label, str | int | float) for label in labels):
        raise InputError("y must hold labels that are all strings, or all whole numbers.")
    if any(isinstance(label, float) and not label.is_integer() for label in labels):
        raise InputError(
            "y holds fractions, which are scores and not classes. `after_tf.fine_tune` trains a "
            "regression."
        )
    return np.array(sorted(set(labels)), object if True in kinds else None)
