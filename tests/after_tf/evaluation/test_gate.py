import dataclasses

import numpy as np
import pytest
from sklearn import metrics

from after_tf.data.task import Split, Task, TaskData
from after_tf.data.text_hashes import text_hashes
from after_tf.errors import InputError
from after_tf.evaluation.assessment import assess
from after_tf.evaluation.contest import Rival, contest
from after_tf.evaluation.gate import Gate
from after_tf.evaluation.held_out import hold_out
from after_tf.evaluation.paired import chance_score, compare
from after_tf.evaluation.predictions import Predictions
from after_tf.tasks import CLASSIFICATION

TASK = Task("t", CLASSIFICATION, ("text",), "label", ("a", "b"), ("macro_f1",))
LABELS = np.arange(1000) % 2


def answers(decisions, names=("a", "b")):
    return Predictions(dataclasses.replace(TASK, label_names=names), np.eye(len(names))[decisions])


def wrong_on(rows, labels=LABELS):
    decisions = labels.copy()
    decisions[rows] ^= 1
    return answers(decisions)


def objections(gate, predictions, labels=LABELS):
    entry = assess(predictions, labels, prior=[0.51, 0.49], chose_checkpoint=False)
    chance = chance_score(predictions, labels, gate.metric_for(TASK))
    return " ".join(gate.check_scores(predictions.task, entry, chance))


def against(gate, first, second, labels=LABELS):
    gate = gate if gate.metric else dataclasses.replace(gate, metric="accuracy")
    return " ".join(contest(gate, first, {"served": Rival("it", second)}, labels).objections)


def test_guessing_is_refused_though_its_macro_f1_beats_the_majority_baseline():
    guesses = answers(np.random.default_rng(0).integers(2, size=1000))
    assert "score of guessing" in objections(Gate(), guesses)
    assert "majority baseline" in objections(Gate(), answers(np.zeros(1000, int)))
    assert not objections(Gate(), wrong_on(slice(300)))


def test_floors():
    model = wrong_on(slice(1, 400, 2))  # Recall is 1 on a and 0.6 on b.
    assert not objections(Gate(metric="accuracy", floor=0.8, class_floors=0.6), model)
    assert "misses gate.floor" in objections(Gate(metric="accuracy", floor=0.81), model)
    assert "recall on 'b', 0.600" in objections(Gate(class_floors={"b": 0.7}), model)
    assert "precision on 'a'" in objections(Gate(class_floors=0.8, class_metric="precision"), model)


def handing_over(wrong, min_confidence=0.7):
    """It promises 0.9, is sure of the first 600 rows, and gets some of those wrong."""
    task = dataclasses.replace(TASK, min_precision=0.9, min_confidence=min_confidence)
    return Predictions(task, wrong_on(slice(wrong)).values, np.repeat([0.9, 0.6], [600, 400]))


def test_the_accepted_share_and_its_precision_are_held():
    assert not objections(Gate(accepted_share=0.6, accepted_precision=0.9), handing_over(60))
    found = objections(Gate(accepted_share=0.61, accepted_precision=0.91), handing_over(60))
    assert "accepts 0.600 of the rows" in found and "0.900 are right" in found
    assert not objections(Gate(), handing_over(66))
    assert "clearly short of its min_precision" in objections(Gate(), handing_over(90))


def test_a_model_that_would_hand_every_row_over_does_not_replace_one_that_does_not():
    served = handing_over(60)
    assert "accepts none" in against(Gate(), handing_over(60, min_confidence=None), served)
    assert "train.min_precision" in against(Gate(), wrong_on(slice(60)), served)
    assert not against(Gate(), served, wrong_on(slice(60)))


@pytest.mark.parametrize(
    "settings", [{"metric": "pearson"}, {"floor": 80}, {"class_floors": {"c": 0.5}}]
)
def test_settings_that_do_not_suit_the_task_are_errors(settings):
    with pytest.raises(InputError, match="gate"):
        Gate(**settings).metric_for(TASK)


def test_the_margin_is_the_most_that_may_be_lost():
    served = wrong_on(slice(100))
    assert not against(Gate(), wrong_on(slice(110)), served)
    assert "by more than gate.margin" in against(Gate(), wrong_on(slice(111)), served)
    assert not against(Gate(margin=0.05), wrong_on(slice(140)), served)


