"""How a data set differs from an earlier state of itself."""

import collections
import dataclasses
import itertools
import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from after_tf.data.agreement import measure_disagreement
from after_tf.data.subsets import joined
from after_tf.data.task import Split, Task, TaskData
from after_tf.data.text_hashes import hash_keys, normalise, text_hashes
from after_tf.errors import InputError
from after_tf.tasks import TASK_TYPES

_WORD = re.compile(r"\w\w+")
_KS_ONE_PERCENT = 1.63
_FEWEST_NEW_ROWS = 100
_NEW_ROWS_LEEWAY = 2  # A day's rows vary more than a whole file does.


@dataclasses.dataclass(frozen=True, kw_only=True)
class DriftLimits:
    """The most that is accepted of each change, from 0 to 1.

    Attributes:
        lost_rows: The share by which a file has shrunk.
        relabelled: Of the rows whose text was there before, the share with another label now.
        labels: The total variation distance between the class shares. For multi-label, the largest
            change in a label's share; for regression, the Kolmogorov-Smirnov distance.
        lengths: The Kolmogorov-Smirnov distance between the texts' lengths.
        vocabulary: The share of words not seen before, less the share that more text of the same
            kind would bring (Good and Turing's estimate).
        mislabelled: How much more often the labels of new rows contradict their words than those
            of earlier rows do.
    """

    lost_rows: float = 0.02
    relabelled: float = 0.1
    labels: float = 0.15
    lengths: float = 0.2
    vocabulary: float = 0.1
    mislabelled: float = 0.2

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if not 0 <= limit <= 1:
                raise InputError(f"validator.{name} must be between 0 and 1, not {limit}.")


@dataclasses.dataclass(frozen=True, eq=False)
class Profile:
    """What is remembered of a data set. Texts and words are kept as hashes only.

    Attributes:
        files, file_rows: `train` and any split that has a file of its own, and their rows.
        texts, labelled_texts, lengths: For each row of every split.
        scores: For regression.
    """

    task_type: np.ndarray
    files: np.ndarray
    file_rows: np.ndarray
    texts: np.ndarray
    labelled_texts: np.ndarray
    lengths: np.ndarray
    label_names: np.ndarray
    label_shares: np.ndarray
    scores: np.ndarray
    words: np.ndarray
    word_counts: np.ndarray

    def save(self, path: Path) -> None:
        np.savez(path, allow_pickle=False, **vars(self))

    @classmethod
    def load(cls, path: Path) -> "Profile":
        with np.load(path, allow_pickle=False) as arrays:
            return cls(**arrays)


@dataclasses.dataclass(frozen=True)
class Drift:
    """A change of the kind that `DriftLimits` names. Up to `noise`, sampling would explain it.

    Attributes:
        leeway: What that kind's limit is multiplied by.
    """

    kind: str
    size: float
    noise: float
    statement: str
    leeway: float = 1

    def limit(self, limits: DriftLimits) -> float:
        return float(getattr(limits, self.kind) * self.leeway)

    def exceeds(self, limits: DriftLimits) -> bool:
        return self.size > max(self.limit(limits), self.noise)


def profile(data: TaskData) -> Profile:
    task, splits = data.task, data.splits.values()
    files: collections.Counter[str] = collections.Counter()
    words: collections.Counter[str] = collections.Counter()
    for name, split in data.splits.items():
        files["train" if split.source == data.splits["train"].source else name] += len(split)
        for text in itertools.chain(*split.texts):
            words.update(_WORD.findall(normalise(text)))
    texts = np.concatenate([text_hashes(split) for split in splits])
    labels = hash_keys(key for split in splits for key in _label_keys(task, split))
    classes = len(task.label_names)
    counts = np.sum([split.class_counts(classes) for split in splits], 0)
    return Profile(
        task_type=np.array(task.task_type.name),
        files=np.array(list(files)),
        file_rows=np.array(list(files.values())),
        texts=texts,
        labelled_texts=texts ^ labels,
        lengths=np.concatenate([text_lengths(split) for split in splits]),
        label_names=np.array(task.label_names, str),
        label_shares=np.divide(counts, len(texts)),
        scores=np.concatenate([[] if classes else split.labels for split in splits]),
        words=hash_keys(words),
        word_counts=np.array(list(words.values()), np.int64),
    )


def text_lengths(split: Split) -> np.ndarray:
    """Each row's characters."""
    return np.array([sum(map(len, row)) for row in zip(*split.texts, strict=True)], np.int64)


def measure_drift(before: Profile, now: Profile, data: TaskData) -> Iterator[Drift]:
    """Of the whole of `data`, whose profile is `now`, and then of its new rows alone."""
    yield from _row_drift(before, now)
    # A new class brings its own words, lengths and share. The gate rules on whether it may come.
    added = np.flatnonzero(~np.isin(data.task.label_names, before.label_names)).tolist()
    if added:
        data = _rows(data, lambda split: ~split.has_class(*added))
        if not any(map(len, data.splits.values())):
            return
        now = profile(data)
    yield from _shape_drift(before, now)
    yield from _new_rows_drift(before, data)


