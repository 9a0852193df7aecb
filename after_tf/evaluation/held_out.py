"""The rows that the gate judges by."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from after_tf.data.checks import seen_rows
from after_tf.data.task import Split, TaskData
from after_tf.data.text_hashes import unit_hashes
from after_tf.errors import InputError


@dataclasses.dataclass(frozen=True, eq=False)
class HeldOut:
    """The rows that models are judged on, and how many of the test split were left out."""

    split: Split
    trained_on: int

    def describe(self) -> str:
        left_out = f" ({self.trained_on:,} more were trained on by one of the models)"
        return f"{len(self.split):,} test rows{left_out if self.trained_on else ''}"


def hold_out(data: TaskData, trained: Sequence[np.ndarray]) -> HeldOut:
    """The test split, less the texts in train or among the `trained` hashes."""
    if (test := data.splits.get("test")) is None:
        raise InputError("These examples have no test split to judge by. Run ExampleGen again.")
    seen = np.concatenate([unit_hashes(data.task, data.splits["train"]), *trained])
    unseen = np.flatnonzero(~seen_rows(data.task, test, seen))
    return HeldOut(test.take(unseen), len(test) - len(unseen))
