import copy

import numpy as np
import pytest
import tensorflow as tf
from sklearn import metrics

from after_tf.data.task import Task
from after_tf.tasks import TASK_TYPES

OUTPUTS = np.array([[2, -1], [0.5, 1], [-3, -2]], np.float32)
CASES = {
    "classification": (OUTPUTS, np.array([0, 0, 1]), ["a", "b", "b"]),
    "multi_label": (OUTPUTS, np.float32([[1, 0], [0, 1], [1, 1]]), ['["a"]', '["a", "b"]', "[]"]),
    "regression": (OUTPUTS[:, :1], np.float32([1, 0, -1]), [2, 0.5, -3]),
}

pytestmark = pytest.mark.parametrize("name", TASK_TYPES)


def test_the_loss_is_scikit_learns(name):
    task_type, (outputs, labels, _) = TASK_TYPES[name], CASES[name]
    values = task_type.values(outputs)
    if name == "regression":
        expected = metrics.mean_squared_error(labels, values)
    elif name == "multi_label":
        expected = metrics.log_loss(labels.ravel(), values.ravel())
    else:
        expected = metrics.log_loss(labels, values)
    losses = task_type.losses(tf.constant(outputs), labels)
    assert np.mean(losses) == pytest.approx(expected, rel=1e-5)


def test_the_export_and_the_written_answers_follow_from_the_same_values(name):
    task_type, (outputs, _, answers) = TASK_TYPES[name], CASES[name]
    values = task_type.values(outputs)
    served = task_type.export_outputs(tf.constant(outputs), ("a", "b"))
    np.testing.assert_allclose(served[task_type.export_key], values, rtol=1e-5)
    assert task_type.spell(task_type.decide(values), ("a", "b")) == answers


def test_a_task_is_stored_with_its_types_name_and_equals_its_copies(name):
    task = Task("t", TASK_TYPES[name], ("text",), "label", (), ("loss",))
    assert task.to_json()["task_type"] == name
    assert Task.from_json(task.to_json()) == task == copy.deepcopy(task)


def test_thresholds_move_the_answers_of_the_export_and_of_the_library_alike(name):
    task_type, (outputs, _, unmoved) = TASK_TYPES[name], CASES[name]
    thresholds = (0.1, 0.9)
    moved = {"classification": ["a", "a", "a"], "multi_label": ['["a"]', '["a"]', "[]"]}
    decisions = task_type.decide(task_type.values(outputs), thresholds)
    assert task_type.spell(decisions, ("a", "b")) == moved.get(name, unmoved)
    served = task_type.export_outputs(tf.constant(outputs), ("a", "b"), thresholds)
    if name == "classification":
        assert served["label"].numpy().tolist() == [b"a"] * 3
    elif name == "multi_label":
        np.testing.assert_array_equal(served["selected"], decisions)
