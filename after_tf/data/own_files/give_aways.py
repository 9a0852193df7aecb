"""Columns from which the label can be read off."""

from collections.abc import Iterator

import numpy as np

from after_tf.data.findings import Finding, about_file, about_rows
from after_tf.data.own_files.label_cells import label_key
from after_tf.data.own_files.labelled_rows import LabelledRows
from after_tf.data.own_files.numbers import is_number
from after_tf.data.task import Split, Task

_SAMPLE_ROWS = 2000
_LEAST_ROWS = 10
_CORRELATION = 0.9
_SCORE_CORRELATION = 0.98
_FEW_VALUES = 20


def find_give_aways(
    task: Task, rows: LabelledRows, split: Split, hashes: np.ndarray
) -> Iterator[Finding]:
    """Judges every other column on the rows of lowest hash, a sample that ignores row order."""
    chosen = np.argsort(hashes, kind="stable")[:_SAMPLE_ROWS]
    sample, indices = split.take(chosen), [rows.kept[i] for i in chosen]
    if len(sample) < _LEAST_ROWS:
        return
    label_ids = sample.label_ids()
    for name, column in zip(rows.table.columns, rows.table.cells, strict=True):
        if name == rows.label_column:
            continue
        cells = [column[i].strip().casefold() for i in indices]
        is_text = name in rows.text_columns
        if not task.task_type.has_classes:
            gives = _follows_scores(cells, sample.labels)
        else:
            # Copies of a text share a label without giving anything away.
            limit = max(_FEW_VALUES, task.num_outputs) if is_text else len(cells)
            gives = len(set(cells)) <= limit and _picks_out_a_class(cells, label_ids)
        if gives and is_text:
            statement = f"the text column {name!r} gives the label away, so scores will mislead"
            yield about_file("give_away_text", statement, split.source, "warning", 1)
        elif gives:
            statement = f"column {name!r} gives the label away; the model does not see it"
            yield about_file("give_away_column", statement, split.source, "note", 1)
        elif is_text and task.task_type.one_class_a_row:
            yield from _label_in_text(task, name, cells, sample)


def _picks_out_a_class(cells: list[str], labels: np.ndarray) -> bool:
    """Whether a vote of the other rows with the same value tells some class from the rest."""
    codes: dict[str, int] = {}
    values = np.array([codes.setdefault(cell, len(codes)) for cell in cells])
    if len(codes) > len(cells) / 5:
        return False
    same_value = np.bincount(values)[values] - 1
    for label in np.flatnonzero(np.bincount(labels) >= _LEAST_ROWS):
        actual = labels == label
        votes = np.bincount(values, actual)[values] - actual
        if _correlation(votes > same_value / 2, actual) >= _CORRELATION:
            return True
    return False


def _follows_scores(cells: list[str], scores: np.ndarray) -> bool:
    if not all(map(is_number, cells)):
        return False
    try:
        values = np.array([cell.replace(",", ".") for cell in cells], float)
    except ValueError:  # Thousands separators: an amount, not a copy of a score.
        return False
    return abs(_correlation(values, scores)) >= _SCORE_CORRELATION


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    if (a == a[0]).all() or (b == b[0]).all():
        return 0.0
    return float(np.corrcoef(a, b)[0, 1])


def _label_in_text(task: Task, name: str, texts: list[str], sample: Split) -> Iterator[Finding]:
    """Texts that start or end with their own label, as when a tag was left in."""
    keys = [label_key(label) for label in task.label_names]
    marked = []
    for text, label in zip(texts, sample.labels, strict=True):
        text, key = f" {text.strip('[]()#<>:.!-_ ')} ", keys[label]
        starts = text.startswith(key, 1) and not text[len(key) + 1].isalnum()
        ends = text[:-1].endswith(key) and not text[-len(key) - 2].isalnum()
        marked.append(starts or ends)
    if np.mean(marked) >= _CORRELATION:
        statement = (
            f"{sum(marked):,} of {len(texts):,} texts examined in column {name!r} start or end "
            "with their own label, which gives it away"
        )
        yield about_rows("give_away_text", statement, sample.source, sample.row_numbers[marked])
