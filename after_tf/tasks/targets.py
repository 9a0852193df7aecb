"""How labels are presented to the loss: rare classes weighted up, and scores standardised."""

import dataclasses

import numpy as np

_IMBALANCE = 3  # Below this ratio between class sizes, no class is rare.


@dataclasses.dataclass(frozen=True)
class Targets:
    """The head is trained on `(label - shift) / scale`.

    Attributes:
        class_weights: The weight of each class's rows or, for multi-label, of each label's
            positive rows against its negative ones.
    """

    class_weights: list[float] | None = None
    shift: float = 0.0
    scale: float = 1.0

    def encode(self, labels: np.ndarray) -> np.ndarray:
        return ((labels - np.float64(self.shift)) / self.scale).astype(labels.dtype)

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        return outputs * self.scale + self.shift


def rarity_weights(counts: np.ndarray, others: np.ndarray, balance: float) -> np.ndarray | None:
    """How many times each count is outnumbered, to the power `balance`. None if none is rare."""
    ratios = np.where(counts > 0, np.maximum(others / np.maximum(counts, 1), 1), 1)
    if not balance or ratios.max() < _IMBALANCE:
        return None
    return ratios**balance
