"""The rules by which a new model may replace the one that is served.

Each rule yields its objections as sentences, so that a refusal gives all of its reasons.
"""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from after_tf.data.findings import list_values
from after_tf.data.task import Split, Task, TaskData, headline_split
from after_tf.data.text_hashes import unit_hashes
from after_tf.errors import InputError
from after_tf.evaluation.assessment import CLASS_ROWS, Estimate, lead_metric
from after_tf.evaluation.metrics import LOWER_IS_BETTER, direction, score
from after_tf.evaluation.paired import Comparison, compare
from after_tf.evaluation.predictions import Predictions
from after_tf.evaluation.resampling import Bootstrap
from after_tf.evaluation.scorers import CORRELATIONS

_ROUNDING = 1e-9


@dataclasses.dataclass(frozen=True, kw_only=True)
class Gate:
    """The `gate:` section of a pipeline's configuration.

    Attributes:
        metric: By default the `lead_metric` of the rows or, with a floor, the task's headline one.
        floor: The worst score accepted.
        class_floors: The lowest `class_metric` accepted, by label or for every label.
        margin: How much worse than the served model, and than the best ever, a model may score.
        worst_case: How much worse it may be at the 95% bound of the paired difference.
        min_rows: The fewest held-out rows to judge by.
        accept_labels: Labels that may be added or dropped.
        against_best: Off, the next model pushed counts as the best so far.
    """

    metric: str | None = None
    floor: float | None = None
    class_floors: float | Mapping[str, float] | None = None
    class_metric: Literal["recall", "precision", "f1"] = "recall"
    margin: float = 0.01
    worst_case: float = 0.1
    min_rows: int = 50
    accept_labels: Sequence[str] = ()
    against_best: bool = True

    def __post_init__(self) -> None:
        for name in ("margin", "worst_case"):
            if not 0 <= getattr(self, name) < math.inf:
                raise InputError(f"gate.{name} must be 0 or more, not {getattr(self, name)}.")
        if self.min_rows < 2:
            raise InputError(f"gate.min_rows must be 2 or more, not {self.min_rows}.")
        if not math.isfinite(self.floor or 0):
            raise InputError(f"gate.floor must be a finite number, not {self.floor}.")
        given = self.class_floors or 0
        floors = given.values() if isinstance(given, Mapping) else [given]
        if not all(0 <= floor <= 1 for floor in floors):
            raise InputError("gate.class_floors must be fractions between 0 and 1.")

    def metric_for(self, task: Task) -> str:
        """The metric, once the settings are known to suit the task."""
        metric = self.metric or task.metrics[0]
        if metric not in (known := _metrics_of(task)):
            raise InputError(f"gate.metric must be one of {', '.join(known)}, not {metric}.")
        if metric not in LOWER_IS_BETTER and max(self.floor or 0, self.margin) > 1:
            raise InputError(f"gate.floor and gate.margin are fractions, as {metric} is at most 1.")
        if self.class_floors and not task.label_names:
            raise InputError("gate.class_floors does not apply to regression.")
        if unknown := [name for name in self._floors(task) if name not in task.label_names]:
            raise InputError(
                f"gate.class_floors names {list_values(unknown)}, but the labels are "
                f"{list_values(task.label_names, 30)}."
            )
        return metric

    def suited_to(self, task: Task, entry: Mapping[str, Any]) -> "Gate":
        """With a default metric that the entry's rows can support. A floor keeps its meaning."""
        if self.metric or self.floor is not None:
            return self
        return dataclasses.replace(self, metric=lead_metric(task, entry))

    def check_interface(self, task: Task, served: Task) -> Iterator[str]:
        """Whether the served model's clients could go on as they are."""
        if (task.task_type, task.inputs) != (served.task_type, served.inputs):
            yield (
                f"The task is now {_kind(task)}, and the served model's is {_kind(served)}. Give "
                "another task a serving_dir of its own."
            )
            return
        for verb, ours, theirs in (("adds", task, served), ("lacks", served, task)):
            allowed = {*theirs.label_names, *self.accept_labels}
            if changed := [name for name in ours.label_names if name not in allowed]:
                yield (
                    f"The label set has changed: it {verb} {list_values(changed)}. If that is "
                    "meant, list the labels under gate.accept_labels."
                )

    def check_rows(self, held_out: "HeldOut", task: Task) -> Iterator[str]:
        """Whether there are enough rows to judge by."""
        if len(held_out.split) < self.min_rows:
            yield (
                f"Too few rows to judge by: {held_out.describe()}, where gate.min_rows is "
                f"{self.min_rows}. Label more rows, or give a test_file."
            )
        elif Bootstrap(len(held_out.split), held_out.split.groups).one_group:
            yield (
                f"Too few groups to judge by: the {held_out.describe()} are all of one group. "
                "Label rows of more groups, or give a test_file."
            )
        elif floors := self._floors(task):
            counts = held_out.split.class_counts(task.num_outputs)
            if rare := [n for n in floors if counts[task.label_names.index(n)] < CLASS_ROWS]:
                yield (
                    f"Too few rows to judge gate.class_floors by: the {held_out.name} split has "
                    f"under {CLASS_ROWS} for {list_values(rare)}."
                )

    def check_scores(self, task: Task, entry: Mapping[str, Any], chance: float) -> Iterator[str]:
        """`entry` is the result of `assess`, and `chance` that of `chance_score`."""
        metric = self.metric_for(task)
        found, sign = Estimate.of(entry, metric), direction(metric)
        low, high = found.ends
        constant = "majority baseline" if task.label_names else "baseline of the mean score"
        for name, rival in ((constant, found.baseline), ("score of guessing", chance)):
            if not found.beats(rival):
                yield (
                    f"Its {metric}, {found.value:.3f} ({low:.3f} to {high:.3f}), does not "
                    f"clearly beat the {name}, {rival:.3f}."
                )
                break
        if metric in CORRELATIONS and entry["mae"] >= entry["baseline"]["mae"]:
            yield f"Its mae, {entry['mae']:.3f}, does not beat the {constant}."
        if self.floor is not None and sign * found.value < sign * self.floor - _ROUNDING:
            yield f"Its {metric}, {found.value:.3f}, misses gate.floor, {self.floor:g}."
        for label, floor in self._floors(task).items():
            if (value := entry["per_class"][label][self.class_metric]) < floor - _ROUNDING:
                what = f"{self.class_metric} on {label!r}"
                yield f"Its {what}, {value:.3f}, misses its floor, {floor:g}."

    def contest(
        self,
        candidate: Predictions,
        other: Predictions,
        labels: np.ndarray,
        rival: str,
        groups: np.ndarray | None = None,
    ) -> tuple[Comparison | None, list[str]]:
        """The paired comparison on the labels that both know, and any objections."""
        task, metric = candidate.task, self.metric_for(candidate.task)
        found = compare(candidate, other, labels, metric, groups=groups)
        if set(task.label_names) != set(other.task.label_names):
            overall = compare(candidate, other, labels, metric, groups=groups, shared_only=False)
            shared = self._check(rival, f"{metric} on the labels that both know", found)
            return found, [*shared, *self._check(rival, f"{metric} on all labels", overall)]
        objections = list(self._check(rival, metric, found))
        if metric in CORRELATIONS:  # They overlook scores that are all too high, or too spread.
            ours, theirs = (score(each, labels)["mae"] for each in (candidate, other))
            if ours - theirs > self.worst_case * np.abs(labels - labels.mean()).mean():
                objections.append(
                    f"Its mae, {ours:.3f}, is far above that of {rival}, {theirs:.3f}."
                )
        return found, objections

    def _check(self, rival: str, metric: str, found: Comparison | None) -> Iterator[str]:
        if found is None or found.rows < self.min_rows:
            yield f"Too few held-out rows have a label that {rival} knows to compare the two."
        elif found.gain < -self.margin - _ROUNDING:
            yield (
                f"Its {metric}, {found.first:.3f}, is worse than that of {rival}, "
                f"{found.second:.3f}, by more than gate.margin, {self.margin:g}."
            )
        elif found.interval[0] < -(limit := max(self.worst_case, self.margin)) - _ROUNDING:
            yield (
                f"{found.rows:,} rows cannot rule out that its {metric} is "
                f"{-found.interval[0]:.3f} worse than that of {rival}, and gate.worst_case is "
                f"{limit:g}. Label more rows."
            )

    def _floors(self, task: Task) -> Mapping[str, float]:
        if isinstance(self.class_floors, Mapping):
            return self.class_floors
        return dict.fromkeys(task.label_names, self.class_floors) if self.class_floors else {}


