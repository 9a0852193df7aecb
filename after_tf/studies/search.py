"""KerasTuner over lambda, the learning rate and the corpus, with the control as a rival."""

import dataclasses
import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.config.option import COUNT, FINITE, POSITIVE, Options, option
from after_tf.config.run_config import RunConfig
from after_tf.errors import DivergedError
from after_tf.runtime import import_tensorflow
from after_tf.studies.engine.control import control

PUBLISHED_DOMAIN_WEIGHTS = (0.1, 0.01, 0.001, 0.0001)
_RATE_FACTORS = (1.0, 0.5, 2.0)

Choice = Mapping[str, Any]


@dataclasses.dataclass(frozen=True, kw_only=True)
class SearchSpace(Options):
    """The values to try."""

    domain_weights: Sequence[float] | None = option(
        None, "Lambdas. Default: 0.1, 0.01, 0.001 and 0.0001, or --domain_weight.", check=FINITE
    )
    learning_rates: Sequence[float] | None = option(
        None, "Default: the recipe's, half and twice that, or --learning_rate.", check=POSITIVE
    )
    max_trials: int | None = option(
        None, "Tries this many combinations at random. Default: all.", check=COUNT
    )

    def values(self, config: RunConfig, learning_rate: float) -> dict[str, list[Any]]:
        """For each field of `RunConfig` that is searched."""
        rates = self.learning_rates or [learning_rate * factor for factor in _RATE_FACTORS]
        values = {"learning_rate": rates}
        if self.domain_weights or (config.auxiliary_sources and config.domain_weight is None):
            values["domain_weight"] = self.domain_weights or PUBLISHED_DOMAIN_WEIGHTS
        return {name: list(dict.fromkeys(map(float, each))) for name, each in values.items()}


@dataclasses.dataclass(frozen=True)
class Trial:
    """`config` is what was trained for the `choice`. `score` is None if training diverged."""

    choice: Choice
    config: RunConfig
    score: float | None


def search(
    config: RunConfig,
    checkpoint: Checkpoint,
    values: Mapping[str, list[Any]],
    score: Callable[[RunConfig], float | None],
    max_trials: int | None = None,
) -> list[Trial]:
    """Every trial, best first. With auxiliary text, the control competes at each rate tried.

    A tie goes to the weaker adversary. The same arguments ask for the same trials again, so a
    search resumes if `score` remembers its answers.
    """
    trials: dict[str, Trial] = {}

    def attempt(choice: Choice) -> float | None:
        tried = dataclasses.replace(config, **choice)
        if tried.auxiliary_sources and tried.domain_weight == 0:
            tried = control(tried, checkpoint)
        if repr(tried) not in trials:
            trials[repr(tried)] = Trial(choice, tried, score(tried))
        return trials[repr(tried)].score

    _explore(values, attempt, max_trials, config.seed)
    if config.auxiliary_sources:
        for rate in [trial.config.learning_rate for trial in trials.values()]:
            attempt({"learning_rate": rate, "domain_weight": 0.0})
    if all(trial.score is None for trial in trials.values()):
        raise DivergedError("Training diverged in every trial. Try lower learning rates.")
    return sorted(trials.values(), key=_rank)


def _rank(trial: Trial) -> tuple[float, float]:
    return math.inf if trial.score is None else -trial.score, abs(trial.config.domain_weight or 0)


def _explore(
    values: Mapping[str, list[Any]],
    score: Callable[[Choice], float | None],
    max_trials: int | None,
    seed: int,
) -> None:
    """KerasTuner's own files are not kept, as a crash can leave them half written."""
    import_tensorflow()
    import keras_tuner

    space = keras_tuner.HyperParameters()
    for name, each in values.items():
        space.Choice(name, each)

    whole_grid = (max_trials or math.inf) >= math.prod(map(len, values.values()))
    base: Any = keras_tuner.GridSearch if whole_grid else keras_tuner.RandomSearch

    class Tuner(base):
        def run_trial(self, trial: Any, **_: Any) -> float:
            try:
                found = score({name: trial.hyperparameters[name] for name in values})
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
