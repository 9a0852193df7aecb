"""How much a text tells a classifier, which is little if the text is of none of its classes.

Probabilities sum to 1, so an off-topic text may still give one class most of it. But such a text
raises no logit far above the rest. This is the energy score of Liu et al. (2020), taken from the
mean logit and with the classes' shares divided out. `ops` is NumPy or, in a graph, `keras.ops`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from after_tf.tasks.task_type import Tensor

_SMALLEST = 1e-30  # A float32 probability underflows not far below.
_POWER = 1.5


def evidence(probabilities: Tensor, shares: Sequence[float], ops: Any = np) -> Tensor:
    """0 where a row's probabilities are just the `shares`, and more the further they are."""
    ratios = ops.maximum(probabilities, _SMALLEST) / np.array(shares, np.float32)
    return ops.maximum(ops.log(ops.mean(ratios, 1)) - ops.mean(ops.log(ratios), 1), 0.0)


def confidence_cap(found: Tensor, full: float, classes: int) -> Tensor:
    """From a blind guess's chance where no evidence is `found`, up to 1 where it is `full`."""
    return 1 / classes + (1 - 1 / classes) * (found / full) ** _POWER