@dataclasses.dataclass(frozen=True, eq=False)
class HeldOut:
    """The rows that models are judged on, and how many of the split were left out."""

    name: str
    split: Split
    trained_on: int

    def describe(self) -> str:
        left_out = f" ({self.trained_on:,} more were trained on by one of the models)"
        return f"{len(self.split):,} {self.name} rows{left_out if self.trained_on else ''}"


def hold_out(data: TaskData, trained: Sequence[np.ndarray]) -> HeldOut:
    """The test split, or else dev, less the texts in train or among the `trained` hashes."""
    name = headline_split(data.splits)
    seen = np.concatenate([unit_hashes(data.task, data.splits["train"]), *trained])
    # An earlier model may have been trained with the other setting.
    tasks = (dataclasses.replace(data.task, normalize_tweets=each) for each in (False, True))
    hashes = [unit_hashes(task, data.splits[name]) for task in tasks]
    unseen = np.flatnonzero(~np.isin(hashes, seen).any(0))
    return HeldOut(name, data.splits[name].take(unseen), len(data.splits[name]) - len(unseen))


def _metrics_of(task: Task) -> list[str]:
    shape = (2, task.num_outputs) if task.label_names else (2,)
    labels = np.zeros(2 if task.task_type.one_class_a_row else shape, int)
    return list(score(Predictions(task, np.zeros(shape)), labels))


def _kind(task: Task) -> str:
    rows = "entities" if task.has_entity else "pairs" if task.is_pair else "single texts"
    return f"{task.task_type} of {rows}"
