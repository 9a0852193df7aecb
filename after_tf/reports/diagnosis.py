"""The signs of a poor model, each with what to try. None is raised on what may be chance."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from after_tf.data.task import Task, headline_split
from after_tf.evaluation.assessment import Estimate
from after_tf.evaluation.metrics import direction
from after_tf.evaluation.paired import compare
from after_tf.reports.scored_split import ScoredSplit
from after_tf.reports.wording import leading, listed, metric_name, number

History = Sequence[Mapping[str, float]]

_CHANCE = 0.05
_FEWEST_ROWS = 20  # A bootstrap of fewer is too sure of itself.
_FLAT = 0.05  # Of the labels' deviation.
# Shares of the loss of a constant answer.
_NOTHING_LEARNT, _MUCH_TO_LEARN, _REAL_FALL = 0.9, 2 / 3, 0.02
_LONGER = "Train for longer, with about three times the --epochs"


@dataclasses.dataclass(frozen=True)
class Symptom:
    """An item of `warnings` in metrics.json. `name` is for programs, and the rest is sentences."""

    name: str
    message: str
    advice: str


def diagnose(
    metrics: Mapping[str, Any],
    scored: Mapping[str, ScoredSplit],
    history: History,
    constant_loss: float,
) -> list[Symptom]:
    """From the split that the model is judged on, and the course of its training.

    Args:
        constant_loss: The training loss of a model that reads no text.
    """
    name = headline_split(scored)
    split = _Judged(name, metrics[name], scored[name])
    found = [
        split.one_answer() or split.never_predicted(),
        split.lost_to_baseline(),
        split.lost_to_tfidf(),
        _still_rising(history, metrics["dev"], scored[name].predictions.task)
        or _unfitted(history, constant_loss),
    ]
    return [symptom for symptom in found if symptom]


class _Judged:
    def __init__(self, name: str, entry: Mapping[str, Any], scored: ScoredSplit) -> None:
        self._entry, self._scored, task = entry, scored, scored.predictions.task
        self._score = Estimate.of(entry, leading(entry, task.metrics))
        self._task, self._subject = task, f"On {name}, the model"
        if entry["cross_validated"]:
            self._subject = "In cross-validation, the frozen starting point"

    def one_answer(self) -> Symptom | None:
        answers, labels = self._scored.predictions.decisions, self._scored.split.labels
        if self._task.task_type.has_classes:
            same = (answers == answers[0]).all()
            others = (labels != answers[0]).reshape(len(labels), -1).any(axis=1).sum()
            constant = same and others >= _telling_rows(2)
            names = self._task.task_type.names_of(answers[0], self._task.label_names)
            answer = listed(names) or "no label"
        else:
            constant = len(labels) >= _FEWEST_ROWS and answers.std() < _FLAT * labels.std()
            answer = f"about {number(float(answers.mean()))}"
        if not constant:
            return None
        return Symptom(
            "one_answer",
            f"{self._subject} gives every row the same answer: {answer}.",
            "Check that --text_columns names the text and that --backbone knows its language. "
            "Then try a lower --learning_rate.",
        )

    def never_predicted(self) -> Symptom | None:
        classes = self._entry.get("per_class", {})
        missed = [
            name
            for name in sorted(classes, key=lambda name: -classes[name]["support"])
            if not classes[name]["predicted"]
            and classes[name]["support"] >= _telling_rows(len(classes))
        ]
        if not missed:
            return None
        return Symptom(
            "never_predicted",
            f"{self._subject} never predicts {listed(missed)}.",
            "Label more such rows, merge labels that mean the same, or try --balance=1 if they "
            "are rare.",
        )

    def lost_to_baseline(self) -> Symptom | None:
        score = self._score
        worse = all(direction(score.metric) * (end - score.baseline) < 0 for end in score.ends)
        if not worse or self._entry["rows"] < _FEWEST_ROWS:
            return None
        return Symptom(
            "lost_to_baseline",
            self._lost("always giving the same answer", score.baseline),
            "Check the labels of the report's most confident mistakes, and label more rows.",
        )

    def lost_to_tfidf(self) -> Symptom | None:
        ours, theirs, split = self._scored.predictions, self._scored.tfidf, self._scored.split
        if theirs is None or len(split) < _FEWEST_ROWS:
            return None
        differ = (ours.decisions != theirs.decisions).reshape(len(split), -1).any(axis=1)
        rival = self._entry["tfidf"][self._score.metric]
        behind = direction(self._score.metric) * (self._score.value - rival) < 0
        if not behind or differ.sum() < _telling_rows(2):
            return None
        found = compare(ours, theirs, split.labels, self._score.metric, groups=split.groups)
        if found is None or found.interval[1] >= 0:
            return None
        return Symptom(
            "lost_to_tfidf",
            self._lost("TF-IDF, a linear model of word counts", rival),
            "Try more --epochs, a --backbone that knows the texts' language and subject, or a "
            "larger --max_length if texts were cut.",
        )

    def _lost(self, rival: str, value: float) -> str:
        metric = metric_name(self._score.metric, self._task.task_type)
        scores = f"{metric} {number(self._score.value)} against {number(value)}"
        return f"{self._subject} lost to {rival}: {scores}."


def _telling_rows(classes: int) -> int:
    """So many that a model which finds half of each class would seldom miss all of any one."""
    return math.ceil(math.log2(classes / _CHANCE))


def _still_rising(history: History, dev: Mapping[str, Any], task: Task) -> Symptom | None:
    """The last quarter of training gained more on dev than dev's own noise."""
    metric = leading(dev, task.metrics)
    low, high = Estimate.of(dev, metric).ends
    *earlier, last = _quarters(history, f"dev_{metric}")
    if not (len(earlier[-1]) and len(last)) or dev["rows"] < _FEWEST_ROWS:
        return None
    best = max(np.concatenate(earlier), key=lambda value: direction(metric) * value)
    if direction(metric) * (last[-1] - best) <= (high - low) / 2:
        return None
    return Symptom(
        "not_converged",
        f"Training has not converged: dev {metric_name(metric, task.task_type)} went from "
        f"{number(best)} to {number(last[-1])} in its last quarter.",
        f"{_LONGER}.",
    )


