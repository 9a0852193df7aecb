"""A candidate against earlier models, on the same rows.

A loss counts against it if it is larger than the gate's margin, and larger than chance explains.
"""

import dataclasses
import math
from collections.abc import Iterator, Mapping

import numpy as np
from scipy import special

from after_tf.evaluation.gate import ROUNDING, Gate
from after_tf.evaluation.metrics import LOWER_IS_BETTER
from after_tf.evaluation.paired import TAIL, Comparison, compare
from after_tf.evaluation.predictions import Predictions
from after_tf.evaluation.scorers import CORRELATIONS

_BEST_TAIL = 0.005
_WORST_CASE = 0.25
_MAE_SLACK = 0.1


@dataclasses.dataclass(frozen=True)
class Luck:
    """What shows that an earlier model scores above its worth on the held-out rows.

    Those change little from night to night, so a model that was lucky on them stays so.

    Attributes:
        lead: Of the served model, its gain over the one that it replaced.
        best_of: Of the best model, how many it was picked from.
    """

    lead: float = 0.0
    best_of: int = 1

    def noise(self, found: Comparison) -> float:
        """The largest loss against that model that chance explains."""
        usual = found.interval[1] - found.gain
        if self.best_of > 1:  # Bonferroni's correction.
            return float(usual * special.ndtri(_BEST_TAIL / self.best_of) / special.ndtri(TAIL))
        # Between equal models, half of a lead is the winner's luck. A long lead is real.
        return usual + min(max(self.lead, 0) / 2, usual)


@dataclasses.dataclass(frozen=True, eq=False)
class Rival:
    name: str
    answers: Predictions
    luck: Luck = dataclasses.field(default_factory=Luck)


@dataclasses.dataclass(frozen=True)
class Standing:
    """`comparisons` are by the rivals' roles, and on the labels that both models know."""

    comparisons: Mapping[str, Comparison]
    objections: list[str]

    @property
    def best(self) -> str:
        """The role of the model that scored best, which may be `candidate`."""
        gains = {"candidate": 0.0} | {role: each.gain for role, each in self.comparisons.items()}
        return min(gains, key=gains.__getitem__)

    @property
    def lead(self) -> float:
        return self.comparisons["served"].gain if "served" in self.comparisons else 0.0


def contest(
    gate: Gate,
    candidate: Predictions,
    rivals: Mapping[str, Rival],
    labels: np.ndarray,
    groups: np.ndarray | None = None,
) -> Standing:
    """`rivals` may have the roles `served` and `best`."""
    metric = gate.metric_for(candidate.task)
    comparisons: dict[str, Comparison] = {}
    objections: list[str] = []
    for role, rival in rivals.items():
        both = candidate, rival.answers, labels
        shared = compare(*both, metric, groups=groups)
        if shared is None or shared.rows < gate.min_rows:
            objections.append(
                f"Too few held-out rows have a label that {rival.name} knows to compare the two."
            )
            continue
        comparisons[role] = shared
        scores: dict[str, Comparison | None] = {metric: shared}
        if set(candidate.task.label_names) != set(rival.answers.task.label_names):
            overall = compare(*both, metric, groups=groups, shared_only=False)
            scores = {
                f"{metric} on the labels that both know": shared,
                f"{metric} on all labels": overall,
            }
        worst_case = _worst_case(gate, metric) if role == "served" else math.inf
        for name, found in scores.items():
            if found:
                objections += _check_loss(name, found, rival, gate.margin, worst_case)
        if metric in CORRELATIONS:  # They overlook scores that are all too high, or too spread.
            errors = compare(*both, "mae", groups=groups)
            slack = (gate.worst_case or _MAE_SLACK) * np.abs(labels - labels.mean()).mean()
            if errors and -errors.gain > max(slack, rival.luck.noise(errors)):
                objections.append(
                    f"Its mae, {errors.first:.3f}, is far above that of {rival.name}, "
                    f"{errors.second:.3f}."
                )
    if (
        "served" in rivals
        and _accepts_any(rivals["served"].answers)
        and not _accepts_any(candidate)
    ):
        why = "Label more rows" if candidate.task.min_precision else "Set train.min_precision"
        objections.append(
            f"It accepts none of the rows, where {rivals['served'].name} accepts "
            f"{rivals['served'].answers.accepted.mean():.3f} of them. {why}."
        )
    return Standing(comparisons, objections)


def _accepts_any(answers: Predictions) -> bool:
    return bool(answers.task.min_precision and answers.accepted.any())


def _worst_case(gate: Gate, metric: str) -> float:
    usual = math.inf if metric in LOWER_IS_BETTER else _WORST_CASE
    return max(usual if gate.worst_case is None else gate.worst_case, gate.margin)


def _check_loss(
    score: str, found: Comparison, rival: Rival, margin: float, worst_case: float
) -> Iterator[str]:
    noise = rival.luck.noise(found)
    if -found.gain > max(margin, noise) + ROUNDING:
        yield (
            f"Its {score}, {found.first:.3f}, is worse than that of {rival.name}, "
            f"{found.second:.3f}, by more than gate.margin, {margin:g}, and than chance explains "
            f"on {found.rows:,} rows, {noise:.3f}."
        )
    elif -found.interval[0] > worst_case + ROUNDING:
        yield (
            f"{found.rows:,} rows cannot rule out that its {score} is {-found.interval[0]:.3f} "
            f"worse than that of {rival.name}, and gate.worst_case allows {worst_case:g}. Label "
            "more rows."
        )
