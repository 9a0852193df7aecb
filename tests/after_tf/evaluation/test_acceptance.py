"""The promise of --min_precision, on models whose true precision is known."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from after_tf.data.own_files import read_labelled
from after_tf.evaluation.acceptance import Outcomes, fit_acceptance
from after_tf.evaluation.assessment import assess

SPLITS = 300
# The chance of a right answer by a confidence that is uniform, and the precision above a threshold.
MODELS = {
    "calibrated": (lambda c: c, lambda t: (1 + t) / 2),
    "good": (lambda c: 1 - (1 - c) ** 4, lambda t: 1 - (1 - t) ** 4 / 5),
    "just short everywhere": (lambda c: 0.949, lambda t: 0.949),
    "sure of its mistakes": (lambda c: 1 - c / 9, lambda t: 1 - (1 + t) / 18),
}


def fits(model, rows, splits, group_size=1):
    generator = np.random.default_rng(0)
    for _ in range(splits):
        confidence = generator.random(rows)
        luck = generator.random(rows // group_size).repeat(group_size)
        yield confidence, luck < MODELS[model][0](confidence)


def thresholds(model, rows, splits=SPLITS):
    return [fit_acceptance(Outcomes(*each), 0.95) for each in fits(model, rows, splits)]


def assert_holds_nine_times_in_ten(model, found):
    least = [each.min_confidence for each in found if each.min_confidence is not None]
    broken = sum(MODELS[model][1](threshold) < 0.95 for threshold in least)
    assert broken <= stats.binom.ppf(0.95, len(found), 0.1)


@pytest.mark.parametrize("rows", [80, 1000])
@pytest.mark.parametrize("model", MODELS)
def test_the_promise_holds_nine_times_in_ten(model, rows):
    assert_holds_nine_times_in_ten(model, thresholds(model, rows))


def test_more_rows_accept_more_up_to_what_the_model_can_do():
    most = 0.25**0.25  # Where the precision is 95%.
    few, many = ([1 - f.min_confidence for f in thresholds("good", n, 20)] for n in (500, 20_000))
    assert 0.8 * most < np.mean(few) < 0.96 * most < np.mean(many) < most


def test_rows_that_fail_together_count_for_fewer(make_predictions):
    groups, found = np.arange(400) // 10, []
    for confidence, right in fits("just short everywhere", 400, 60, group_size=10):
        sure = 0.6 + 0.4 * confidence
        predictions = make_predictions("classification", np.c_[1 - sure, sure])
        found.append(fit_acceptance(Outcomes.of(predictions, right * 1, groups), 0.95))
    assert_holds_nine_times_in_ten("just short everywhere", found)


@pytest.mark.parametrize(("rows", "passes"), [(1, False), (44, False), (46, True)])
def test_a_faultless_model_needs_as_many_rows_as_the_binomial_says(rows, passes):
    """0.95 ** 45 is the first power under a tenth."""
    found = fit_acceptance(Outcomes(np.full(rows, 0.999), np.ones(rows, bool)), 0.95)
    assert found.min_confidence == (0.999 if passes else None)
    assert found.rows_needed is None if passes else 45 < found.rows_needed < 150


def test_a_threshold_is_found_where_scipy_has_no_beta_function_of_zero(monkeypatch):
    """As in SciPy 1.14. It comes up when every row above a threshold is wrong."""
    betainc = special.betainc
    monkeypatch.setattr(special, "betainc", lambda a, *more: betainc(np.where(a, a, np.nan), *more))
    found = fit_acceptance(Outcomes(np.linspace(0.5, 1, 301), np.ones(301, bool)), 0.9)
    assert found.min_confidence == 0.5


def test_the_rows_that_it_asks_for_are_usually_enough_and_not_far_too_many():
    needed = int(np.median([each.rows_needed for each in thresholds("calibrated", 200, 21)]))
    enough, far_fewer = (
        np.mean([each.min_confidence is not None for each in thresholds("calibrated", rows, 40)])
        for rows in (needed, needed // 5)
    )
    assert enough > 0.7 and far_fewer < 0.4


def test_no_number_of_rows_is_named_for_a_model_that_is_not_good_enough():
    confidence = np.linspace(0.5, 0.9, 500)
    found = fit_acceptance(Outcomes(confidence, np.arange(500) % 4 > 0), 0.95)
    assert (found.min_confidence, found.rows_needed) == (None, None)


@pytest.mark.parametrize(
    ("task_type", "labels", "least", "expected"),
    [
        ("classification", [0, 0, 1, 1], 0.7, (3, 0.75, 2 / 3)),
        ("classification", [0, 0, 1, 1], None, (0, 0, None)),
        ("multi_label", [[1, 0], [1, 1], [0, 1], [1, 0]], 0.6, (2, 0.5, 0.5)),
    ],
)
def test_a_splits_entry_counts_what_is_accepted(
    make_predictions, task_type, labels, least, expected
):
    plain = make_predictions(task_type, [[0.9, 0.1], [0.2, 0.8], [0.3, 0.7], [0.6, 0.4]])
    task = dataclasses.replace(plain.task, min_precision=0.9, min_confidence=least)
    options = {"labels": np.array(labels), "prior": [0.5, 0.5], "chose_checkpoint": False}
    found = assess(dataclasses.replace(plain, task=task), **options)["accepted"]
    assert (found["rows"], found["share"], found["precision"]) == expected
    assert "accepted" not in assess(plain, **options)


def test_a_set_with_a_label_that_the_model_lacks_is_answered_wrongly(make_predictions, tmp_path):
    predictions = make_predictions("multi_label", [[0.9, 0.1]] * 3)
    (path := tmp_path / "new.csv").write_text("text,label\none,c0\ntwo,c0|other\nthree,c0|c1\n")
    task = dataclasses.replace(predictions.task, label_separator="|")
    split, _ = read_labelled(path, task, keep_unknown=True)
    assert predictions.right(split.labels).tolist() == [True, False, False]


@pytest.mark.parametrize("task_type", ["classification", "multi_label"])
def test_confidence_is_the_chance_that_the_whole_answer_is_right(simulate, task_type):
    predictions, labels, _ = simulate(task_type, 20_000)
    right, order = predictions.right(labels), np.argsort(predictions.confidence)
    for rows in np.array_split(order, 5):
        assert predictions.confidence[rows].mean() == pytest.approx(right[rows].mean(), abs=0.025)


def test_the_promise_holds_over_repeated_splits_of_a_real_models_answers(data_dir):
    rows = pd.read_csv(data_dir / "suite/trec/train.csv.gz")
    train, rest = rows[:1000], rows[1000:]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=20)).fit(train.text, train.label)
    confidence = model.predict_proba(rest.text).max(1)
    right = model.predict(rest.text) == rest.label.to_numpy()
    generator, precisions = np.random.default_rng(0), []
    for _ in range(50):
        held_out, later = np.split(generator.permutation(len(rest)), [800])
        least = fit_acceptance(Outcomes(confidence[held_out], right[held_out]), 0.9).min_confidence
        precisions.append(right[later][confidence[later] >= least].mean())
    assert right.mean() < 0.85 and np.mean(np.array(precisions) >= 0.9) >= 0.9
    assert np.median(precisions) < 0.94
