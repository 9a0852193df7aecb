"""Checks on labelled data before training. They count and show; few of them stop a run."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from after_tf.data.entities import is_named
from after_tf.data.findings import Finding, Severity, about_file, about_rows, counted, list_values
from after_tf.data.task import Split, Task, TaskData
from after_tf.data.text_hashes import (
    hash_keys,
    normalise,
    row_hashes,
    text_hashes,
    unit_hashes,
)
from after_tf.errors import InputError
from after_tf.tokenizers.tweets import normalize_tweet

_RARE_ROWS = 5
SMALL_SPLIT = 30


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
        if name != "train" and len(split) < SMALL_SPLIT:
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


def least_scored_rows(task: Task) -> int:
    return 1 if task.task_type.has_classes else 2  # A correlation needs two rows.


def truncation_finding(
    split_name: str, split: Split, truncated: np.ndarray, max_length: int
) -> Finding | None:
    """The share of rows that `truncated` marks as cut, if there are any."""
    cut = np.asarray(truncated, bool)
    severity: Severity = "warning" if cut.sum() >= len(split) / 10 else "note"
    statement = f"cut to the --max_length of {max_length} tokens"
    return next(about_share("truncated", split_name, split, cut, statement, severity), None)


def seen_rows(task: Task, split: Split, seen_hashes: np.ndarray) -> np.ndarray:
    """The rows whose text is among a model's hashes, however that model prepared its tweets.

    A pair counts in either order, and so does a side of it that was seen as a single text.
    """
    if not len(seen_hashes):
        return np.zeros(len(split), bool)
    plain = task.prose(split.texts)
    forms = [plain, tuple(list(map(normalize_tweet, column)) for column in plain)]
    if task.is_pair:
        forms = [each for a, b in forms for each in ((a, b), (b, a), (a,), (b,))]
    return np.isin(np.stack(list(map(row_hashes, forms))), seen_hashes).sum(axis=0) > 0


def overlap_finding(task: Task, split: Split, seen_hashes: np.ndarray) -> Finding | None:
    """On the rows that are among a run's training hashes."""
    seen, where = seen_rows(task, split, seen_hashes), "also in the training data"
    if task.is_pair and (seen & ~np.isin(unit_hashes(task, split), seen_hashes)).any():
        where += ", in one order or the other or in part"
    statement = f"{where}, which flatters the scores"
    return next(about_share("training_overlap", "", split, seen, statement), None)


def about_share(
    check: str,
    name: str,
    split: Split,
    marked: np.ndarray,
    statement: str,
    severity: Severity = "warning",
) -> Iterator[Finding]:
    """A finding on the marked rows, if there are any: `3 of 50 dev rows (6.0%) are ...`."""
    if count := int(marked.sum()):
        percent = f"{count / len(split):.1%}" if count / len(split) >= 0.001 else "under 0.1%"
        rows, verb = f"{name} rows".strip(), "is" if count == 1 else "are"
        statement = f"{count:,} of {len(split):,} {rows} ({percent}) {verb} {statement}"
        yield about_rows(check, statement, split.source, split.row_numbers[marked], severity)


def _overlaps(splits: Mapping[str, Split], hashes: Mapping[str, np.ndarray]) -> Iterator[Finding]:
    names = sorted(splits, key=lambda name: name != "train")
    for earlier, name in itertools.combinations(names, 2):
        shared, statement = np.isin(hashes[name], hashes[earlier]), f"also in the {earlier} split"
        for finding in about_share("split_overlap", name, splits[name], shared, statement):
            if earlier == "train" and shared.mean() > 0.5:
                raise InputError(
                    f"{finding.message.removesuffix('.')}, so their score would measure memory. "
                    f"Remove them from {splits[earlier].source}, or give --train_file alone, "
                    "without --group_column, to have it split by text."
                )
            yield finding


def _blank_texts(name: str, split: Split) -> Iterator[Finding]:
    blank = np.any([[not text.strip() for text in column] for column in split.texts], axis=0)
    return about_share("empty_text_kept", name, split, blank, "used with an empty text")


def _unnamed_entities(name: str, split: Split) -> Iterator[Finding]:
    unnamed = ~np.array(list(map(is_named, *split.texts)))
    severity: Severity = "warning" if unnamed.sum() > len(split) / 10 else "note"
    statement = "about an entity that the text does not name"
    return about_share("unnamed_entity", name, split, unnamed, statement, severity)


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
    later = first[text_ids] != np.arange(len(split))
    statement = "kept although an earlier row has the same text"
    yield from about_share("duplicate_text", name, split, later, statement, "note")


def _class_coverage(data: TaskData) -> Iterator[Finding]:
    names, train = data.task.label_names, data.splits["train"]
    trained = train.class_counts(len(names))

    def describe(classes: np.ndarray) -> str:
        listed = list_values([names[i] for i in classes])
        return f"{'the label' if len(classes) == 1 else 'the labels'} {listed}"

    if len(rare := np.flatnonzero((trained > 0) & (trained < _RARE_ROWS))):
        statement = f"there are fewer than {_RARE_ROWS} training rows for {describe(rare)}"
        rows = train.row_numbers[train.has_class(*rare)]
        yield about_rows("rare_label", statement, train.source, rows, count=len(rare))
    for name, split in data.splits.items():
        counts = split.class_counts(len(names))
        if len(unseen := np.flatnonzero((counts > 0) & (trained == 0))):
            statement = (
                f"kept with {describe(unseen)}, which no training row has, and will count as errors"
            )
            yield from about_share("unseen_label", name, split, split.has_class(*unseen), statement)
        if len(absent := np.flatnonzero((counts == 0) & (trained > 0))):
            statement = f"the {name} split has no row with {describe(absent)}"
            yield about_file("label_not_scored", statement, split.source, count=len(absent))


def _auxiliary_overlaps(
    data: TaskData, hashes: Mapping[str, np.ndarray], auxiliary: np.ndarray
) -> Iterator[Finding]:
    for name, split in data.splits.items():
        sides = [hashes[name]]
        if len(split.texts) == 2:
            sides = [hash_keys(map(normalise, column)) for column in data.task.prose(split.texts)]
        shared = np.isin(sides, auxiliary).sum(axis=0) > 0
        statement = "also among the auxiliary texts"
        severity: Severity = "note" if name == "train" else "warning"
        yield from about_share("auxiliary_overlap", name, split, shared, statement, severity)
