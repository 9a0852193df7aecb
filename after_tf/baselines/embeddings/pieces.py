"""Words as a Transformer's pieces."""

from collections.abc import Sequence

import numpy as np

from after_tf.errors import InputError


def join_pieces(words: Sequence[Sequence[int]], room: int) -> tuple[list[int], np.ndarray]:
    """At most `room` ids, and where each word's start. If need be, long words lose their ends."""
    if len(words) > room:
        raise InputError(f"This frozen model reads {room} words at most. Lower --max_length.")
    most = room if sum(map(len, words)) <= room else room // len(words)
    sizes = np.array([min(len(word), most) for word in words])
    return [id for word in words for id in word[:most]], np.cumsum(sizes) - sizes


def pad(rows: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    """The rows with zeros at their ends, and the mask of what they held."""
    lengths = np.array(list(map(len, rows)))
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.zeros(mask.shape, np.int32)
    ids[mask] = np.concatenate(rows)
    return ids, mask
