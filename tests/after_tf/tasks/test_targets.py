import numpy as np
import pytest
import tensorflow as tf

from after_tf.tasks import MULTI_LABEL, TASK_TYPES
from after_tf.tasks.targets import Targets


def choose(task_type, labels, balance=0.5, standardize=True):
    return TASK_TYPES[task_type].targets(labels, 3, balance=balance, standardize=standardize)


def test_a_class_sixteen_times_rarer_weighs_four_times_as_much_and_rows_average_one():
    labels = np.repeat([0, 1], [160, 10])
    common, rare, unseen = choose("classification", labels).class_weights
    assert rare / common == pytest.approx(4) and unseen == common
    assert (160 * common + 10 * rare) / 170 == pytest.approx(1)


def test_mild_imbalance_and_a_balance_of_zero_leave_labels_alone():
    assert choose("classification", np.repeat([0, 1], [70, 30])) == Targets()
    assert choose("classification", np.repeat([0, 1], [160, 10]), balance=0) == Targets()


def test_each_rare_label_of_a_multi_label_task_weighs_its_positive_rows():
    labels = (np.arange(100)[:, None] < [50, 10, 90]).astype("float32")
    weights = choose("multi_label", labels).class_weights
    assert weights == pytest.approx([1, 3, 1])
    losses = MULTI_LABEL.losses(tf.zeros([2, 3]), labels[[0, 99]], weights)
    np.testing.assert_allclose(losses, np.log(2) * np.array([5 / 3, 1]), rtol=1e-6)


def test_scores_are_standardised_and_come_back():
    prices = np.array([100_000, 300_000], "float32")
    targets = choose("regression", prices)
    assert targets.encode(prices).tolist() == [-1, 1]
    assert targets.decode(targets.encode(prices)).tolist() == prices.tolist()
