import numpy as np
import pytest
from scipy import special
from sklearn.calibration import calibration_curve

from after_tf.evaluation.calibration import fit_temperature, reliability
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
