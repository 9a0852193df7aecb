"""Held-out rows that are no exact copies, yet whose answer a model may have seen."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from after_tf.data.checks import about_share, least_scored_rows
from after_tf.data.findings import Finding, Severity
from after_tf.data.near_copies import find_near_copies, plain_words
from after_tf.data.task import Split, Task, TaskData
from after_tf.data.text_hashes import as_read, hash_keys, normalise, row_hashes, unit_hashes

_RANKS = {"train": 0, "dev": 1}
_ONLY_SCORED = 2
_MEND = "name what such rows share in --group_column, or give --dev_file and --test_file"


def leave_out_leaks(
    task: Task, splits: Mapping[str, Split], carved: Collection[str]
) -> tuple[dict[str, Split], list[Finding]]:
    """The splits, those named in `carved` without their leaks, and a count for every split.

    Leaks are left out and not moved, so that no row changes sides as a file grows.
    """
    kept = dict(splits)
    findings: list[Finding] = []
    for name, leaked in find_leaks(task, splits).items():
        split = splits[name]
        earlier = "a train row" if name == "dev" else "a train or dev row"
        how = "in one order or the other" if task.is_pair else "in whole or in part"
        what = f"nearly the same as {earlier}, {how}"
        can_be_scored = (~leaked).sum() >= least_scored_rows(task)
        # Training needs a dev split, but can do without a test split.
        if name in carved and (can_be_scored or name == "test"):
            kept[name] = split.take(np.flatnonzero(~leaked))
            check, statement = "leak_left_out", f"left out for being {what}"
            if not can_be_scored:
                del kept[name]
                statement += f"; that leaves no test split, so {_MEND}"
            elif leaked.mean() > 0.5:
                statement += f"; the rest may not be typical, so {_MEND}"
        else:
            check, statement = "leak_kept", f"{what}, which flatters the scores"
        # A few such rows are in most data, and move a score by less than their share.
        severity: Severity = "note" if leaked.mean() < 0.02 else "warning"
        findings += about_share(check, name, split, leaked, statement, severity)
    return kept, findings


def find_leaks(task: Task, splits: Mapping[str, Split]) -> dict[str, np.ndarray]:
    """For each held-out split, the rows that nearly repeat a row of train, or of dev before it."""
    names = sorted(splits, key=lambda name: _RANKS.get(name, _ONLY_SCORED))
    sizes = [len(splits[name]) for name in names]
    ranks = np.repeat([_RANKS.get(name, _ONLY_SCORED) for name in names], sizes)
    if task.is_pair:
        pairs = (pair for name in names for pair in zip(*splits[name].texts, strict=True))
        leaked = _in_lower_rank(hash_keys(map(_unordered, pairs)), ranks)
    else:
        leaked = find_near_copies([text for name in names for text in splits[name].texts[0]], ranks)
    if leaked.any():  # Exact copies have a check of their own.
        exact = np.concatenate([unit_hashes(task, splits[name]) for name in names])
        leaked &= ~_in_lower_rank(exact, ranks)
    by_split = dict(zip(names, np.split(leaked, np.cumsum(sizes)[:-1]), strict=True))
    return {name: rows for name, rows in by_split.items() if rows.any()}


def find_held_out(data: TaskData, columns: Sequence[Sequence[str]]) -> np.ndarray:
    """Which rows without labels repeat, or nearly repeat, a row of a split other than train.

    A single text is compared with each side of a pair.
    """
    task, texts = data.task, data.task.prose(columns)
    scored = [task.prose(split.texts) for name, split in data.splits.items() if name != "train"]
    if not scored:
        return np.zeros(len(texts[0]), bool)
    if len(texts) == 2:

        def hashes(pairs: Sequence[Iterable[str]]) -> np.ndarray:
            return hash_keys(map(_unordered, zip(*as_read(task, pairs), strict=True)))

        return np.isin(hashes(texts), np.concatenate(list(map(hashes, scored))))
    held = [text for split in scored for column in split for text in column]
    ranks = np.repeat([0, 1], [len(held), len(texts[0])])
    near = find_near_copies([*held, *texts[0]], ranks, scored_first=True)[len(held) :]
    return near | np.isin(row_hashes(as_read(task, texts)), row_hashes(as_read(task, [held])))


def _unordered(pair: tuple[str, ...]) -> str:
    return "\n".join(sorted(plain_words(text).hex() or normalise(text) for text in pair))


def _in_lower_rank(hashes: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    _, first, ids = np.unique(hashes, return_index=True, return_inverse=True)
    return ranks[first][ids] < ranks
