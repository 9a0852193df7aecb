"""Parts of a training split."""

import numpy as np

from after_tf.data.task import Split, Task
from after_tf.data.text_hashes import unit_hashes
from after_tf.errors import InputError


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


def set_aside(task: Task, split: Split, size: int) -> tuple[Split, Split]:
    """The rest, which keeps every class, and about `size` rows. Copies of a text stay together."""
    hashes = unit_hashes(task, split)
    members = [split.has_class(index) for index in range(len(task.label_names))]
    kept = [hashes.max(), *(hashes[rows].max() for rows in members if rows.any())]
    aside = np.isin(hashes, np.sort(hashes[~np.isin(hashes, kept)])[:size])
    if not aside.any():
        raise InputError(f"{split.source} has too few rows to set some aside. Give --test_file.")
    return split.take(np.flatnonzero(~aside)), split.take(np.flatnonzero(aside))
