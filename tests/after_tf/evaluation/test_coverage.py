"""How often intervals hold a known truth, over seeded draws."""

import dataclasses

import numpy as np
import pytest

from after_tf.data.subsets import set_aside
from after_tf.data.task import Split, Task
from after_tf.errors import InputError
from after_tf.evaluation import resampling
from after_tf.evaluation.assessment import assess, drop, lead_metric
from after_tf.evaluation.gate import Gate, HeldOut
from after_tf.evaluation.intervals import intervals
from after_tf.evaluation.paired import compare
from after_tf.evaluation.predictions import Predictions
from after_tf.tasks import CLASSIFICATION, MULTI_LABEL

GROUPS = np.repeat(np.arange(10), 30)


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(resampling, "RESAMPLES", 200)


def task_of(classes):
    names = tuple(map(str, range(classes)))
    return Task("t", CLASSIFICATION, ("text",), "label", names, ("macro_f1", "accuracy"))


def answers(generator, labels, classes, accuracy):
    """Mistakes are spread evenly, so with equal classes the true macro-F1 is the accuracy."""
    wrong = generator.random(len(labels)) > accuracy
    decisions = (labels + wrong * generator.integers(1, classes, len(labels))) % classes
    return Predictions(task_of(classes), np.eye(classes)[decisions])


def entry_of(generator, rows, classes=77, accuracy=0.8):
    labels = generator.integers(classes, size=rows)
    predictions = answers(generator, labels, classes, accuracy)
    return assess(predictions, labels, prior=[1 / classes] * classes, chose_checkpoint=False)


def holding(ends, truth):
    low, high = np.transpose(ends)
    return np.mean((low <= truth) & (truth <= high))


def test_macro_f1_on_many_small_classes_holds_its_truth_and_shows_no_false_change():
    generator = np.random.default_rng(0)
    large, small = entry_of(generator, 10_000), [entry_of(generator, 200) for _ in range(60)]
    assert np.mean([each["macro_f1"] for each in small]) < 0.76
    ends = [each["intervals"]["macro_f1"] for each in small]
    assert holding(ends, 0.8) >= 0.9 and np.diff(ends).mean() < 0.16
    for metric in ("macro_f1", lead_metric(task_of(77), large, small[0])):
        assert holding([drop(large, each, metric)["interval"] for each in small], 0) >= 0.9
    assert np.diff(large["intervals"]["macro_f1"]) < 0.02


def test_a_macro_average_leads_unless_most_classes_are_small():
    def entry(*supports):
        return {"per_class": {name: {"support": rows} for name, rows in enumerate(supports)}}

    task, thin = task_of(3), entry(50, 9, 9)
    assert lead_metric(task, entry(196, 4)) == lead_metric(task, entry(10, 10, 0)) == "macro_f1"
    assert lead_metric(task, thin) == lead_metric(task, entry(50, 50, 50), thin) == "accuracy"
    assert lead_metric(dataclasses.replace(task, task_type=MULTI_LABEL), thin) == "micro_f1"
    assert lead_metric(dataclasses.replace(task, metrics=("mcc",)), thin) == "mcc"
    assert entry_of(np.random.default_rng(0), 200)["lead_metric"] == "accuracy"
    gates = Gate(), Gate(floor=0.5), Gate(metric="loss")
    chosen = [gate.suited_to(task, thin).metric_for(task) for gate in gates]
    assert chosen == ["accuracy", "macro_f1", "loss"]


def test_intervals_over_ten_groups_hold_the_score_of_all_groups():
    generator, by_row, by_group, gains = np.random.default_rng(0), [], [], []
    for _ in range(60):
        labels = generator.integers(2, size=len(GROUPS))
        first, second = (
            answers(generator, labels, 2, generator.beta(3, 1, 10)[GROUPS]) for _ in range(2)
        )
        by_row.append(intervals(first, labels).overall["macro_f1"])
        by_group.append(intervals(first, labels, GROUPS).overall["macro_f1"])
        gains.append(compare(first, second, labels, "accuracy", groups=GROUPS).interval)
    assert holding(by_row, 0.75) < 0.7 and holding(by_group, 0.75) >= 0.88
    assert holding(gains, 0) >= 0.83  # A 90% interval.


@pytest.mark.parametrize("task_type", ["classification", "multi_label", "regression"])
@pytest.mark.parametrize("count", [1, 2, 7])
@pytest.mark.filterwarnings("error")
def test_few_groups_give_wide_intervals_within_the_metrics_range(simulate, task_type, count):
    predictions, labels, _ = simulate(task_type, 60)
    prior = np.atleast_1d(predictions.values.mean(0))
    groups = np.arange(60) % count
    entry = assess(predictions, labels, prior=prior, chose_checkpoint=False, groups=groups)
    assert entry["groups"] == count and ("loss" in entry["intervals"]) == (count > 1)
    for name, (low, high) in entry["intervals"].items():
        assert -1 <= low <= entry[name] <= high <= (100 if name in ("loss", "mae") else 1)
        assert count > 1 or high - low >= 1


def grouped_split(groups):
    rows = np.arange(len(groups))
    return Split(([f"text {row}" for row in rows],), rows % 2, "rows", rows, groups)


def test_the_gate_does_not_judge_by_one_group():
    held_out = HeldOut(grouped_split(np.zeros(100, int)), 0)
    assert "Too few groups" in next(Gate().check_rows(held_out, task_of(2)))


def test_groups_are_set_aside_whole_and_a_huge_one_stays():
    rest, aside = set_aside(task_of(2), grouped_split(np.r_[GROUPS, [10] * 700]), 100)
    assert not set(rest.groups) & set(aside.groups)
    assert (len(rest), len(aside)) == (880, 120)
    with pytest.raises(InputError, match="too few groups"):
        set_aside(task_of(2), grouped_split(np.zeros(100, int)), 10)
