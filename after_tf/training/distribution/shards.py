"""Deals a batch's rows out to replicas and accumulation steps, evenly by tokens."""

import heapq
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from after_tf.backbones.packed.packing import pack
from after_tf.backbones.windows import Windows
from after_tf.tokenizers.template import INPUTS

_HEADROOM = 1.125


def balance(lengths: np.ndarray, count: int) -> list[np.ndarray]:
    """The rows of each of `count` shards. Longest first, each joins the lightest shard."""
    loads = [(0, shard) for shard in range(count)]
    owners = np.empty(len(lengths), int)
    for row in np.argsort(-lengths, kind="stable"):
        load, owners[row] = loads[0]
        heapq.heapreplace(loads, (load + lengths[row], owners[row]))
    return [np.flatnonzero(owners == shard) for shard in range(count)]


class Sharder:
    """Turns a batch into arrays whose first axis is the shard.

    Rows that only fill a shard have no tokens, and are in no stream.

    Args:
        width: Makes the shapes static. Rows are padded to it, each shard comes with its packing,
            and the other sizes are those of the largest shard so far, with some room to spare.
        windows: The encoder's. The packing is then theirs, not the rows'.
    """

    def __init__(
        self, count: int, width: int | None = None, windows: Windows | None = None
    ) -> None:
        self._count, self._width, self._windows = count, width, windows
        self._sizes = {"examples": 0, "tokens": 0, "rows": 0}

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        columns = {name: np.asarray(value) for name, value in batch.items()}
        shards = balance(columns["padding_mask"].sum(1), self._count)
        examples = max(map(len, shards))
        if self._width:
            examples = self._at_least("examples", examples)
        stacked: dict[str, Any] = {}
        for name, column in columns.items():
            if self._width and name in INPUTS:
                column = np.pad(column, [(0, 0), (0, self._width - column.shape[1])])
            stacked[name] = np.zeros((self._count, examples, *column.shape[1:]), column.dtype)
            for place, rows in zip(stacked[name], shards, strict=True):
                place[: len(rows)] = column[rows]
        if self._width:
            stacked["packing"] = self._packings(stacked["padding_mask"])
        return stacked

    def _packings(self, masks: np.ndarray) -> dict[str, np.ndarray]:
        if windows := self._windows:
            masks = np.stack([windows.cut({"padding_mask": x})["padding_mask"] for x in masks])
        while True:
            sizes = tf.constant([self._sizes["tokens"], self._sizes["rows"]])
            packings = [_pack(mask, sizes) for mask in masks]
            tokens = max(len(packing["source"]) for packing in packings)
            rows = max(len(packing["slot_tokens"]) for packing in packings)
            if (self._at_least("tokens", tokens), self._at_least("rows", rows)) == (tokens, rows):
                return {name: np.stack([each[name] for each in packings]) for name in packings[0]}

    def _at_least(self, name: str, needed: int) -> int:
        if needed > self._sizes[name]:
            step = 128 if name == "tokens" else 1
            exact = name == "examples" and self._count == 1
            self._sizes[name] = needed if exact else int(np.ceil(needed * _HEADROOM / step)) * step
        return self._sizes[name]


@tf.function(
    input_signature=[tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([2], tf.int32)],
    autograph=False,
)
def _pack(mask: tf.Tensor, sizes: tf.Tensor) -> dict[str, tf.Tensor]:
    with tf.device("CPU"):
        return vars(pack(mask, few_shapes=False, at_least=(sizes[0], sizes[1])))
