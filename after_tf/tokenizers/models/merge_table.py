"""Byte-pair merging of many words at once, in core ops."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from after_tf.errors import InputError
from after_tf.tokenizers import rows


class MergeTable:
    """Applies merges, given in order of rank as (left id, right id, merged id).

    The plain algorithm merges a word's best pair, again and again, which is quadratic in a long
    word. But two neighbours can only end in one token if some merge joins a token that ends with
    the first to one that starts with the second. Everywhere else the word falls into stretches
    that cannot affect each other, and each stretch merges its best pair in the same round.
    """

    def __init__(self, merges: Sequence[tuple[int, int, int]], id_count: int) -> None:
        self._id_count = id_count
        self._never = len(merges)
        ranks = dict.fromkeys(_joinable_pairs(merges), self._never)
        ranks |= {(left, right): rank for rank, (left, right, _) in enumerate(merges)}
        # The last entry is above every pair, so a search always lands in the table.
        keys = np.array([*(left * id_count + right for left, right in ranks), id_count**2])
        order = np.argsort(keys)
        self._keys = tf.constant(keys[order], tf.int64)
        self._ranks = tf.constant(np.array([*ranks.values(), self._never])[order], tf.int32)
        self._merged = tf.constant([*(merged for _, _, merged in merges), 0], tf.int64)

    def merge(self, ids: tf.Tensor) -> tf.Tensor:
        """Merges an int64 vector of words. An id of no merge parts them, and is at both ends."""
        ids, _, _ = tf.while_loop(
            lambda ids, ranks, joinable: tf.reduce_min(ranks) < self._never,
            self._round,
            self._with_ranks(ids),
            shape_invariants=(tf.TensorShape([None]),) * 3,
        )
        return ids

    def _with_ranks(self, ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """For each id and the one after it: their merge's rank, and whether they can ever join."""
        keys = ids * self._id_count + tf.roll(ids, -1, 0)
        entry = rows.positions(self._keys, keys)
        joinable = tf.equal(tf.gather(self._keys, entry), keys)
        return ids, tf.where(joinable, tf.gather(self._ranks, entry), self._never), joinable

    def _round(
        self, ids: tf.Tensor, ranks: tf.Tensor, joinable: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        best = tf.equal(ranks, _least_in_run(ranks, joinable)) & (ranks < self._never)
        # Best pairs overlap only in a repeat such as "aaaa", where every other one merges.
        position = tf.range(tf.size(ids))
        chosen = best & tf.equal((position - _least_in_run(position, best)) % 2, 1)
        ids = tf.where(chosen, tf.gather(self._merged, ranks), ids)
        kept = tf.reshape(tf.where(~tf.roll(chosen, 1, 0)), [-1])
        return self._with_ranks(tf.gather(ids, kept))


def _least_in_run(values: tf.Tensor, continues: tf.Tensor) -> tf.Tensor:
    """The least value of each element's run. A run starts wherever `continues` is false."""
    run = tf.cumsum(tf.cast(~continues, tf.int32))
    return tf.gather(tf.math.segment_min(values, run), run)


def _joinable_pairs(merges: Sequence[tuple[int, int, int]]) -> set[tuple[int, int]]:
    """The pairs that stand on the two sides of some merge's seam at some time before it."""
    endings: dict[int, list[int]] = {}
    beginnings: dict[int, list[int]] = {}
    pairs: set[tuple[int, int]] = set()
    for rank, (left, right, merged) in enumerate(merges):
        left_endings, right_beginnings = (
            endings.setdefault(left, [left]),
            beginnings.setdefault(right, [right]),
        )
        if merged in endings or merged in beginnings:
            raise InputError(
                f"Merge {rank + 1} makes a token that an earlier merge makes or uses. Use the "
                "merges in the order in which they were learned."
            )
        pairs.update((first, second) for first in left_endings for second in right_beginnings)
        endings[merged] = [merged, *endings.get(right, [right])]
        beginnings[merged] = [merged, *beginnings.get(left, [left])]
    return pairs
