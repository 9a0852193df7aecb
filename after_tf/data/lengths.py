"""Batches for inference."""

import numpy as np

_INFERENCE_TOKENS = 2048


def by_length(lengths: np.ndarray, budget: int = _INFERENCE_TOKENS) -> list[np.ndarray]:
    """Row indices in batches of similar length, each of about `budget` in all."""
    order = np.argsort(lengths, kind="stable")
    batch_numbers = np.cumsum(lengths[order]) // budget
    return np.split(order, np.flatnonzero(np.diff(batch_numbers)) + 1) if len(order) else []
