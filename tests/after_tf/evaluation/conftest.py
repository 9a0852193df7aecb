import numpy as np
import pytest
from scipy import special

from after_tf.data.task import Task
from after_tf.evaluation.predictions import Predictions
from after_tf.tasks import TASK_TYPES


@pytest.fixture
def make_predictions():
    def make(task_type, values):
        values = np.asarray(values, dtype=np.float64)
        names = tuple(f"c{i}" for i in range(values.shape[1])) if values.ndim == 2 else ()
        return Predictions(
            Task("t", TASK_TYPES[task_type], ("text",), "label", names, ("loss",)), values
        )

    return make


@pytest.fixture
def simulate(make_predictions):
    """A calibrated model: its predictions, labels drawn from them, and its logits."""

    def draw(task_type, rows, classes=3, seed=0):
        generator = np.random.default_rng(seed)
        logits = generator.normal(scale=2, size=(rows, classes))
        if task_type == "regression":
            values = logits[:, 0].round(1)  # Rounding makes ties.
            labels = (values + generator.normal(size=rows)).round().astype(np.float32)
        elif task_type == "multi_label":
            values = special.expit(logits)
            labels = (generator.random(logits.shape) < values).astype(np.float32)
        else:
            values = special.softmax(logits, axis=1)
            labels = (logits + generator.gumbel(size=logits.shape)).argmax(1).astype(np.int32)
        return make_predictions(task_type, values), labels, logits

    return draw
