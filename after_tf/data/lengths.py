"""Batches for inference."""

from collections.abc import Sequence

import numpy as np

_INFERENCE_TOKENS = 2048


def by_length(lengths: np.ndarray, budget: int = _INFERENCE_TOKENS) -> list[np.ndarray]:
    """Row indices in batches of similar length, each of about `budget` in all."""
    order = np.argsort(lengths, kind="stable")
    batch_numbers = np.cumsum(lengths[order]) // budget
    return np.split(order, np.flatnonzero(np.diff(batch_numbers)) + 1) if len(order) else []


def by_padded_size(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """The same where padding takes memory too: a batch's rows times its longest fit `budget`."""
    batches: list[list[int]] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        if not batches or (len(batches[-1]) + 1) * lengths[row] > budget:
            batches.append([])
        batches[-1].append(row)
    return batches
