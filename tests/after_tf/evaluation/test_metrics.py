import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from after_tf.evaluation.metrics import score
from after_tf.evaluation.predictions import Predictions
from after_tf.evaluation.scorers import make_scorer

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TASKS = [("classification", 2), ("classification", 7), ("multi_label", 4), ("regression", 1)]


def library_scores(predictions, labels):
    values, decisions = predictions.values, predictions.decisions
    if predictions.task.task_type.name == "regression":
        labels = labels.astype(np.float64)
        varies = np.ptp(values) > 0 and np.ptp(labels) > 0
        return {
            "loss": metrics.mean_squared_error(labels, values),
            "mae": metrics.mean_absolute_error(labels, values),
            "pearson": stats.pearsonr(values, labels).statistic if varies else 0,
            "spearman": stats.spearmanr(values, labels).statistic if varies else 0,
        }
    macro = metrics.precision_recall_fscore_support(labels, decisions, average="macro")
    scores = dict(zip(("macro_precision", "macro_recall", "macro_f1"), macro[:3], strict=True))
    scores["accuracy"] = metrics.accuracy_score(labels, decisions)
    if predictions.task.task_type.name == "multi_label":
        scores["loss"] = metrics.log_loss(labels.ravel(), values.ravel(), labels=[0, 1])
        return scores | {"micro_f1": metrics.f1_score(labels, decisions, average="micro")}
    scores["loss"] = metrics.log_loss(labels, values, labels=range(values.shape[1]))
    scores["mcc"] = metrics.matthews_corrcoef(labels, decisions)
    if values.shape[1] == 2:
        scores["f1"] = metrics.f1_score(labels, decisions)
    return scores


@pytest.mark.parametrize(("task_type", "classes"), TASKS)
@pytest.mark.parametrize("rows", [1, 2, 5, 300])
def test_scores_equal_scikit_learn_and_scipy(simulate, task_type, classes, rows):
    for seed in range(3):
        predictions, labels, _ = simulate(task_type, rows, classes, seed)
        assert score(predictions, labels) == pytest.approx(library_scores(predictions, labels))


@pytest.mark.parametrize(("task_type", "classes"), TASKS)
def test_constant_predictions_and_constant_labels_have_finite_scores(simulate, task_type, classes):
    predictions, labels, _ = simulate(task_type, 30, classes)
    first = np.zeros(30, int)
    constant = Predictions(predictions.task, predictions.values[first])
    for pair in [(constant, labels), (predictions, labels[first]), (constant, labels[first])]:
        assert score(*pair) == pytest.approx(library_scores(*pair))


@pytest.mark.parametrize(("task_type", "classes"), TASKS)
def test_weighting_rows_equals_repeating_them(simulate, task_type, classes):
    predictions, labels, _ = simulate(task_type, 20, classes)
    draws = np.random.default_rng(1).integers(20, size=(3, 20))
    weights = np.stack([np.bincount(drawn, minlength=20) for drawn in draws], axis=1)
    scores = make_scorer(predictions, labels)(weights.astype(float))
    for sample, drawn in enumerate(draws):
        repeated = Predictions(predictions.task, predictions.values[drawn])
        found = {name: values[sample] for name, values in scores.items()}
        assert found == pytest.approx(library_scores(repeated, labels[drawn]))


def test_a_certain_mistake_has_a_finite_loss(make_predictions):
    predictions, labels = make_predictions("classification", [[1, 0], [0, 1]]), np.array([1, 1])
    assert score(predictions, labels) == pytest.approx(library_scores(predictions, labels))


def test_correlation_survives_a_large_offset(make_predictions):
    labels = 1e9 + np.array([1.0, 2, 3, 4])
    predictions = make_predictions("regression", 1e9 + np.array([1.0, 3, 2, 4]))
    assert score(predictions, labels)["pearson"] == pytest.approx(0.8)
