"""How often the gate lets a model replace the served one, on simulated answers.

    python -m benchmarks.gate    # about two minutes on one core

Models share most of their mistakes, as two trainings on one file do: at 85% accuracy, a tenth of
the rows are right in one model and wrong in the other.
"""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator
from unittest import mock

import numpy as np
from scipy import special

from after_tf.data.task import Task
from after_tf.evaluation.contest import Luck, Rival, contest
from after_tf.evaluation.gate import Gate
from after_tf.evaluation.predictions import Predictions
from after_tf.evaluation.resampling import Bootstrap
from after_tf.tasks import CLASSIFICATION

ACCURACY = 0.85
_CLASSES = ("a", "b", "c", "d", "e")
_SHARED = 0.85  # Of the variance of a row's logits, the share that is the same in every model.
_BY_GROUP = 0.3  # Of a model's own variance, the share that the rows of a group have in common.

# A row is answered rightly if the signal on its class is above its shortfall.
_draws = np.random.default_rng(0).normal(size=(200_000, len(_CLASSES)))
_SHORTFALLS = np.sort(_draws[:, 1:].max(1) - _draws[:, 0])


class Rows:
    """Held-out rows, and models of any true accuracy that answer them."""

    def __init__(self, count: int, seed: int, groups: int | None = None) -> None:
        self._random = np.random.default_rng(seed)
        self.labels = self._random.integers(len(_CLASSES), size=count)
        self.groups = np.arange(count) % groups if groups else None
        self._shared = self._noise()

    def model(self, accuracy: float, classes: int = len(_CLASSES)) -> Predictions:
        own = self._noise()
        if self.groups is not None:
            own = np.sqrt(1 - _BY_GROUP) * own + np.sqrt(_BY_GROUP) * self._noise(self.groups)
        logits = np.sqrt(_SHARED) * self._shared + np.sqrt(1 - _SHARED) * own
        logits[np.arange(len(logits)), self.labels] += _SHORTFALLS[int(accuracy * len(_SHORTFALLS))]
        task = Task("simulated", CLASSIFICATION, ("text",), "label", _CLASSES[:classes], ())
        return Predictions(task, special.softmax(logits[:, :classes], axis=1))

    def _noise(self, groups: np.ndarray | None = None) -> np.ndarray:
        noise = self._random.normal(size=(len(self.labels), len(_CLASSES)))
        if groups is None:
            return noise
        # A group is easier or harder for a model, whatever its rows' labels.
        return np.take_along_axis(
            noise[groups], (np.arange(len(_CLASSES)) - self.labels[:, None]) % len(_CLASSES), 1
        )


@contextlib.contextmanager
def _draws_kept() -> Iterator[None]:
    """The bootstrap's draws follow from the rows' number and groups, and take most of the time."""
    kept: dict[tuple[int, bytes], list[np.ndarray]] = {}
    draw = Bootstrap.weights

    def weights(self: Bootstrap) -> list[np.ndarray]:
        if (key := (self.rows, self._unit.tobytes())) not in kept:
            kept[key] = list(draw(self))
            if len(kept) > 8:
                del kept[next(iter(kept))]
        return kept[key]

    with mock.patch.object(Bootstrap, "weights", weights):
        yield


@dataclasses.dataclass(frozen=True)
class Simulation:
    """`added_class` gives the candidate a class that the served model lacks."""

    rows: int
    metric: str = "macro_f1"
    groups: int | None = None
    added_class: bool = False

    @_draws_kept()
    def pass_rate(self, loss: float, trials: int) -> float:
        """Of single nights, each on other rows."""
        passed = 0
        for seed in range(trials):
            rows = Rows(self.rows, seed, self.groups)
            served = Rival("served", rows.model(ACCURACY, len(_CLASSES) - self.added_class))
            candidate, gate = rows.model(ACCURACY - loss), Gate(metric=self.metric)
            standing = contest(gate, candidate, {"served": served}, rows.labels, rows.groups)
            passed += not standing.objections
        return passed / trials

    @_draws_kept()
    def nights(
        self, accuracies: Iterable[float], seed: int, *, lucky: bool = False, with_best: bool = True
    ) -> list[bool]:
        """Whether each model is pushed, on rows that never change, which is the hardest case.

        With `lucky`, the second night's is the one of 100 equal models that scores best.
        """
        rows, gate = Rows(self.rows, seed, self.groups), Gate(metric=self.metric)
        served, best, lead = (first := rows.model(ACCURACY)), first, 0.0
        pushes: list[bool] = []
        for night, accuracy in enumerate(accuracies, 1):
            tried = (rows.model(accuracy) for _ in range(100 if lucky and night == 2 else 1))
            candidate = max(tried, key=lambda model: (model.decisions == rows.labels).mean())
            rivals = {"served": Rival("served", served, Luck(lead=lead))}
            if with_best and best is not served:
                rivals["best"] = Rival("best", best, Luck(best_of=1 + sum(pushes)))
            standing = contest(gate, candidate, rivals, rows.labels, rows.groups)
            pushes.append(not standing.objections)
            if pushes[-1]:
                best = {"candidate": candidate, "served": served, "best": best}[standing.best]
                served, lead = candidate, standing.lead
        return pushes

    def decline(self, step: float, nights: int, seed: int, *, with_best: bool = True) -> float:
        """The true loss of the last model pushed, when each night's is `step` worse."""
        losses = step * np.arange(1, nights + 1)
        pushes = self.nights(ACCURACY - losses, seed, with_best=with_best)
        return float(losses[pushes].max(initial=0))


def main() -> None:
    cases = {f"{rows:,} rows": Simulation(rows) for rows in (50, 100, 300, 1000)}
    cases["1,000 rows in 20 groups"] = Simulation(1000, groups=20)
    cases["1,000 rows, one class added"] = Simulation(1000, added_class=True)
    print("| held out | equal | 5 points worse | 10 points worse |\n| --- | --- | --- | --- |")
    for name, case in cases.items():
        rates = (case.pass_rate(loss, n) for loss, n in ((0, 300), (0.05, 200), (0.1, 100)))
        print(f"| {name} | {' | '.join(f'{rate:.0%}' for rate in rates)} |", flush=True)

    case, equal = Simulation(300), [ACCURACY]
    year = np.mean([case.nights(equal * 365, seed) for seed in range(4)])
    print(f"\nEqual models on 300 rows, over a year: {year:.0%} pushed")
    lucky = np.array([case.nights(equal * 32, seed, lucky=True)[2:] for seed in range(20)])
    print(
        f"After the luckiest of 100: {lucky.mean():.0%} pushed in a month, and "
        f"{lucky.mean(1).min():.0%} in the worst of 20"
    )
    for rows in (300, 1000):
        lost = [Simulation(rows).decline(0.005, 40, seed) for seed in range(10)]
        print(
            f"Half a point worse each night, on {rows:,} rows: the last push has lost "
            f"{100 * np.mean(lost):.1f} points, and at most {100 * max(lost):.1f} in 10 tries"
        )


if __name__ == "__main__":
    main()
