"""Checks on labelled data before training. They count and show; few of them stop a run."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from after_tf.data.entities import is_named
from after_tf.data.findings import (
    Finding,
    Severity,
    about_file,
    about_rows,
    counted,
    list_rows,
    list_values,
)
from after_tf.data.task import Split, Task, TaskData
from after_tf.data.text_hashes import hash_keys, normalise, text_hashes, unit_hashes
from after_tf.errors import InputError

__all__ = ["check_data", "overlap_finding", "require_variety", "text_hashes", "truncation_finding"]

_RARE_ROWS = 5
_SMALL_SPLIT = 30
_NOTABLE_TRUNCATION = 0.1


def check_data(data: TaskData, auxiliary: Sequence[str] = ()) -> tuple[Finding, ...]:
    """The findings of loading, then those on the splits and on the auxiliary texts.

    Raises:
        InputError: A split is empty, the training labels are all alike, or most of an evaluation
            split is also in training.
    """
    for name, split in data.splits.items():
        if not len(split):
            raise InputError(f"{split.source} has no usable {name} rows. Add labelled texts.")
    require_variety(data.task, data.splits["train"])
    hashes = {name: text_hashes(split) for name, split in data.splits.items()}
    units = hashes
    if data.task.has_entity or data.task.normalize_tweets:
        units = {name: unit_hashes(data.task, split) for name, split in data.splits.items()}
    findings = [*data.findings, *_overlaps(data.splits, units)]
    for name, split in data.splits.items():
        findings += _blank_texts(name, split)
        if data.task.has_entity:
            findings += _unnamed_entities(name, split)
        findings += _repeats(name, split, hashes[name], data.task)
        if name != "train" and len(split) < _SMALL_SPLIT:
            size = counted(len(split), "row", "rows")
            statement = f"the {name} split has only {size}, so its scores are rough"
            findings.append(
                about_file("small_split", statement, split.source, "warning", len(split))
            )
    if data.task.label_names:
        findings += _class_coverage(data)
    if len(auxiliary):
        findings += _auxiliary_overlaps(data, hashes, hash_keys(map(normalise, auxiliary)))
    return tuple(findings)


def require_variety(task: Task, train: Split) -> None:
    """Refuses training rows that all have the same class, label set or score."""
    if (train.labels != train.labels[0]).any():
        return
    what = f"a single {task.task_type.describe(train.labels[0], task.label_names)}"
    raise InputError(
        f"The training rows of {train.source} have {what}, in column {task.label_column!r}, so "
        "there is nothing to learn. Add rows with other labels, or name another --label_column."
    )


def truncation_finding(
    split_name: str, split: Split, truncated: np.ndarray, max_length: int
) -> Finding | None:
    """The share of rows that `truncated` marks as cut, if there are any."""
    rows = split.row_numbers[np.asarray(truncated, bool)]
    if not len(rows):
        return None
    share = len(rows) / len(split)
    statement = (
        f"{_share(len(rows), split, split_name)} cut to the --max_length of {max_length} tokens"
    )
    severity: Severity = "warning" if share >= _NOTABLE_TRUNCATION else "note"
    return about_rows("truncated", statement, split.source, rows, severity)


def overlap_finding(task: Task, split: Split, seen_hashes: np.ndarray) -> Finding | None:
    """The rows whose text is among `seen_hashes`, the `unit_hashes` of the training rows."""
    rows = split.row_numbers[np.isin(unit_hashes(task, split), seen_hashes)]
    if not len(rows):
        return None
    statement = f"{_share(len(rows), split)} also in the training data, which flatters the scores"
    return about_rows("training_overlap", statement, split.source, rows)


def _share(count: int, split: Split, name: str = "") -> str:
    share = count / len(split)
    percent = f"{share:.1%}" if share >= 0.001 else "under 0.1%"
    rows = f"{name} rows".strip()
    return f"{count:,} of {len(split):,} {rows} ({percent}) {'is' if count == 1 else 'are'}"


def _overlaps(splits: Mapping[str, Split], hashes: Mapping[str, np.ndarray]) -> Iterator[Finding]:
    names = sorted(splits, key=lambda name: name != "train")
    for earlier, name in itertools.combinations(names, 2):
        split = splits[name]
        rows = split.row_numbers[np.isin(hashes[name], hashes[earlier])]
        if not len(rows):
            continue
        statement = f"{_share(len(rows), split, name)} also in the {earlier} split"
        if earlier == "train" and len(rows) > len(split) / 2:
            raise InputError(
                f"In {split.source}, {statement} ({list_rows(rows)}), so their score would "
                f"measure memory. Remove them from {splits[earlier].source}, or give --train_file "
                "alone, without --group_column, to have it split by text."
            )
        yield about_rows("split_overlap", statement, split.source, rows)


def _blank_texts(name: str, split: Split) -> Iterator[Finding]:
    blank = {i for column in split.texts for i, text in enumerate(column) if not text.strip()}
    if blank:
        statement = f"{_share(len(blank), split, name)} used with an empty text"
        yield about_rows("empty_text_kept", statement, split.source, split.row_numbers[list(blank)])


def _unnamed_entities(name: str, split: Split) -> Iterator[Finding]:
    named = np.array(list(map(is_named, *split.texts)))
    if len(rows := split.row_numbers[~named]):
        statement = f"{_share(len(rows), split, name)} about an entity that the text does not name"
        severity: Severity = "warning" if len(rows) > len(split) / 10 else "note"
        yield about_rows("unnamed_entity", statement, split.source, rows, severity)


def _repeats(name: str, split: Split, hashes: np.ndarray, task: Task) -> Iterator[Finding]:
    distinct, first, text_ids = np.unique(hashes, return_index=True, return_inverse=True)
    if len(distinct) == len(split):
        return
    labels = split.label_ids()
    conflicting = np.unique(text_ids[labels != labels[first][text_ids]])
    if len(conflicting):
        what = "labels" if task.task_type.has_classes else "scores"
        texts = counted(len(conflicting), f"{name} text occurs", f"{name} texts occur")
        rows = split.row_numbers[np.isin(text_ids, conflicting)]
        statement = f"{texts} with different {what}"
        yield about_rows(
            "conflicting_labels", statement, split.source, rows, count=len(conflicting)
        )
    rows = np.delete(split.row_numbers, first)
    statement = f"{_share(len(rows), split, name)} kept although an earlier row has the same text"
    yield about_rows("duplicate_text", statement, split.source, rows, "note")


def _class_coverage(data: TaskData) -> Iterator[Finding]:
    names, train = data.task.label_names, data.splits["train"]
    trained = train.class_counts(len(names))

    def describe(classes: np.ndarray) -> str:
        listed = list_values([names[i] for i in classes])
        return f"{'the label' if len(classes) == 1 else 'the labels'} {listed}"

    if len(rare := np.flatnonzero((trained > 0) & (trained < _RARE_ROWS))):
        statement = f"there are fewer than {_RARE_ROWS} training rows for {describe(rare)}"
        rows = _rows_with(train, rare)
        yield about_rows("rare_label", statement, train.source, rows, count=len(rare))
    for name, split in data.splits.items():
        counts = split.class_counts(len(names))
        if len(unseen := np.flatnonzero((counts > 0) & (trained == 0))):
            rows = _rows_with(split, unseen)
            statement = (
                f"{_share(len(rows), split, name)} kept with {describe(unseen)}, which no "
                "training row has, and will count as errors"
            )
            yield about_rows("unseen_label", statement, split.source, rows)
        if len(absent := np.flatnonzero((counts == 0) & (trained > 0))):
            statement = f"the {name} split has no row with {describe(absent)}"
            yield about_file("label_not_scored", statement, split.source, count=len(absent))


def _rows_with(split: Split, classes: np.ndarray) -> np.ndarray:
    if split.labels.ndim == 2:
        return split.row_numbers[split.labels[:, classes].any(axis=1)]
    return split.row_numbers[np.isin(split.labels, classes)]


def _auxiliary_overlaps(
    data: TaskData, hashes: Mapping[str, np.ndarray], auxiliary: np.ndarray
) -> Iterator[Finding]:
    for name, split in data.splits.items():
        sides = [hashes[name]]
        if len(split.texts) == 2:
            sides = [hash_keys(map(normalise, column)) for column in data.task.prose(split.texts)]
        rows = split.row_numbers[np.isin(sides, auxiliary).any(axis=0)]
        if len(rows):
            statement = f"{_share(len(rows), split, name)} also among the auxiliary texts"
            severity: Severity = "note" if name == "train" else "warning"
            yield about_rows("auxiliary_overlap", statement, split.source, rows, severity)