def _rows(data: TaskData, keep: Callable[[Split], np.ndarray]) -> TaskData:
    splits = {name: split.take(np.flatnonzero(keep(split))) for name, split in data.splits.items()}
    return dataclasses.replace(data, splits=splits)


def _new_rows_drift(before: Profile, data: TaskData) -> Iterator[Drift]:
    def is_old(split: Split) -> np.ndarray:
        return np.isin(text_hashes(split), before.texts)

    # Rows that `suggest` chose are meant to be unlike the rest.
    new = joined(list(_rows(data, lambda s: ~is_old(s) & s.may_be_scored()).splits.values()))
    old = dict(_rows(data, is_old).splits)
    train = old.pop("train")
    if len(new) < _FEWEST_NEW_ROWS or not len(train):
        return
    among = f"In the {len(new):,} new rows"
    for drift in _shape_drift(before, profile(TaskData(data.task, {"train": new}))):
        statement = f"{among}, {drift.statement[0].lower()}{drift.statement[1:]}"
        yield dataclasses.replace(drift, statement=statement, leeway=_NEW_ROWS_LEEWAY)
    if old and (found := measure_disagreement(train, joined(list(old.values())), new)):
        statement = (
            f"{among}, {found.new:.0%} of those whose words point clearly to one label have "
            f"another, where {found.old:.0%} of the earlier rows do"
        )
        yield Drift("mislabelled", max(found.new - found.old, 0), found.noise, statement)


def _row_drift(before: Profile, now: Profile) -> Iterator[Drift]:
    earlier_rows = dict(zip(before.files.tolist(), before.file_rows.tolist(), strict=True))
    for name, rows in zip(now.files.tolist(), now.file_rows.tolist(), strict=True):
        if earlier := earlier_rows.get(name):
            statement = f"The {name} file has {rows:,} usable rows where it had {earlier:,}"
            yield Drift("lost_rows", max(1 - rows / earlier, 0), 0, statement)

    if (known := np.isin(now.texts, before.texts)).any():
        changed = ~np.isin(now.labelled_texts[known], before.labelled_texts)
        statement = f"Of {len(changed):,} rows seen before, {changed.sum():,} have another label"
        yield Drift("relabelled", float(changed.mean()), 0, statement)


def _shape_drift(before: Profile, now: Profile) -> Iterator[Drift]:
    spread = math.sqrt(1 / len(before.texts) + 1 / len(now.texts))
    if len(before.scores) and len(now.scores):
        statement = (
            f"The mean score went from {before.scores.mean():.3g} to {now.scores.mean():.3g}"
        )
        yield Drift("labels", _ks(before.scores, now.scores), _KS_ONE_PERCENT * spread, statement)
    elif before.task_type == now.task_type:
        yield _class_drift(before, now, spread)

    medians = f"{np.median(before.lengths):.0f} to {np.median(now.lengths):.0f} characters"
    distance = _ks(before.lengths, now.lengths)
    yield Drift(
        "lengths", distance, _KS_ONE_PERCENT * spread, f"The median length went from {medians}"
    )

    if len(before.words) and len(now.words):
        totals = before.word_counts.sum(), now.word_counts.sum()
        unseen = now.word_counts[~np.isin(now.words, before.words)].sum() / totals[1]
        known = np.isin(now.texts, before.texts)
        expected = (before.word_counts == 1).sum() / totals[0] * (1 - known.mean())
        statement = f"{unseen:.1%} of the words are new, where {expected:.1%} were to be expected"
        noise = _KS_ONE_PERCENT * math.sqrt(1 / totals[0] + 1 / totals[1])
        yield Drift("vocabulary", float(max(unseen - expected, 0)), noise, statement)


def _class_drift(before: Profile, now: Profile, spread: float) -> Drift:
    names = np.union1d(before.label_names, now.label_names)
    old, new = np.zeros((2, len(names)))
    for shares, side in ((old, before), (new, now)):
        shares[np.searchsorted(names, side.label_names)] = side.label_shares
    gaps, errors = np.abs(new - old), np.sqrt(old * (1 - old)) * spread
    worst = gaps.argmax()
    statement = f"The share of {str(names[worst])!r} went from {old[worst]:.1%} to {new[worst]:.1%}"
    if TASK_TYPES[now.task_type.item()].several_labels_a_row:
        return Drift("labels", float(gaps[worst]), _KS_ONE_PERCENT * spread, statement)
    noise = max(_KS_ONE_PERCENT * spread, errors.sum() / 2)
    return Drift("labels", float(gaps.sum() / 2), float(noise), statement)


def _label_keys(task: Task, split: Split) -> Iterator[str]:
    """By name, as a new class can renumber the others."""
    if not task.task_type.has_classes:
        return map(str, split.labels)
    rows = (task.task_type.names_of(label, task.label_names) for label in split.labels)
    return ("\n".join(sorted(names)) for names in rows)


def _ks(first: np.ndarray, second: np.ndarray) -> float:
    from scipy import stats

    return float(stats.ks_2samp(first, second, method="asymp").statistic)
