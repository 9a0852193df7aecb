"""Streams a file through a model, keeping its rows and columns."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from after_tf.data.own_files import find_text_columns
from after_tf.data.tables import stream_table, write_table
from after_tf.data.task import Task
from after_tf.errors import InputError
from after_tf.evaluation.predictions import Predict, prediction_columns


def beside(columns: Sequence[str], added: list[str]) -> list[str]:
    """Names for new columns that are not among a file's own."""
    while set(added) & set(columns):
        added = [f"new_{name}" for name in added]
    return added


def predict_file(
    predict: Predict,
    task: Task,
    source: Path,
    target: Path,
    *,
    text_columns: Sequence[str] | None,
    **reading: Any,
) -> dict[str, Any]:
    if source.exists() and target.exists() and source.samefile(target):
        raise InputError("--output_file must differ from --input_file.")
    expected = text_columns or task.text_columns
    chunks = stream_table(source, expected_columns=expected, **reading)
    first = next(chunks)
    names = find_text_columns(first, task, text_columns)
    added = beside(first.columns, prediction_columns(task))

    def rows() -> Iterator[list[Any]]:
        for chunk in itertools.chain([first], chunks):
            answers = predict([chunk.column(name) for name in names]).rows()
            for *cells, answer in zip(*chunk.cells, answers, strict=True):
                yield [*cells, *answer]

    return {
        "rows": write_table(target, [*first.columns, *added], rows()),
        "text_columns": list(names),
        "output_file": str(target),
        "notes": list(first.notes),
    }
