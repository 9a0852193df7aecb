"""What each cell of a label column stands for in a task: a class, a set of labels or a score."""

import re
from collections import Counter

from after_tf.data.own_files import label_cells
from after_tf.data.own_files.label_cells import PLACEHOLDERS, label_key
from after_tf.data.own_files.numbers import is_number, read_amounts
from after_tf.data.task import Task


def class_indices(task: Task) -> dict[str, int]:
    """The class of each label key, be it a name's or a code's.

    A spreadsheet drops leading zeros, so `7` is the class `007` unless another class could be.
    """
    spellings = (*enumerate(task.label_codes), *enumerate(task.label_names))
    indices = {label_key(name): index for index, name in spellings}
    uses = Counter(map(label_cells.group_key, indices))
    bare = {label_cells.group_key(key): index for key, index in indices.items()}
    return {key: index for key, index in bare.items() if uses[key] == 1} | indices


def read_cells(
    distinct: set[str], task: Task, where: str
) -> tuple[dict[str, tuple[str, ...]], dict[str, float]]:
    """The labels, or else the score, of each cell that has any."""
    labels: dict[str, tuple[str, ...]] = {}
    scores: dict[str, float] = {}
    if task.task_type.several_labels_a_row:
        labels = _label_sets(distinct - _placeholders(distinct, task), task)
    else:
        known, inside = class_indices(task), label_cells.only_labels(distinct)
        only = {c: c if c not in inside or label_key(c) in known else inside[c] for c in distinct}
        present = set(only.values()) - {""}
        if task.task_type.has_classes:
            present -= _placeholders(present, task)
            labels = {cell: (label,) for cell, label in only.items() if label in present}
        else:
            values = read_amounts(present, where)
            scores = {cell: values[label] for cell, label in only.items() if label in values}
    return labels, scores


def _label_sets(cells: set[str], task: Task) -> dict[str, tuple[str, ...]]:
    """`billing, urgent`, typed into a column of lists, is two labels if both are known ones."""
    labels = {cell: label_cells.split_labels(cell, task.label_separator) for cell in cells}
    if task.label_separator:
        return labels
    classes = class_indices(task)
    known = classes or {label_key(label) for found in labels.values() for label in found}
    for cell in cells:
        parts = [part for part in re.split("[,;|]", cell) if part.strip()]
        is_one = label_key(cell) in classes or label_cells.list_items(cell) is not None
        if parts and not is_one and all(label_key(part) in known for part in parts):
            labels[cell] = tuple(parts)
    return labels


def _placeholders(distinct: set[str], task: Task) -> set[str]:
    """Cells such as `NA`, where the rest are numbers, truth values or lists and so show them up."""
    known = class_indices(task)
    marks = {cell for cell in distinct if label_key(cell) in PLACEHOLDERS - known.keys()}
    closed = all(
        is_number(cell)
        or label_key(cell) in ("true", "false")
        or label_cells.list_items(cell) is not None
        for cell in distinct - marks
    )
    return marks if closed else set()
