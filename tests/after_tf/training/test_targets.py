import numpy as np
import pytest
import tensorflow as tf

from after_tf.config import RunConfig
from after_tf.data.task import Split, Task
from after_tf.models.losses import task_losses
from after_tf.training.settings import resolve
from after_tf.training.targets import Targets, choose_targets


def choose(task_type, labels, names="abc", **flags):
    settings = resolve(RunConfig(task="demo", **flags), rows=len(labels), width=8, longest=128)
    task = Task("t", task_type, ("text",), "label", tuple(names), ("accuracy",))
    return choose_targets(task, Split(([],), labels, "file", np.arange(len(labels))), settings)


def test_a_class_sixteen_times_rarer_weighs_four_times_as_much_and_rows_average_one():
    labels = np.repeat([0, 1], [160, 10])
    common, rare, unseen = choose("classification", labels).class_weights
    assert rare / common == pytest.approx(4) and unseen == common
    assert (160 * common + 10 * rare) / 170 == pytest.approx(1)


def test_mild_imbalance_the_paper_recipe_and_the_flag_leave_labels_alone():
    assert choose("classification", np.repeat([0, 1], [70, 30])) == Targets()
    for flags in ({"recipe": "paper"}, {"balance": 0}):
        assert choose("classification", np.repeat([0, 1], [160, 10]), **flags) == Targets()


def test_each_rare_label_of_a_multi_label_task_weighs_its_positive_rows():
    labels = (np.arange(100)[:, None] < [50, 10, 90]).astype("float32")
    weights = choose("multi_label", labels).class_weights
    assert weights == pytest.approx([1, 3, 1])
    losses = task_losses("multi_label", tf.zeros([2, 3]), labels[[0, 99]], weights)
    np.testing.assert_allclose(losses, np.log(2) * np.array([5 / 3, 1]), rtol=1e-6)


def test_scores_are_standardised_and_come_back():
    prices = np.array([100_000, 300_000], "float32")
    targets = choose("regression", prices, names="")
    assert targets.encode(prices).tolist() == [-1, 1]
    assert targets.decode(targets.encode(prices)).tolist() == prices.tolist()
