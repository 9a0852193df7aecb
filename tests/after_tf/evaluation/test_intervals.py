import numpy as np
import pytest
from scipy import stats

from after_tf.evaluation.intervals import intervals
from after_tf.evaluation.metrics import score
from after_tf.evaluation.predictions import Predictions


@pytest.mark.parametrize("task_type", ["classification", "multi_label", "regression"])
def test_on_enough_rows_intervals_are_scipys_percentile_bootstrap(simulate, task_type):
    predictions, labels, _ = simulate(task_type, 600)
    found = intervals(predictions, labels).overall

    def statistic(rows):
        scores = score(Predictions(predictions.task, predictions.values[rows]), labels[rows])
        return [scores[name] for name in found]

    expected = stats.bootstrap(
        (np.arange(600),),
        statistic,
        n_resamples=500,
        vectorized=False,
        method="percentile",
        random_state=1,
    ).confidence_interval
    assert found.keys() == score(predictions, labels).keys()
    for ends, low, high in zip(found.values(), *expected, strict=True):
        assert ends == pytest.approx([low, high], abs=0.15 * (high - low))


def test_a_perfect_score_on_few_rows_is_not_certain(make_predictions):
    labels = np.arange(10) % 2
    found = intervals(make_predictions("classification", np.eye(2)[labels]), labels)
    ten, five = (stats.binomtest(n, n).proportion_ci(method="wilson") for n in (10, 5))
    assert found.overall["accuracy"] == pytest.approx(ten)
    assert found.per_class["recall"][:, 0] == pytest.approx(five)
    assert all(low < 0.85 and high == 1 for low, high in found.overall.values())
    assert "loss" not in found.overall


def test_a_perfect_ranking_of_few_rows_is_not_certain(make_predictions):
    labels = np.arange(6.0)
    low, high = intervals(make_predictions("regression", labels**2), labels).overall["spearman"]
    assert low < 0.5 and high == 1


def test_a_class_of_two_rows_keeps_the_macro_average_uncertain(make_predictions):
    labels = np.array([0] * 500 + [1] * 2)
    found = intervals(make_predictions("classification", np.eye(2)[labels]), labels).overall
    assert found["accuracy"][0] > 0.99
    assert found["macro_recall"][0] < 0.7


@pytest.mark.parametrize("task_type", ["classification", "multi_label", "regression"])
@pytest.mark.parametrize(("rows", "classes"), [(1, 2), (2, 3), (4, 2), (60, 40)])
@pytest.mark.filterwarnings("error")
def test_an_interval_holds_its_score_and_has_width(simulate, task_type, rows, classes):
    predictions, labels, _ = simulate(task_type, rows, classes)
    scores, found = score(predictions, labels), intervals(predictions, labels)
    assert scores.keys() - found.overall.keys() <= {"loss", "mae"}
    for name, (low, high) in found.overall.items():
        assert low <= scores[name] <= high and low < high
    for low, high in found.per_class.values():
        assert ((low >= 0) & (low < high) & (high <= 1)).all()


def test_the_same_predictions_give_the_same_intervals(simulate):
    predictions, labels, _ = simulate("classification", 100)
    np.testing.assert_equal(
        vars(intervals(predictions, labels)), vars(intervals(predictions, labels))
    )
