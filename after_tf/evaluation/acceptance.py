"""The confidence from which answers are accepted, so that a promised share of them is right.

Each threshold is put to an exact binomial test on held-out rows, and the lowest that passes is
taken. Trying many would let one pass by luck, so each test is made so strict that a model which is
just short of the promise at every threshold passes any of them one time in ten.
"""

import dataclasses
import functools
import math
from typing import Any

import numpy as np
from scipy import special

from after_tf.data.task import Task
from after_tf.evaluation.intervals import wilson
from after_tf.evaluation.predictions import Predictions

_RISK = 0.1
_THRESHOLDS_TRIED = 100
_SIMULATED_SPLITS = 5000
_PRIOR_ROWS = 50  # In a forecast, the model's own confidence counts as much as so many rows.
_Z_TO_PASS, _Z_TO_SPARE = 2.0, 0.84  # The tests' usual strictness; passing four times in five.


@dataclasses.dataclass(frozen=True, eq=False)
class Outcomes:
    """How sure a model was of each held-out row, and whether it was right.

    Attributes:
        design_effect: How many rows tell as much as one independent row would.
    """

    confidence: np.ndarray
    right: np.ndarray
    design_effect: float = 1.0

    @classmethod
    def of(
        cls, predictions: Predictions, labels: np.ndarray, groups: np.ndarray | None = None
    ) -> "Outcomes":
        right = predictions.right(labels)
        effect = 1.0 if groups is None else _design_effect(right, groups)
        return cls(predictions.confidence, right, effect)

    def curve(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Thresholds from the highest down, the rows that each accepts, and the right ones."""
        order = np.argsort(-self.confidence)
        ranked = self.confidence[order]
        places = np.linspace(0, len(order) - 1, _THRESHOLDS_TRIED).round().astype(int)
        rows = np.unique(np.searchsorted(-ranked, -ranked[places], side="right"))
        return ranked[rows - 1], rows, self.right[order].cumsum()[rows - 1]

    def accepted(self, task: Task) -> dict[str, Any]:
        """For a split's entry: how many rows the task accepts, and how many of those are right."""
        right = self.right[task.accepts(self.confidence)]
        counts = np.array([[len(right), right.sum()], [len(self.right), len(right)]])
        share, precision = wilson(*(counts / self.design_effect)).T.tolist()
        return {
            "rows": len(right),
            "share": len(right) / len(self.right),
            "precision": float(right.mean()) if len(right) else None,
            "intervals": {"share": share, "precision": precision},
        }


@dataclasses.dataclass(frozen=True)
class Acceptance:
    """What some held-out rows support.

    Attributes:
        min_confidence: None if no threshold passed.
        rows_needed: Then, about how many rows would let one pass. None if no number would.
    """

    min_precision: float
    rows: int
    min_confidence: float | None
    rows_needed: int | None = None

    def applied_to(self, task: Task) -> Task:
        return dataclasses.replace(
            task, min_precision=self.min_precision, min_confidence=self.min_confidence
        )


def fit_acceptance(outcomes: Outcomes, min_precision: float) -> Acceptance:
    thresholds, rows, right = outcomes.curve()
    trials, errors = rows / outcomes.design_effect, (rows - right) / outcomes.design_effect
    # Drawn for whole rows: the strictness hardly depends on their number.
    level = _level(tuple(np.ceil(trials).astype(int).tolist()), min_precision)
    passed = thresholds[_chance_of_so_few(errors, trials, min_precision) < level]
    if len(passed):
        return Acceptance(min_precision, len(outcomes.right), float(str(passed[-1])))
    return Acceptance(min_precision, len(outcomes.right), None, _needed(outcomes, min_precision))


def acceptance_entries(found: Acceptance | None, *, on_dev: bool) -> dict[str, Any]:
    """For config.json: those of the run's `Task`, and how they came about."""
    return {
        "min_precision": found and found.min_precision,
        "min_confidence": found and found.min_confidence,
        "acceptance": found and {**vars(found), "on_dev": on_dev},
    }


def _chance_of_so_few(errors: np.ndarray, trials: np.ndarray, precision: float) -> np.ndarray:
    """The binomial distribution function, for counts that need not be whole."""
    right = np.maximum(trials - errors, 1e-9)  # Older releases of SciPy give NaN for 0.
    return special.betainc(right, errors + 1, precision)


@functools.lru_cache(16)
def _level(trials: tuple[int, ...], precision: float) -> float:
    """The p-value that the luckiest of these nested samples is below with a chance of `_RISK`."""
    shape = (_SIMULATED_SPLITS, len(trials))
    added = np.random.default_rng(0).binomial(np.diff(trials, prepend=0), 1 - precision, shape)
    luckiest = np.ones(_SIMULATED_SPLITS)
    for errors, count in zip(added.cumsum(1).T, trials, strict=True):
        chances = _chance_of_so_few(np.arange(errors.max() + 1), np.array(count), precision)
        luckiest = np.minimum(luckiest, chances[errors])
    return min(float(np.quantile(luckiest, _RISK, method="lower")), _RISK)


def _needed(outcomes: Outcomes, precision: float) -> int | None:
    """By the normal approximation, for the threshold that would need the fewest."""
    _, rows, right = outcomes.curve()
    stated = np.sort(outcomes.confidence)[::-1].cumsum(dtype=np.float64)[rows - 1] / rows
    hoped = ((right + _PRIOR_ROWS * stated) / (rows + _PRIOR_ROWS)).clip(0, 1)
    rows, hoped = rows[hoped > precision], hoped[hoped > precision]
    if not len(rows):
        return None
    spread = _Z_TO_PASS * np.sqrt(precision * (1 - precision))
    accepted = ((spread + _Z_TO_SPARE * np.sqrt(hoped * (1 - hoped))) / (hoped - precision)) ** 2
    times = max((accepted / rows).min() * outcomes.design_effect, 1.5)
    return int(float(f"{math.ceil(times * len(outcomes.right)):.2g}"))


def _design_effect(right: np.ndarray, groups: np.ndarray) -> float:
    """Kish's. One error that befalls a whole group is added, for when few errors were seen."""
    members = np.unique(groups, return_inverse=True)[1]
    residuals, sizes = right - right.mean(), np.bincount(members)
    together = np.square(np.bincount(members, residuals)).sum() + sizes @ sizes / len(right)
    return max(float(together / (residuals @ residuals + 1)), 1.0)
