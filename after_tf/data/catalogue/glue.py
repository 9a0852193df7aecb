"""GLUE's file format: tab-separated, with no quoting, so `"` is an ordinary character."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from after_tf.data.catalogue.lines import read_lines
from after_tf.data.task import Split, Task
from after_tf.errors import InputError


def read_glue_file(path: Path, task: Task, columns: Sequence[str] = ()) -> Split:
    """Reads every row of a file, or refuses it. `columns` names those of a file with no header."""
    rows = ((number, line.split("\t")) for number, line in read_lines(path))
    header = list(columns) or next(rows, (0, []))[1]
    wanted = (*task.text_columns, task.label_column)
    if header and (missing := [name for name in wanted if name not in header]):
        raise InputError(
            f"The header of {path} lacks {', '.join(map(repr, missing))}. Put the original "
            f"tab-separated {task.name} file there, or pass your own data as --train_file."
        )

    position = {name: i for i, name in enumerate(header)}
    texts: tuple[list[str], ...] = tuple([] for _ in task.text_columns)
    labels, row_numbers = [], []
    for number, fields in rows:
        if len(fields) != len(header):
            raise InputError(
                f"{path}, row {number}: expected {len(header)} tab-separated fields and found "
                f"{len(fields)}. Mend or remove the row, or download the file again."
            )
        for column, name in zip(texts, task.text_columns, strict=True):
            column.append(fields[position[name]])
        labels.append(_parse_label(fields[position[task.label_column]], task, path, number))
        row_numbers.append(number)
    if not labels:
        raise InputError(f"{path} has no rows. Put a complete copy there.")
    dtype = np.int32 if task.label_names else np.float32
    return Split(texts, np.array(labels, dtype), str(path), np.array(row_numbers))


def _parse_label(field: str, task: Task, path: Path, row: int) -> float:
    spellings = task.label_codes or task.label_names
    try:
        label = spellings.index(field.strip()) if spellings else float(field)
    except ValueError:
        label = math.nan
    if not math.isfinite(label):
        expected = f"one of {', '.join(spellings)}" if spellings else "a number"
        raise InputError(
            f"{path}, row {row}: {task.label_column} is {field[:40]!r}, which is not {expected}. "
            "Mend or remove the row, or download the file again."
        )
    return label