def test_a_loss_that_chance_explains_is_let_through():
    served = wrong_on(slice(100))  # Each candidate loses 20 rows more than it wins.
    assert not against(Gate(), wrong_on(slice(100, 220)), served)
    assert "than chance explains" in against(Gate(), wrong_on(slice(10, 130)), served)


def test_rows_that_cannot_rule_out_a_large_loss_are_too_few():
    few = LABELS[:60]
    equal = wrong_on(slice(15), few), wrong_on(slice(15, 30), few)
    assert not against(Gate(), *equal, few)
    assert "cannot rule out" in against(
        Gate(), wrong_on(slice(34), few), wrong_on(slice(34, 60), few), few
    )
    assert "cannot rule out" in against(Gate(worst_case=0.1), *equal, few)
    assert not against(Gate(worst_case=0.1), wrong_on(slice(250)), wrong_on(slice(250, 500)))


def test_the_paired_interval_is_that_of_the_rows_that_differ():
    found = compare(wrong_on(slice(30)), wrong_on(slice(20, 80)), LABELS, "accuracy")
    error = np.sqrt(70 - 30**2 / 1000) / 1000  # 50 rows won and 20 lost.
    assert found.gain == pytest.approx(0.03)
    assert found.interval == pytest.approx(0.03 + 1.645 * error * np.array([-1, 1]), abs=0.002)


def test_a_new_class_neither_hides_a_loss_nor_counts_as_one():
    labels = np.repeat([0, 1, 2], 100)  # A new class, then a and b.
    served = answers(np.repeat([0, 1, 0], 100), ("b", "a"))

    def objections_to(rows, probabilities):
        candidate = answers(labels, ("new", "a", "b"))
        candidate.values[rows] = probabilities
        return against(Gate(metric="macro_f1"), candidate, served, labels)

    assert not objections_to(slice(100, 120), [0.6, 0.4, 0])
    assert "on the labels that both know" in objections_to(slice(100, 120), [0, 0.4, 0.6])
    swamped = np.eye(3)[labels[100:]] * 0.4 + [0.6, 0, 0]
    assert "on all labels" in objections_to(slice(100, None), swamped)


def test_scores_that_correlate_but_are_all_too_high_are_refused(simulate):
    close, labels, _ = simulate("regression", 300)
    shifted = Predictions(close.task, close.values + 1)
    assert "Its mae" in against(Gate(metric="pearson"), shifted, close, labels)


def test_multi_label_models_are_compared_on_the_labels_they_share(simulate):
    first, labels, _ = simulate("multi_label", 300)
    task = dataclasses.replace(first.task, label_names=("c2", "gone", "c0"))
    found = compare(first, Predictions(task, first.values[:, ::-1]), labels, "macro_f1")
    expected = metrics.f1_score(labels[:, ::2], first.decisions[:, ::2], average="macro")
    assert found.first == pytest.approx(expected) and found.interval == (0, 0)


def test_a_lower_error_is_a_gain(simulate):
    close, labels, _ = simulate("regression", 300)
    assert compare(close, Predictions(close.task, close.values + 3), labels, "mae").interval[0] > 1


def test_a_changed_label_set_needs_its_labels_named():
    grown = dataclasses.replace(TASK, label_names=("a", "b", "c"))
    assert "adds 'c'" in next(Gate().check_interface(grown, TASK))
    assert "lacks 'c'" in next(Gate(accept_labels=["d"]).check_interface(TASK, grown))
    assert not list(Gate(accept_labels=["c"]).check_interface(grown, TASK))
    pairs = dataclasses.replace(TASK, text_columns=("x", "y"))
    assert "of pairs" in next(Gate().check_interface(pairs, TASK))


def test_no_model_is_judged_on_a_text_that_any_of_them_was_trained_on():
    def split(*texts):
        return Split((list(texts),), np.zeros(len(texts), int), "f", np.arange(len(texts)))

    data = TaskData(TASK, {"train": split("one"), "test": split("One ", "two", "three")})
    held_out = hold_out(data, [text_hashes(split("TWO"))])
    assert (held_out.split.texts, held_out.trained_on) == ((["three"],), 2)
    rows, floors = Gate(class_floors=0.5).check_rows(held_out, TASK)
    assert "gate.min_rows" in rows and "gate.class_floors" in floors
