import numpy as np
import pytest
from bs4 import BeautifulSoup

from after_tf.reports.card_text import render_card
from after_tf.reports.model_card import model_card
from after_tf.reports.run_report import render_run_report

NAMES = ("billing", "login", "refund")
LABELS = np.arange(60) % 3
STEPS = np.arange(1, 101)


def wrong_on(rows):
    answers = LABELS.copy()
    answers[rows] = (answers[rows] + 1) % 3
    return answers


@pytest.fixture
def run_of(make_run):
    def make(answers, labels=LABELS, tfidf=None, **more):
        rival = None if tfidf is None else np.eye(3)[tfidf]
        return make_run("classification", NAMES, np.eye(3)[answers], labels, tfidf=rival, **more)

    return make


def warnings(run):
    return {warning["name"]: warning["message"] for warning in run["metrics"]["warnings"]}


def test_a_clear_loss_to_tfidf_is_named_with_both_scores(run_of):
    assert warnings(run_of(wrong_on(range(24)), tfidf=wrong_on(range(6)))) == {
        "lost_to_tfidf": "On dev, the model lost to TF-IDF, a linear model of word counts: "
        "accuracy 0.600 against 0.900."
    }


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(range(9), range(9)), (range(9), range(10, 17)), (range(4), []), ([], range(24))],
    ids=["a tie", "two rows behind", "four rows differ", "a win"],
)
def test_what_may_be_chance_is_no_loss_to_tfidf(run_of, ours, theirs):
    assert not warnings(run_of(wrong_on(ours), tfidf=wrong_on(theirs)))


def test_a_model_under_the_majority_is_told_so(run_of):
    assert list(warnings(run_of(wrong_on(range(54))))) == ["lost_to_baseline"]


def test_a_class_that_is_never_predicted_counts_only_with_enough_rows(run_of):
    found = warnings(run_of(LABELS % 2))
    assert found == {"never_predicted": "On dev, the model never predicts 'refund'."}
    labels = np.array([0, 1] * 30 + [2])
    assert not warnings(run_of(labels % 2, labels))


def test_one_answer_is_named_for_each_type_of_task(run_of, make_run):
    sets, scores = np.eye(3, dtype=np.float32)[LABELS], LABELS.astype(np.float32)
    for run, answer in (
        (run_of(np.ones(60, int)), "'login'"),
        (make_run("multi_label", NAMES, -np.ones((60, 3)), sets), "no label"),
        (make_run("regression", (), 1 + scores[:, None] / 1e4, scores), "about 1.000"),
    ):
        message = f"On dev, the model gives every row the same answer: {answer}."
        assert warnings(run) == {"one_answer": message}
    assert not warnings(run_of(np.zeros(12, int), np.array([0] * 11 + [1])))


@pytest.mark.parametrize(
    ("losses", "dev", "expected"),
    [
        (1 + 0 * STEPS, {}, "its loss ended at 1.0"),
        (1 - STEPS / 350, {}, "its loss was still falling at 0.7"),
        (1 - STEPS / 350, {"dev_loss": [0.9, 0.8, 0.85, 0.9]}, None),
        (np.exp(-STEPS / 30), {}, None),
        (np.maximum(1 - STEPS / 100, 0.8), {}, None),
        (np.exp(-STEPS / 30), {"dev_accuracy": [0.4, 0.5, 0.7, 0.9]}, "from 0.700 to 0.900"),
        (np.exp(-STEPS / 30), {"dev_accuracy": [0.4, 0.5, 0.87, 0.9]}, None),
    ],
    ids=["flat", "falling", "overfitting", "fitted", "levelled off", "dev rises", "dev's noise"],
)
def test_convergence_is_judged_from_the_history(run_of, losses, dev, expected):
    noisy = losses + 0.02 * (-1) ** STEPS + 0.01
    history = [{"step": step, "task_loss": loss} for step, loss in zip(STEPS, noisy, strict=True)]
    for key, values in dev.items():
        for record, value in zip(history[24::25], values, strict=True):
            record[key] = value
    found = warnings(run_of(wrong_on(range(6)), history=history))
    assert expected in found["not_converged"] if expected else not found


def test_the_page_and_the_card_lead_with_the_warning_and_the_worst_class(run_of):
    answers = np.where((LABELS == 2) & (np.arange(60) > 5), 1, LABELS)
    run = run_of(answers, tfidf=LABELS)
    run["metrics"]["dev"]["lead_metric"] = "macro_recall"
    page = BeautifulSoup(render_run_report(**run), "html.parser")
    top = " ".join(page.select_one("#headline").get_text(" ").split())
    assert top.startswith("0.700 dev macro recall") and "0.333 baseline 1.000 TF-IDF" in top
    assert "lost to TF-IDF" in top and "--epochs" in top
    assert top.endswith("Lowest F1: refund 0.182 on 20 rows")
    assert [name.text for name in page.select(".classes tbody bdi")] == list(NAMES[::-1])
    card = render_card(run["config"] | {"task": "tickets"}, run["metrics"])
    assert card.index("lost to TF-IDF") < card.index("dev macro recall: 0.700")


def test_class_weights_are_said_to_bias_probabilities_only_without_thresholds(run_of):
    for thresholds, biased in (([], True), ([1, 0.5, 0.5], False)):
        run = run_of(LABELS, class_weights=[1, 2, 2], thresholds=thresholds)
        limits = " ".join(model_card(run["config"], run["metrics"]).limits)
        assert ("run high" in limits) == biased
