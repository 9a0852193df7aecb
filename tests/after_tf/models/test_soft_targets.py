import numpy as np
import pytest
import tensorflow as tf

from after_tf.models.objectives.soft_targets import SoftTargets
from after_tf.tasks import TASK_TYPES

LOGITS = tf.constant([[0.5, -1.0], [2.0, 0.25]])


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [("classification", [0, 0], [1, 1]), ("multi_label", [[1, 0]] * 2, [[0, 1]] * 2)],
)
@pytest.mark.parametrize("class_weights", [None, [3.0, 0.5]])
def test_the_loss_is_that_of_hard_labels_drawn_with_those_probabilities(
    name, one, other, class_weights
):
    task_type = TASK_TYPES[name]
    batch = {"soft": tf.constant([[0.8, 0.2]] * 2), "soft_weight": tf.constant([1.0, 0.5])}
    (found,) = SoftTargets(task_type, class_weights).measure({"task": LOGITS}, batch)
    first, second = (task_type.losses(LOGITS, each, class_weights) for each in (one, other))
    np.testing.assert_allclose(found, (0.8 * first + 0.2 * second) * [1, 0.5], rtol=1e-6)


def test_scores_are_learnt_by_squared_error():
    batch = {"soft": tf.constant([1.5, 0.0]), "soft_weight": tf.constant([1.0, 0.5])}
    (found,) = SoftTargets(TASK_TYPES["regression"]).measure({"task": LOGITS[:, :1]}, batch)
    assert found.numpy().tolist() == [1, 2]
