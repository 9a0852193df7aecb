"""Labelled rows that stay in a run folder, to check its exports on."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from after_tf.data.task import Split
from after_tf.storage import disk

MOST_ROWS = 4000


@dataclasses.dataclass(frozen=True, eq=False)
class CheckRows:
    """`texts` and `labels` are as a split's. Unless `held_out`, the model was trained on them."""

    texts: list[list[str]]
    labels: np.ndarray
    held_out: bool

    @classmethod
    def join(cls, splits: Sequence[Split], *, held_out: bool) -> Self:
        columns = zip(*(split.texts for split in splits), strict=True)
        texts = [[text for part in column for text in part] for column in columns]
        return cls(texts, np.concatenate([split.labels for split in splits]), held_out)

    @classmethod
    def sample(cls, splits: Mapping[str, Split]) -> Self:
        """Of a run's held-out rows or, if it has none, of its training rows."""
        others = [split for name, split in splits.items() if name != "train"]
        whole = cls.join(others or [splits["train"]], held_out=bool(others))
        rows = np.random.default_rng(0).permutation(len(whole.labels))[:MOST_ROWS]
        texts = [[column[row] for row in rows] for column in whole.texts]
        return cls(texts, whole.labels[rows], whole.held_out)

    @classmethod
    def read(cls, path: Path) -> Self:
        with disk.reading(path):
            stored = json.loads(path.read_bytes())
            return cls(stored["texts"], np.array(stored["labels"]), stored["held_out"])

    def write(self, path: Path) -> None:
        with disk.staged(path) as partial:
            partial.write_text(json.dumps({**vars(self), "labels": self.labels.tolist()}))
