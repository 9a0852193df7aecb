"""A run's options and its recipe, resolved into the values that it trains with."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, Never

from after_tf.config.option import options_of
from after_tf.config.recipes import TRAINED_SPLITS, Rule, for_student, recipe_for
from after_tf.config.run_config import RUN_OPTIONS, RunConfig
from after_tf.config.training_options import (
    AdversaryOptions,
    ModelOptions,
    OptimizerOptions,
    TrainingOptions,
)
from after_tf.errors import InputError


@dataclasses.dataclass(frozen=True, kw_only=True)
class Facts:
    """What recipes and options go by, of a run's training rows and its backbone.

    Attributes:
        rows, dev_rows, test_rows: Those of the splits. Test rows that a user gave do not count.
        dev_is_ours: Whether dev was split off the training file, and not given.
        long_row: About how many tokens all but a twentieth of the rows fit in.
        longest: The most tokens that the backbone can read at once.
        longest_row: The same, in windows where those suit the rows.
    """

    rows: int
    dev_rows: int = 0
    test_rows: int = 0
    unlabelled_rows: int = 0
    dev_is_ours: bool = False
    outputs: int = 2
    has_classes: bool = True
    multi_label: bool = False
    is_pair: bool = False
    single_texts: bool = True
    long_row: int = 0
    trained_pooling: str | None = None
    family: str = "bert"
    layers: int = 12
    width: int = 768
    longest: int = 512
    longest_row: int = 512
    supports_lora: bool = True
    can_lowercase: bool = False


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings(
    TrainingOptions[Never], ModelOptions[Never], AdversaryOptions[Never], OptimizerOptions[Never]
):
    """Every value that decides a run's weights, given its data and backbone."""

    steps: int
    steps_per_epoch: int


NEUTRAL = {name: each.default for name, each in options_of(Settings).items()}
NEUTRAL_ENTRIES = NEUTRAL | {"has_entity": False, "normalize_tweets": False}
"""What a config.json means by lacking an entry, of its settings or of its task."""


def resolve(config: RunConfig, facts: Facts) -> Settings:
    """Refuses an option that does not suit these facts."""
    for name, each in options_of(type(config)).items():
        value = getattr(config, name)
        each.require(each.suits, value, facts)
        if each.at_most and (value or 0) > (most := getattr(facts, each.at_most)):
            raise InputError(
                f"--{name} is at most {most} for this task and the backbone {config.backbone_name}."
            )
    run = _Run(config, facts)
    if run.lora_rank and not facts.supports_lora:
        raise InputError(
            f"--lora_rank does not work with {facts.family} backbones. Try --accumulation_steps."
        )
    if (config.accumulation_steps or 1) > run.batch_size:
        raise InputError(
            f"--accumulation_steps cannot be more than the batch size, {run.batch_size}."
        )
    if run.warmup_steps >= run.steps:
        raise InputError(f"--warmup_steps must be below the run's {run.steps} updates.")
    return Settings(**{f.name: getattr(run, f.name) for f in dataclasses.fields(Settings)})


def splits_to_learn(config: RunConfig, facts: Facts) -> str:
    """The value of `train_on`, which follows from the data whatever the backbone."""
    return str(_Run(config, facts).train_on)


def variations(stored: Mapping[str, Any]) -> list[str]:
    """In words, what is not neutral among the entries of a config.json."""
    phrases = []
    for name, neutral in NEUTRAL_ENTRIES.items():
        each, value = RUN_OPTIONS.get(name), stored.get(name, neutral)
        if each and each.phrase and neutral is not None and value != neutral:
            phrases.append(each.phrase.format(name=name.replace("_", " "), value=value))
    return phrases


class _Run:
    """Has each fact and option as an attribute: as given, or by the recipe, or else neutral."""

    def __init__(self, config: RunConfig, facts: Facts) -> None:
        self._config, self._recipe = (
            config,
            recipe_for(config.recipe, facts.family, config.head_start),
        )
        if not config.auxiliary_sources:
            self._recipe |= {name: NEUTRAL[name] for name in options_of(AdversaryOptions)}
        if config.teacher and facts.unlabelled_rows:
            self._recipe = for_student(self._recipe)
        vars(self).update(vars(facts), given=config, auxiliary_sources=config.auxiliary_sources)

    def __getattr__(self, name: str) -> Any:
        each, value = RUN_OPTIONS[name], getattr(self._config, name)
        if value is None:
            value = self._recipe.get(name, each.default)
        if isinstance(value, Rule):
            value = value.apply(self)
        return float(value) if each.kind is float and value is not None else value

    @property
    def trained_rows(self) -> int:
        added = sum(getattr(self, f"{name}_rows") for name in TRAINED_SPLITS[self.train_on])
        return self.rows + added

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.trained_rows / self.batch_size)

    @property
    def steps(self) -> int:
        if self.max_steps and not self._config.epochs:
            return self.max_steps
        return min(math.ceil(self.epochs * self.steps_per_epoch), self.max_steps or 2**31)
