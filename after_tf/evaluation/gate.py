"""The rules by which a new model may replace the one that is served.

Each rule yields its objections as sentences, so that a refusal gives all of its reasons. Those
that compare two models' answers are in `contest`.
"""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from after_tf.data.findings import list_values
from after_tf.data.task import Task
from after_tf.errors import InputError
from after_tf.evaluation.assessment import CLASS_ROWS, Estimate, lead_metric
from after_tf.evaluation.held_out import HeldOut
from after_tf.evaluation.metrics import LOWER_IS_BETTER, direction, score
from after_tf.evaluation.predictions import Predictions
from after_tf.evaluation.resampling import Bootstrap
from after_tf.evaluation.scorers import CORRELATIONS

ROUNDING = 1e-9


@dataclasses.dataclass(frozen=True, kw_only=True)
class Gate:
    """The `gate:` section of a pipeline's configuration.

    Attributes:
        metric: By default the `lead_metric` of the rows or, with a floor, the task's headline one.
        floor: The worst score accepted.
        class_floors: The lowest `class_metric` accepted, by label or for every label.
        accepted_share, accepted_precision: For a model that hands some rows over, the least share
            of the rows that it accepts, and of those that is right.
        margin: How much worse than the served model, and than the best ever, a model may score
            even where chance does not explain it.
        worst_case: How much worse than the served model it may be at the 95% bound of the paired
            difference. By default 0.25 or, for `loss` and `mae`, any amount.
        min_rows: The fewest held-out rows to judge by.
        accept_labels: Labels that may be added or dropped.
        against_best: Off, the next model pushed counts as the best so far.
    """

    metric: str | None = None
    floor: float | None = None
    class_floors: float | Mapping[str, float] | None = None
    class_metric: Literal["recall", "precision", "f1"] = "recall"
    accepted_share: float | None = None
    accepted_precision: float | None = None
    margin: float = 0.01
    worst_case: float | None = None
    min_rows: int = 50
    accept_labels: Sequence[str] = ()
    against_best: bool = True

    def __post_init__(self) -> None:
        for name in ("margin", "worst_case"):
            if not 0 <= (getattr(self, name) or 0) < math.inf:
                raise InputError(f"gate.{name} must be 0 or more, not {getattr(self, name)}.")
        if self.min_rows < 2:
            raise InputError(f"gate.min_rows must be 2 or more, not {self.min_rows}.")
        if not math.isfinite(self.floor or 0):
            raise InputError(f"gate.floor must be a finite number, not {self.floor}.")
        given = self.class_floors or 0
        floors = given.values() if isinstance(given, Mapping) else [given]
        if not all(0 <= floor <= 1 for floor in floors):
            raise InputError("gate.class_floors must be fractions between 0 and 1.")
        for name in ("accepted_share", "accepted_precision"):
            if not 0 <= (getattr(self, name) or 0) <= 1:
                raise InputError(f"gate.{name} must be a fraction between 0 and 1.")

    @property
    def holds_accepted(self) -> bool:
        return bool(self.accepted_share or self.accepted_precision)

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

    def check_rows(self, held_out: HeldOut, task: Task) -> Iterator[str]:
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
        counts = held_out.split.class_counts(len(task.label_names))
        floors, labels = self._floors(task), zip(task.label_names, counts, strict=True)
        if rare := [name for name, count in labels if name in floors and count < CLASS_ROWS]:
            yield (
                f"Too few rows to judge gate.class_floors by: the test split has under "
                f"{CLASS_ROWS} for {list_values(rare)}."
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
        if self.floor is not None and sign * found.value < sign * self.floor - ROUNDING:
            yield f"Its {metric}, {found.value:.3f}, misses gate.floor, {self.floor:g}."
        for label, floor in self._floors(task).items():
            if (value := entry["per_class"][label][self.class_metric]) < floor - ROUNDING:
                what = f"{self.class_metric} on {label!r}"
                yield f"Its {what}, {value:.3f}, misses its floor, {floor:g}."
        if task.min_precision:
            yield from self._check_accepted(task.min_precision, entry["accepted"])
        elif self.holds_accepted:
            yield "It was trained without min_precision, so it accepts no rows to judge by."

    def _check_accepted(self, promised: float, accepted: Mapping[str, Any]) -> Iterator[str]:
        share, precision = accepted["share"], accepted["precision"]
        if share < (self.accepted_share or 0) - ROUNDING:
            yield (
                f"It accepts {share:.3f} of the rows, and misses gate.accepted_share, "
                f"{self.accepted_share:g}."
            )
        if precision is None:
            if self.accepted_precision:
                yield "It accepts no rows, so there are none to judge gate.accepted_precision by."
            return
        right = f"Of the {accepted['rows']:,} rows that it accepts, {precision:.3f} are right"
        if self.accepted_precision is None:
            if accepted["intervals"]["precision"][1] < promised:
                yield f"{right}, which is clearly short of its min_precision, {promised:g}."
        elif precision < self.accepted_precision - ROUNDING:
            yield f"{right}, which misses gate.accepted_precision, {self.accepted_precision:g}."

    def _floors(self, task: Task) -> Mapping[str, float]:
        if isinstance(self.class_floors, Mapping):
            return self.class_floors
        return dict.fromkeys(task.label_names, self.class_floors) if self.class_floors else {}


def _metrics_of(task: Task) -> list[str]:
    shape = (2, task.num_outputs) if task.label_names else (2,)
    labels = np.zeros(2 if task.task_type.one_class_a_row else shape, int)
    return list(score(Predictions(task, np.zeros(shape)), labels))


def _kind(task: Task) -> str:
    rows = "entities" if task.has_entity else "pairs" if task.is_pair else "single texts"
    return f"{task.task_type} of {rows}"
