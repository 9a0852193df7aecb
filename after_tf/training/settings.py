"""A run's flags and its recipe, resolved into the values that it trains with."""

import dataclasses
import math

from after_tf.config import RunConfig, recipe_for
from after_tf.errors import InputError

_SLANTED_RISE = 0.1


@dataclasses.dataclass(frozen=True)
class Settings:
    """Every value that decides a run's weights, given its data and checkpoint."""

    recipe: str
    domain_weight: float
    auxiliary_ratio: float
    crop_auxiliary: bool
    pair_auxiliary: bool
    separate_domains: bool
    domain_ramp: bool
    layer_decay: float
    slanted_schedule: bool
    gradual_unfreezing: bool
    reinit_layers: int
    average_weights: bool
    lora_rank: int | None
    batch_size: int
    steps: int
    steps_per_epoch: int
    warmup_steps: int
    evaluation_steps: int
    select_by: str
    balance: float
    standardize_scores: bool
    learning_rate: float
    bias_correction: bool
    weight_decay: float
    adam_epsilon: float
    clip_norm: float
    dropout: float
    shared_dropout: bool
    lowercase: bool
    max_length: int
    seed: int
    precision: str


def resolve(
    config: RunConfig, *, rows: int, width: int, longest: int, family: str = "bert"
) -> Settings:
    """Applies the recipe to `rows` labelled rows and a backbone of this width and length limit."""
    recipe = recipe_for(config.recipe, family)
    adversarial = bool(config.auxiliary_sources)
    batch_size = config.batch_size or (
        recipe.batch_size if adversarial else recipe.plain_batch_size
    )
    per_epoch = math.ceil(rows / batch_size)
    if config.epochs:
        steps = min(math.ceil(config.epochs * per_epoch), config.max_steps or 2**31)
    else:
        epochs = min(max(recipe.epochs, math.ceil(recipe.min_steps / per_epoch)), recipe.max_epochs)
        steps = config.max_steps or epochs * per_epoch
    if recipe.evaluations_per_epoch:
        evaluation_steps = max(per_epoch // recipe.evaluations, 1)
    else:
        evaluation_steps = max(math.ceil(steps / recipe.evaluations), min(per_epoch, 50))
    if (config.max_length or 0) > longest:
        raise InputError(
            f"--max_length is at most {longest} for the backbone {config.backbone_name}."
        )
    domain_weight = recipe.domain_weight if config.domain_weight is None else config.domain_weight
    suited_rate = next(rate for widest, rate in recipe.learning_rates if width <= widest)
    if config.lora_rank:
        suited_rate = float(f"{suited_rate * recipe.lora_rate_factor:.6g}")
    if (config.lora_rank or 0) > width:
        raise InputError(f"--lora_rank is at most {width} for the backbone {config.backbone_name}.")
    if config.lora_rank and family == "xlnet":
        raise InputError("--lora_rank does not work with XLNet. Try --accumulation_steps.")
    if config.accumulation_steps > batch_size:
        raise InputError(f"--accumulation_steps cannot be more than the batch size, {batch_size}.")
    crop = recipe.crop_auxiliary if config.crop_auxiliary is None else config.crop_auxiliary
    return Settings(
        recipe=config.recipe,
        domain_weight=float(domain_weight) if adversarial else 0.0,
        auxiliary_ratio=float(config.auxiliary_ratio or recipe.auxiliary_ratio)
        if adversarial
        else 1.0,
        crop_auxiliary=adversarial and crop,
        pair_auxiliary=adversarial and config.pair_auxiliary,
        separate_domains=config.separate_domains and len(config.auxiliary_sources) > 1,
        domain_ramp=adversarial and config.domain_ramp,
        layer_decay=float(config.layer_decay),
        slanted_schedule=config.slanted_schedule,
        gradual_unfreezing=config.gradual_unfreezing,
        reinit_layers=config.reinit_layers,
        average_weights=config.average_weights,
        lora_rank=config.lora_rank,
        batch_size=batch_size,
        steps=steps,
        steps_per_epoch=per_epoch,
        warmup_steps=int(
            steps * (_SLANTED_RISE if config.slanted_schedule else recipe.warmup_fraction)
        ),
        evaluation_steps=evaluation_steps,
        select_by=config.select_by or recipe.select_by,
        balance=float(recipe.balance if config.balance is None else config.balance),
        standardize_scores=recipe.standardize_scores,
        learning_rate=float(config.learning_rate or suited_rate),
        bias_correction=recipe.bias_correction,
        weight_decay=recipe.weight_decay,
        adam_epsilon=recipe.adam_epsilon,
        clip_norm=recipe.clip_norm,
        dropout=float(recipe.dropout if config.dropout is None else config.dropout),
        shared_dropout=recipe.shared_dropout,
        lowercase=recipe.lowercase,
        max_length=config.max_length or min(recipe.max_length, longest),
        seed=config.seed,
        precision=config.precision,
    )
