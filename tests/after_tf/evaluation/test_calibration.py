import dataclasses

import numpy as np
import pytest
from scipy import special
from sklearn.calibration import calibration_curve

from after_tf.evaluation.calibration import Calibration, calibrate, fit_temperature, reliability
from after_tf.evaluation.metrics import score
from after_tf.evaluation.predictions import Predictions
from after_tf.tasks import CLASSIFICATION, MULTI_LABEL, TASK_TYPES


@pytest.mark.parametrize("task_type", ["classification", "multi_label"])
@pytest.mark.parametrize("factor", [0.2, 1, 4])
def test_the_temperature_undoes_a_known_scaling(simulate, task_type, factor):
    _, labels, logits = simulate(task_type, 5000)
    assert fit_temperature(TASK_TYPES[task_type], logits * factor, labels) == pytest.approx(
        factor, rel=0.06
    )


@pytest.mark.parametrize("rows", [1, 4, 20, 200])
def test_separated_rows_earn_no_more_confidence_than_the_rule_of_succession(rows):
    labels = np.arange(rows) % 2
    temperature = fit_temperature(CLASSIFICATION, 0.5 * np.eye(2)[labels], labels)
    assert special.expit(0.5) < special.expit(0.5 / temperature) <= (rows + 1) / (rows + 2)


def test_separated_multi_label_rows_keep_a_moderate_temperature():
    labels = np.eye(5, dtype=np.float32)
    assert 0.5 < fit_temperature(MULTI_LABEL, 6 * labels - 3, labels) < 2


def test_a_confident_model_at_chance_becomes_unsure():
    generator = np.random.default_rng(0)
    logits = 5 * np.eye(2)[generator.integers(2, size=1000)]
    temperature = fit_temperature(CLASSIFICATION, logits, generator.integers(2, size=1000))
    assert 0.5 < special.expit(5 / temperature) < 0.57


def test_logits_that_say_nothing_are_left_alone():
    temperature = fit_temperature(CLASSIFICATION, np.zeros((9, 3)), np.arange(9) % 3)
    assert temperature == pytest.approx(1, abs=1e-3)


def test_calibration_error_weights_each_bins_gap_by_its_size(make_predictions):
    predictions = make_predictions("classification", [[0, 1]] * 3 + [[0.7, 0.3]] * 2)
    error = reliability(predictions, np.array([1, 1, 0, 0, 1])).error
    assert error == pytest.approx(3 / 5 * (1 - 2 / 3) + 2 / 5 * (0.7 - 1 / 2))


def test_multi_label_bins_are_scikit_learns_over_all_labels(simulate):
    predictions, labels, _ = simulate("multi_label", 400)
    observed, stated = calibration_curve(labels.ravel(), predictions.values.ravel(), n_bins=15)
    found = reliability(predictions, labels)
    assert found.observed == pytest.approx(observed)
    assert found.stated == pytest.approx(stated)


@pytest.fixture
def skewed(make_predictions):
    """A task, the true logits of rows in which most classes are rare, their labels and weights."""

    def draw(task_type, rows, seed=0):
        generator = np.random.default_rng(seed)
        logits = generator.normal(scale=1.5, size=(rows, 6)) - np.arange(6)
        if task_type == "multi_label":
            labels = np.float32(logits + generator.logistic(size=logits.shape) > 0)
        else:
            labels = (logits + generator.gumbel(size=logits.shape)).argmax(1)
        task = make_predictions(task_type, logits).task
        targets = task.task_type.targets(labels, 6, balance=1, standardize=False)
        return task, logits, labels, targets.class_weights

    return draw


def calibrated(task, outputs, calibration):
    task = dataclasses.replace(task, thresholds=calibration.thresholds)
    return Predictions.from_outputs(task, calibration.apply(outputs))


@pytest.mark.parametrize("task_type", ["classification", "multi_label"])
@pytest.mark.parametrize("share", [0.6, 1])
def test_the_bias_of_class_weights_leaves_the_probabilities_and_not_the_answers(
    skewed, task_type, share
):
    task, logits, labels, weights = skewed(task_type, 4000)
    outputs = 2 * (logits + share * np.log(weights))
    found = calibrate(task, outputs[:500], labels[:500], weights, tune_thresholds=False)
    after = calibrated(task, outputs, found)
    scaled = outputs / fit_temperature(task.task_type, outputs, labels)
    before = Predictions.from_outputs(task, scaled)
    assert np.abs(before.values - task.task_type.values(logits)).mean() > 0.05
    assert np.abs(after.values - task.task_type.values(logits)).mean() < 0.02
    assert reliability(after, labels).error < 0.03
    np.testing.assert_array_equal(after.decisions, before.decisions)
    unfitted = calibrated(task, outputs, Calibration.of_weights(task, weights, 2))
    np.testing.assert_array_equal(unfitted.decisions, before.decisions)


@pytest.mark.parametrize("task_type", TASK_TYPES)
def test_without_weights_or_tuning_only_the_temperature_is_fitted(simulate, task_type):
    predictions, labels, logits = simulate(task_type, 50)
    task = predictions.task
    temperature = fit_temperature(task.task_type, logits, labels)
    found = calibrate(task, logits, labels, None, tune_thresholds=False)
    assert found == Calibration(temperature, (0,) * task.num_outputs, ())


def test_tuned_thresholds_raise_macro_f1_on_other_rows(skewed):
    task, logits, labels, _ = skewed("multi_label", 4000)
    plain, tuned = (
        calibrate(task, logits[:500], labels[:500], None, tune_thresholds=tune)
        for tune in (False, True)
    )
    before, after = (
        score(calibrated(task, logits[500:], each), labels[500:]) for each in (plain, tuned)
    )
    assert after["macro_f1"] > before["macro_f1"] + 0.08
    assert after["loss"] == before["loss"]
