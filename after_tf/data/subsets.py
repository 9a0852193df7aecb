"""Parts of a training split."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from after_tf.data.findings import about_file
from after_tf.data.task import Split, Task, TaskData
from after_tf.data.text_hashes import unit_hashes
from after_tf.errors import InputError

MOST_CHOOSING_ROWS = 1000


def nested_subset(task: Task, split: Split, size: int, seed: int) -> Split:
    """`size` rows with the classes in their proportions. A larger size holds the smaller ones."""
    generator = np.random.default_rng(seed)
    order = generator.permutation(len(split))
    if task.task_type.one_class_a_row:
        places = np.empty(len(split))
        for label in np.unique(split.labels):
            members = order[split.labels[order] == label]
            # Each class has a row at place 0, so none is left out of a small subset.
            places[members] = np.arange(len(members)) / len(members)
        order = np.argsort(places, kind="stable")
    return split.take(np.sort(order[:size]))


def joined(splits: Sequence[Split]) -> Split:
    """One after another, under the first's source."""
    texts = tuple(
        [text for part in column for text in part]
        for column in zip(*(s.texts for s in splits), strict=True)
    )
    groups = [split.groups for split in splits if split.groups is not None]
    train_only = ~np.concatenate([split.may_be_scored() for split in splits])
    return Split(
        texts,
        np.concatenate([split.labels for split in splits]),
        splits[0].source,
        np.concatenate([split.row_numbers for split in splits]),
        np.concatenate(groups) if len(groups) == len(splits) else None,
        train_only if train_only.any() else None,
    )


def with_test_split(data: TaskData) -> TaskData:
    """If it has none, its dev split takes that part, and some of its training rows take dev's."""
    if "test" in data.splits:
        return data
    train = data.splits["train"]
    rest, dev = set_aside(data.task, train, min(max(len(train) // 10, 1), MOST_CHOOSING_ROWS))
    statement = (
        f"{len(dev):,} training rows are set aside as dev, to choose by, so that the given dev "
        "rows can serve as the test split"
    )
    return dataclasses.replace(
        data,
        splits={**data.splits, "train": rest, "dev": dev, "test": data.splits["dev"]},
        findings=(*data.findings, about_file("held_out", statement, train.source)),
    )


def set_aside(task: Task, split: Split, size: int) -> tuple[Split, Split]:
    """The rest, which keeps every class, and about `size` rows.

    The rows of a group, or else the copies of a text, stay together.
    """
    hashes = unit_hashes(task, split)
    if split.groups is not None:
        hashes = _group_ranks(split.groups, hashes, size)
    members = [split.has_class(index) for index in range(len(task.label_names))]
    kept = [hashes.max(), *(hashes[rows].max() for rows in members if rows.any())]
    kept += list(hashes[~split.may_be_scored()])
    aside = np.isin(hashes, np.sort(hashes[~np.isin(hashes, kept)])[:size])
    if not aside.any():
        units = "rows" if split.groups is None else "groups"
        raise InputError(f"{split.source} has too few {units} to set some aside. Give --test_file.")
    return split.take(np.flatnonzero(~aside)), split.take(np.flatnonzero(aside))


def _group_ranks(groups: np.ndarray, hashes: np.ndarray, size: int) -> np.ndarray:
    """Each row's group's place in a shuffled order that ends with the groups larger than `size`."""
    _, first, group, rows = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    return np.lexsort((hashes[first], np.maximum(rows, size))).argsort()[group]
