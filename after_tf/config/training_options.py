"""The options that decide a run's weights, given its data and backbone."""

import dataclasses
from typing import Generic

from after_tf.backbones.pooling import POOLINGS
from after_tf.config.option import (
    COUNT,
    FINITE,
    POSITIVE,
    SHARE,
    Check,
    Unset,
    at_least,
    between,
    one_of,
    option,
    setting,
)
from after_tf.config.recipes import RECIPES, TRAINED_SPLITS

AUXILIARY = Check("--auxiliary text", lambda config: config.auxiliary_sources)
UNLABELLED = Check("--unlabelled text", lambda config: config.unlabelled)
LONGEST_IN_WINDOWS = 8192
_RATE = Check("at least 0 and below 1", lambda rate: 0 <= rate < 1)
_PRECISIONS = ("auto", "float32", "mixed_bfloat16", "mixed_float16")


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainingOptions(Generic[Unset]):
    """Training."""

    recipe: str = option(
        "default",
        "default, or paper for the published hyperparameters. Flags override it.",
        check=one_of(RECIPES),
        phrase="",
    )
    head_start: str | Unset = setting(
        "random",
        "data fits the head to the frozen backbone and the labels' names before training. With "
        "random, the other defaults are those for a head that has everything to learn.",
        check=one_of(("data", "random")),
        phrase="",
    )
    head_scale: float | Unset = setting(
        1.0,
        "The share of a fitted head's sureness that training starts with. A head that is sure of "
        "the training rows leaves the backbone little to learn from them.",
        check=Check("above 0 and at most 1", lambda share: 0 < share <= 1),
        needs=Check("--head_start=data", lambda config: config.fits_head),
        suits=Check("classes", lambda facts: facts.has_classes),
        phrase="",
    )
    train_on: str | Unset = setting(
        "train",
        "The splits of --train_file to learn from: train, train+dev, or all for a final model. "
        "Without dev rows, dev's scores are the starting point's, by cross-validation.",
        check=one_of(TRAINED_SPLITS),
        phrase="trained on: {value}",
    )
    batch_size: int | Unset = setting(
        None, "Labelled rows an update, over all devices; other rows come on top.", check=COUNT
    )
    unlabelled_ratio: float | Unset = setting(
        0.0,
        "Unlabelled rows for each labelled row of a batch.",
        check=Check("above 0 and at most 64", lambda ratio: 0 < ratio <= 64),
        needs=UNLABELLED,
        phrase="",
    )
    learning_rate: float | Unset = setting(None, "The peak learning rate.", check=POSITIVE)
    evaluation_steps: int | Unset = setting(None, "Updates between scorings of dev.", check=COUNT)
    select_by: str | Unset = setting(
        None,
        "The checkpoint kept: that of dev's best metric, of its lowest loss, or the last.",
        check=one_of(("metric", "loss", "last")),
    )
    balance: float | Unset = setting(
        0.0,
        "How far rare classes are weighted up: 0 not at all, 1 to equal shares.",
        check=between(0, 1),
        suits=Check("classes", lambda facts: facts.has_classes),
        phrase="",
    )
    standardize_scores: bool | Unset = setting(
        None,
        "Trains a regression on scores of mean 0 and variance 1.",
        suits=Check("a regression task", lambda facts: not facts.has_classes),
    )
    tune_thresholds: bool | Unset = setting(
        False,
        "Gives each label of a multi-label task the threshold that finds it best, in place of 0.5.",
        suits=Check("a multi-label task", lambda facts: facts.multi_label),
        phrase="",
    )
    keep_start: float | Unset = setting(
        0.0,
        "The final weights are moved this share of the way back to where they started.",
        check=_RATE,
        phrase="{value:g} of the starting weights kept",
    )
    average_weights: bool | Unset = setting(
        False, "Averages the weights over the run's second half.", phrase="weights averaged"
    )
    seed: int = option(
        0,
        "Fixes the heads, the data order, the auxiliary sample and dropout.",
        check=between(0, 2**31 - 1),
        phrase="",
    )
    precision: str = option(
        "auto",
        f"{', '.join(_PRECISIONS)}. auto takes what the hardware does natively.",
        check=one_of(_PRECISIONS),
        phrase="",
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelOptions(Generic[Unset]):
    """The model."""

    pooling: str | Unset = setting(
        "first",
        f"How a text's tokens become one vector: {', '.join(POOLINGS)}.",
        check=one_of(POOLINGS),
        phrase="{value} pooling",
    )
    max_length: int | Unset = setting(
        None,
        f"Tokens kept of a text or pair. Past the backbone's limit a single text is read in "
        f"windows, up to {LONGEST_IN_WINDOWS:,}.",
        check=COUNT,
        at_most="longest_row",
    )
    dropout: float | Unset = setting(
        0.1,
        "The dropout rate of the backbone and the heads.",
        check=_RATE,
    )
    token_dropout: float | Unset = setting(
        0.0, "The share of a text's tokens that training hides at random.", check=_RATE
    )
    shared_dropout: bool | Unset = setting(
        False, "Draws one dropout mask for both heads.", needs=AUXILIARY, phrase=""
    )
    lowercase: bool | Unset = setting(
        False,
        "Lower-cases the input of a cased XLNet.",
        suits=Check("an XLNet backbone", lambda facts: facts.can_lowercase),
        phrase="input lower-cased",
    )
    frozen_layers: int | Unset = setting(
        0,
        "This many bottom layers stay as they are. The embeddings are the first.",
        check=at_least(0),
        at_most="layers",
        phrase="bottom layers frozen: {value}",
    )
    reinit_layers: int | Unset = setting(
        0,
        "Draws this many of the top layers, and the pooler, anew.",
        check=at_least(0),
        at_most="layers",
        phrase="top layers drawn anew: {value}",
    )
    lora_rank: int | None = setting(
        None,
        "Trains LoRA adapters of this rank in place of the whole backbone.",
        check=COUNT,
        at_most="width",
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class AdversaryOptions(Generic[Unset]):
    """The domain adversary.

    In a run without auxiliary text these are neutral, whatever the recipe says.
    """

    domain_weight: float | Unset = setting(
        0.0,
        "Lambda, the adversary's strength. Below 0 is multi-task learning.",
        check=FINITE,
        needs=AUXILIARY,
        phrase="",
    )
    domain_confusion: bool | Unset = setting(
        False,
        "The encoder learns to leave the domain head unsure, not to make it wrong as published.",
        needs=AUXILIARY,
        phrase="",
    )
    auxiliary_ratio: float | Unset = setting(
        1.0, "Auxiliary rows for each labelled row.", check=SHARE, needs=AUXILIARY, phrase=""
    )
    crop_auxiliary: bool | Unset = setting(
        False, "Cuts auxiliary rows to the labelled ones' lengths.", needs=AUXILIARY, phrase=""
    )
    pair_auxiliary: bool | Unset = setting(
        False,
        "For a pair task, cuts each auxiliary text in two, so that it is a pair as well.",
        needs=AUXILIARY,
        suits=Check("a task whose rows are pairs of texts", lambda facts: facts.is_pair),
        phrase="auxiliary text in pairs",
    )
    separate_domains: bool | Unset = setting(
        False,
        "Makes each auxiliary corpus a domain of its own.",
        needs=Check("two or more corpora in --auxiliary", lambda c: len(c.auxiliary_sources) > 1),
        phrase="a domain for each corpus",
    )
    domain_ramp: bool | Unset = setting(
        False,
        "Raises lambda from 0 to its value over the run.",
        needs=AUXILIARY,
        phrase="lambda ramps up",
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class OptimizerOptions(Generic[Unset]):
    """The optimiser."""

    head_learning_rate: float | None = setting(
        None, "The heads' peak rate, if it is not the backbone's.", check=POSITIVE
    )
    warmup_steps: int | Unset = setting(
        None, "The updates over which the rate rises to its peak.", check=at_least(0)
    )
    slanted_schedule: bool | Unset = setting(
        False,
        "The rate starts and ends at 1/32 of its peak, not 0.",
        phrase="slanted triangular schedule",
    )
    layer_decay: float | Unset = setting(
        1.0,
        "Each layer's learning rate is this times that of the one above it.",
        check=SHARE,
        phrase="each layer's rate {value:g} times the one above",
    )
    gradual_unfreezing: bool | Unset = setting(
        False,
        "Layers start to learn one by one, from the top, over the run's first half.",
        phrase="gradual unfreezing",
    )
    weight_decay: float | Unset = setting(
        0.01, "Decoupled weight decay, except on biases and layer norms.", check=at_least(0)
    )
    clip_norm: float | Unset = setting(1.0, "The largest norm of a gradient.", check=POSITIVE)
    adam_epsilon: float | Unset = setting(1e-6, "Added to Adam's divisor.", check=POSITIVE)
    bias_correction: bool | Unset = setting(None, "Adam's correction of its first updates.")
