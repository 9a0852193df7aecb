import json

import numpy as np
import pytest
from sklearn import dummy, metrics

from after_tf.evaluation.assessment import assess, drop, label_prior
from after_tf.evaluation.predictions import Predictions


def assessed(predictions, labels, train_labels=None, **options):
    prior = label_prior(predictions.task, labels if train_labels is None else train_labels)
    return assess(predictions, labels, prior=prior, chose_checkpoint=False, **options)


@pytest.mark.parametrize("task_type", ["classification", "multi_label", "regression"])
@pytest.mark.parametrize("rows", [1, 50])
def test_an_entry_is_strict_json(simulate, task_type, rows):
    predictions, labels, _ = simulate(task_type, rows)
    entry = assessed(predictions, labels)
    assert json.loads(json.dumps(entry, allow_nan=False)) == entry
    assert entry["rows"] == rows
    assert ("per_class" in entry) == ("calibration" in entry) == (task_type != "regression")


def test_the_baseline_of_evenly_labelled_classes_is_not_the_first_and_rarest(simulate):
    predictions, _, _ = simulate("classification", 10)
    even = np.arange(predictions.task.num_outputs)
    assert assessed(predictions, np.array([0] + [1] * 9), even)["baseline"]["accuracy"] == 0.9


def test_the_baseline_answers_the_majority_of_training_not_of_the_split(make_predictions):
    labels = np.array([0, 0, 0, 1])
    predictions = make_predictions("classification", np.eye(3)[labels])
    baseline = assessed(predictions, labels, np.array([1, 1, 1, 0]))["baseline"]
    assert baseline["accuracy"] == 0.25
    assert baseline["loss"] == pytest.approx(-np.log([0.25, 0.25, 0.25, 0.75]).mean())


@pytest.mark.parametrize(
    ("task_type", "model", "name", "metric"),
    [
        ("multi_label", dummy.DummyClassifier, "accuracy", metrics.accuracy_score),
        ("regression", dummy.DummyRegressor, "loss", metrics.mean_squared_error),
    ],
)
def test_the_baseline_is_scikit_learns_dummy(simulate, task_type, model, name, metric):
    predictions, labels, _ = simulate(task_type, 80)
    _, train_labels, _ = simulate(task_type, 41, seed=1)
    answers = model().fit(train_labels, train_labels).predict(labels)
    baseline = assessed(predictions, labels, train_labels)["baseline"]
    assert baseline[name] == pytest.approx(metric(labels, answers))


@pytest.mark.parametrize("task_type", ["classification", "multi_label"])
def test_per_class_scores_are_scikit_learns_in_label_order(simulate, task_type):
    predictions, labels, _ = simulate(task_type, 15, classes=12)
    per_class = assessed(predictions, labels)["per_class"]
    expected = metrics.precision_recall_fscore_support(
        labels, predictions.decisions, labels=range(12), zero_division=0
    )
    assert tuple(per_class) == predictions.task.label_names
    for name, values in zip(("precision", "recall", "f1", "support"), expected, strict=True):
        assert [entry[name] for entry in per_class.values()] == pytest.approx(values)


def test_calibration_error_is_given_before_and_after(simulate):
    predictions, labels, logits = simulate("classification", 3000)
    overconfident = Predictions.from_outputs(predictions.task, 4 * logits)
    errors = assessed(predictions, labels, uncalibrated=overconfident)["calibration"]
    assert errors["error_after"] < 0.04 < 0.12 < errors["error_before"]


def test_a_drop_is_positive_when_worse_and_has_the_width_of_a_difference(make_predictions):
    labels = np.zeros(1000, int)

    def with_mistakes(count):
        values = [[0.2, 0.8]] * count + [[0.8, 0.2]] * (1000 - count)
        return assessed(make_predictions("classification", values), labels)

    home, away = with_mistakes(100), with_mistakes(300)
    margin = 1.96 * np.sqrt((0.9 * 0.1 + 0.7 * 0.3) / 1000)
    found = drop(home, away, "accuracy")
    assert found["value"] == pytest.approx(0.2)
    assert found["interval"] == pytest.approx([0.2 - margin, 0.2 + margin], abs=0.004)
    assert drop(home, away, "loss")["value"] == pytest.approx(0.2 * np.log(4))
    assert drop(with_mistakes(0), away, "loss")["interval"] is None
