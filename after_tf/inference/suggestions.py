"""The rows of a file that are most worth labelling next, given a finished run."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from after_tf.config.option import PathLike
from after_tf.data.findings import list_values
from after_tf.data.own_files import find_text_columns
from after_tf.data.own_files.column_kinds import is_positional
from after_tf.data.own_files.label_cells import label_key
from after_tf.data.own_files.label_reading import class_indices
from after_tf.data.own_files.text_columns import same_name
from after_tf.data.tables import Table, read_table
from after_tf.data.tables.writing import given_rows
from after_tf.data.task import Task
from after_tf.data.text_hashes import as_read, row_hashes
from after_tf.errors import InputError
from after_tf.inference.answers import Answerer, beside, has_text
from after_tf.inference.ranking import first_unlike, rank
from after_tf.storage.run_folder import RunFolder

MOST_SUGGESTIONS = 10_000


@dataclasses.dataclass(frozen=True)
class Suggestions:
    """The chosen rows of a table, best first.

    Attributes:
        places: Where each is in the table, from 0.
        columns, rows: The table's own, then an empty label, `row` and the prediction.
        summary: What was read.
    """

    table: Table
    places: list[int]
    columns: list[str]
    rows: list[list[Any]]
    summary: dict[str, Any]


def suggest_rows(
    answerer: Answerer,
    folder: RunFolder,
    source: PathLike,
    *,
    count: int,
    rare_label: str | None,
    text_columns: Sequence[str] | None,
    **reading: Any,
) -> Suggestions:
    """`reading` holds the options of `read_table`."""
    task = answerer.task
    rare_class = _rare_class(answerer, rare_label)
    if not 0 < count <= MOST_SUGGESTIONS:
        raise InputError(f"--count is from 1 to {MOST_SUGGESTIONS:,}, not {count}.")
    table = read_table(source, expected_columns=text_columns or task.text_columns, **reading)
    names = find_text_columns(table, task, text_columns)
    texts = [table.column(name) for name in names]

    hashes = row_hashes(as_read(task, texts))
    blank = ~has_text(task, texts)
    known = np.isin(hashes, folder.read_labelled_hashes()) & ~blank
    open_rows = np.flatnonzero(~blank & ~known)
    pool = np.sort(open_rows[np.unique(hashes[open_rows], return_index=True)[1]])
    texts = [[column[row] for row in pool] for column in texts]
    predictions = answerer.predict(texts)
    sides = as_read(task, task.prose(texts))
    compared = list(map(" ".join, zip(*sides, strict=True)))
    kinds = row_hashes(texts[1:]) if task.has_entity else np.zeros(len(pool))
    chosen, alike = first_unlike(rank(predictions, rare_class), compared, count, kinds)

    to_fill = _label_columns(table, task)
    added = [*to_fill, *beside([*table.columns, *to_fill], ["row", *answerer.columns])]
    places = pool[chosen].tolist()
    wanted = set(places)
    own = {place: cells for place, cells in enumerate(given_rows(table)) if place in wanted}
    answers = answerer.rows(predictions.take(chosen))
    rows = [
        [*own[place], *[None] * len(to_fill), table.row_numbers[place], *answer]
        for place, answer in zip(places, answers, strict=True)
    ]
    summary = {
        "rows_read": len(table),
        "without_text": int(blank.sum()),
        "already_labelled": int(known.sum()),
        "copies": len(open_rows) - len(pool) + alike,
        "suggested": len(rows),
        "text_columns": list(names),
        "notes": list(table.notes),
    }
    return Suggestions(table, places, [*table.columns, *added], rows, summary)


def _label_columns(table: Table, task: Task) -> list[str]:
    """Those that the labels are to be written in, as in the training file, and the table lacks."""
    names = task.label_column.split(",")
    if len(names) < 2 or not set(map(label_key, names)) >= set(map(label_key, task.label_names)):
        names = ["label" if is_positional(task.label_column) else task.label_column]
    return [name for name in names if not same_name(table, name)]


def _rare_class(answerer: Answerer, label: str | None) -> int | None:
    task = answerer.task
    if not task.task_type.has_classes:
        raise InputError("A regression model states no uncertainty, so it has nothing to suggest.")
    if label is None:
        return None
    values = {label_key(str(v)): index for index, v in enumerate(answerer.label_values or ())}
    if (index := (values | class_indices(task)).get(label_key(label))) is None:
        raise InputError(
            f"--rare_label is one of {list_values(task.label_names, 30)}, not {label!r}."
        )
    return index
