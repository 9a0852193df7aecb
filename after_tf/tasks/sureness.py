"""Making one model's outputs as sure as another's, without labels."""

import numpy as np
from scipy import optimize

from after_tf.tasks.task_type import TaskType

_SCALES = (0.02, 50.0)


def matching_scale(task_type: TaskType, logits: np.ndarray, like: np.ndarray) -> float:
    """The factor that makes the logits as sure, on average, as the probabilities `like`."""

    def sureness(values: np.ndarray) -> float:
        return float(task_type.answer_probability(values, task_type.decide(values)).mean())

    def excess(log_scale: float) -> float:
        return sureness(task_type.values(logits * np.exp(log_scale))) - wanted

    wanted, (low, high) = sureness(like), np.log(_SCALES)
    if excess(low) * excess(high) >= 0:
        return 1.0
    return float(np.exp(optimize.brentq(excess, low, high, xtol=0.01)))