def _unfitted(history: History, constant_loss: float) -> Symptom | None:
    """The training loss is still high: it never fell, or it is falling yet."""
    *_, third, last = _quarters(history, "task_loss")
    if min(len(third), len(last)) < 2 or not constant_loss:
        return None
    error = math.sqrt(third.var(ddof=1) / len(third) + last.var(ddof=1) / len(last))
    ended = f"{number(last.mean())}, where a model that reads no text has {number(constant_loss)}"
    if last.mean() - error > _NOTHING_LEARNT * constant_loss:
        return Symptom(
            "not_converged",
            f"Training has not converged: its loss ended at {ended}.",
            f"{_LONGER}, or try another --learning_rate. If the loss stays there, the texts may "
            "not tell the labels apart.",
        )
    falling = third.mean() - last.mean() > max(2 * error, _REAL_FALL * constant_loss)
    dev = np.concatenate(_quarters(history, "dev_loss"))
    overfitting = len(dev) and dev[-1] > dev.min()
    if not falling or overfitting or last.mean() < _MUCH_TO_LEARN * constant_loss:
        return None
    message = f"Training has not converged: its loss was still falling at {ended}."
    return Symptom("not_converged", message, f"{_LONGER}.")


def _quarters(history: History, key: str) -> list[np.ndarray]:
    """The figures that each quarter of the updates recorded under `key`."""
    points = np.array([(r["step"], r[key]) for r in history if key in r]).reshape(-1, 2)
    steps, values = points.T
    return [values[np.ceil(4 * steps / steps.max(initial=1)) == part] for part in range(1, 5)]
