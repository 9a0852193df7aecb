"""Finds strings in a list with constants only, as a lookup table is a resource."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from after_tf.tokenizers import rows


class StringTable:
    def __init__(self, strings: Sequence[str]) -> None:
        self._strings = tf.constant(strings)
        hashes = _hash(self._strings).numpy()
        order = np.argsort(hashes, kind="stable")
        # Without the last hash, a search cannot run past the last string.
        self._hashes, self._order = tf.constant(hashes[order][:-1]), tf.constant(order, tf.int64)

    def find(self, strings: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each string's place in the list, or any place, and whether it is in the list."""
        entry = tf.gather(self._order, rows.positions(self._hashes, _hash(strings)))
        return entry, tf.equal(tf.gather(self._strings, entry), strings)


def _hash(strings: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(strings, 2**63 - 1)
