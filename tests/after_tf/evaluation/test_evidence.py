"""The cap on the confidence of texts that are like no class."""

import dataclasses

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from after_tf.data.task import Task
from after_tf.evaluation.calibration import with_cap
from after_tf.evaluation.predictions import Predictions
from after_tf.tasks import CLASSIFICATION, MULTI_LABEL

CLASSES = 20
TASK = Task("t", CLASSIFICATION, ("text",), "label", tuple("abcdefghijklmnopqrst"), ("accuracy",))


def logits_of(labels, shares, seed, lift=7):
    """A text lifts its class, and often the next one too. An off-topic text lifts none."""
    generator, rows = np.random.default_rng(seed), np.arange(len(labels))
    logits = generator.normal(size=(len(labels), CLASSES)) + np.log(shares)
    logits[rows, labels] += lift
    logits[rows, (labels + 1) % CLASSES] += lift * generator.random(len(labels))
    return logits


def fitted(shares):
    labels = np.random.default_rng(0).choice(CLASSES, 4000, p=shares)
    task = with_cap(TASK, labels, logits_of(labels, shares, seed=1))
    inside, outside = logits_of(labels, shares, seed=2), logits_of(labels, shares, 3, lift=0)
    return labels, *(Predictions.from_outputs(task, each) for each in (inside, outside))


def test_a_text_that_only_the_classes_shares_decide_is_not_answered_with_confidence():
    _, inside, outside = fitted(np.r_[0.81, np.full(CLASSES - 1, 0.01)])
    assert np.median(outside.values.max(1)) > 0.7 and np.median(outside.confidence) < 0.25
    is_inside = np.repeat([1, 0], 4000)
    assert roc_auc_score(is_inside, np.r_[inside.confidence, outside.confidence]) > 0.97


def test_texts_of_the_classes_lose_little_and_rare_classes_no_more():
    labels, inside, _ = fitted(np.r_[0.81, np.full(CLASSES - 1, 0.01)])
    lost = inside.values.max(1) - inside.confidence
    assert lost.min() > -1e-6 and 0.015 < lost.mean() < 0.035 and lost[labels > 0].mean() < 0.035


@pytest.mark.parametrize(
    ("changes", "spread"),
    [({"label_names": ("a", "b")}, 3), ({"task_type": MULTI_LABEL}, 3), ({}, 0), ({}, 1e-4)],
)
def test_there_is_no_cap_where_it_could_tell_nothing(changes, spread):
    task = dataclasses.replace(TASK, **changes)
    outputs = np.random.default_rng(0).normal(size=(200, task.num_outputs)) * spread
    assert with_cap(task, np.arange(200) % task.num_outputs, outputs) == task


def test_a_probability_that_underflows_leaves_the_confidence_whole():
    task = fitted(np.full(CLASSES, 1 / CLASSES))[1].task
    assert Predictions(task, np.eye(CLASSES, dtype=np.float32)).confidence.tolist() == [1] * CLASSES
