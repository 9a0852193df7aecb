"""KerasTuner over lambda, the learning rate and any other field of a run's configuration."""

import dataclasses
import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from after_tf.config.run_config import RunConfig
from after_tf.errors import DivergedError, InputError
from after_tf.runtime import import_tensorflow

PUBLISHED_DOMAIN_WEIGHTS = (0.1, 0.01, 0.001, 0.0001)
_RATE_FACTORS = (1.0, 0.5, 2.0)

Choice = Mapping[str, Any]


@dataclasses.dataclass(frozen=True, kw_only=True)
class SearchSpace:
    """The values to try.

    Attributes:
        domain_weights: By default the published grid, if the run has auxiliary text and sets none.
        learning_rates: By default the run's own rate, half of it and twice it.
        max_trials: Tries this many at random, in place of every combination.
    """

    domain_weights: Sequence[float] | None = None
    learning_rates: Sequence[float] | None = None
    max_trials: int | None = None

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, self.domain_weights or ())):
            raise InputError("The domain_weights to try must be finite numbers.")
        if not all(0 < rate < math.inf for rate in self.learning_rates or ()):
            raise InputError("The learning_rates to try must be numbers above 0.")
        if self.max_trials is not None and self.max_trials < 1:
            raise InputError("max_trials must be 1 or more.")

    def values(self, config: RunConfig, learning_rate: float) -> dict[str, list[Any]]:
        """For each field of `RunConfig` that is searched."""
        rates = self.learning_rates or [learning_rate * factor for factor in _RATE_FACTORS]
        values = {"learning_rate": rates}
        if self.domain_weights or (config.auxiliary_sources and config.domain_weight is None):
            values["domain_weight"] = self.domain_weights or PUBLISHED_DOMAIN_WEIGHTS
        return {name: list(dict.fromkeys(map(float, each))) for name, each in values.items()}


@dataclasses.dataclass(frozen=True)
class Trial:
    """`score` is None if training diverged."""

    choice: Choice
    score: float | None


def search(
    values: Mapping[str, list[Any]],
    score: Callable[[Choice], float | None],
    *,
    max_trials: int | None,
    seed: int,
) -> list[Trial]:
    """Every trial, best first.

    The same arguments ask for the same trials again, so a search resumes if `score` remembers its
    answers. KerasTuner's own files would not do for that: a crash can leave them half written.
    """
    import_tensorflow()
    import keras_tuner

    space, trials = keras_tuner.HyperParameters(), []
    for name, each in values.items():
        space.Choice(name, each)

    whole_grid = (max_trials or math.inf) >= math.prod(map(len, values.values()))
    base: Any = keras_tuner.GridSearch if whole_grid else keras_tuner.RandomSearch

    class Tuner(base):
        def run_trial(self, trial: Any, **_: Any) -> float:
            choice = {name: trial.hyperparameters[name] for name in values}
            try:
                trials.append(Trial(choice, found := score(choice)))
            except Exception as error:  # KerasTuner would print any other kind, and carry on.
                raise keras_tuner.errors.FatalError from error
            return -math.inf if found is None else found

    with tempfile.TemporaryDirectory() as scratch:
        tuner = Tuner(
            objective=keras_tuner.Objective("score", "max"),
            hyperparameters=space,
            max_trials=max_trials,
            seed=seed + 1,  # It takes 0 for no seed.
            directory=scratch,
        )
        try:
            tuner.search(verbose=0)
        except keras_tuner.errors.FatalError as error:
            raise (error.__cause__ or error) from None
    if all(trial.score is None for trial in trials):
        raise DivergedError("Training diverged in every trial. Try lower learning rates.")
    return sorted(trials, key=lambda trial: math.inf if trial.score is None else -trial.score)
