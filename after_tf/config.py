"""What a user asks of a run, and the recipes that fill in the rest."""

import dataclasses
import math
import os
from collections.abc import Sequence
from typing import Any, Literal, get_args

from after_tf.errors import InputError

PRECISIONS = ("auto", "float32", "mixed_bfloat16", "mixed_float16")
STRATEGIES = ("auto", "mirrored", "multi_worker", "tpu")
SELECTIONS = ("metric", "loss", "last")
TaskType = Literal["classification", "multi_label", "regression"]
TASK_TYPES = get_args(TaskType)
FILE_OPTIONS = (
    "train_file",
    "dev_file",
    "test_file",
    "text_columns",
    "entity_column",
    "label_column",
    "task_type",
    "label_separator",
    "header",
    "encoding",
    "group_column",
    "time_column",
)

PathLike = str | os.PathLike[str]


@dataclasses.dataclass(frozen=True)
class Recipe:
    """Hyperparameters.

    Attributes:
        batch_size: Labelled rows an update. Auxiliary rows come on top.
        plain_batch_size: The same, in a run with no auxiliary text.
        auxiliary_ratio: Auxiliary rows for each labelled one.
        crop_auxiliary: Whether they are cut to the lengths of the labelled rows.
        lora_rate_factor: With LoRA the learning rate is this many times as high.
        min_steps: Small data gets more epochs, up to `max_epochs`, to reach this many updates.
        learning_rates: The peak rate for backbones up to each width.
        evaluations: How often dev is scored: in each epoch, or in the whole run.
        select_by: The checkpoint kept has the lowest dev `loss` or the best headline `metric`.
        balance: A class `n` times smaller than the largest weighs `n ** balance` times as much.
        standardize_scores: Whether regression trains on scores of mean 0 and variance 1.
        shared_dropout: Whether the two heads see the summary through one dropout mask.
        lowercase: Lower-cases the input of a cased XLNet.
    """

    batch_size: int
    plain_batch_size: int
    epochs: int
    min_steps: int
    max_epochs: int
    learning_rates: tuple[tuple[float, float], ...]
    bias_correction: bool
    evaluations: int
    evaluations_per_epoch: bool
    select_by: str
    balance: float
    standardize_scores: bool
    auxiliary_ratio: float = 1.0
    crop_auxiliary: bool = False
    lora_rate_factor: float = 10.0
    domain_weight: float = 0.1
    max_length: int = 128
    dropout: float = 0.1
    shared_dropout: bool = False
    lowercase: bool = False
    weight_decay: float = 0.01
    adam_epsilon: float = 1e-6
    warmup_fraction: float = 0.1
    clip_norm: float = 1.0


RECIPES = {
    "default": Recipe(
        batch_size=16,
        plain_batch_size=16,
        epochs=3,
        min_steps=300,
        max_epochs=30,
        learning_rates=((256, 3e-4), (512, 1e-4), (768, 3e-5), (math.inf, 1e-5)),
        bias_correction=True,
        evaluations=12,
        evaluations_per_epoch=False,
        select_by="metric",
        balance=0.5,
        standardize_scores=True,
        auxiliary_ratio=0.5,
        crop_auxiliary=True,
    ),
    "paper": Recipe(
        batch_size=14,
        plain_batch_size=28,
        epochs=4,
        min_steps=0,
        max_epochs=4,
        learning_rates=((math.inf, 2e-5),),
        bias_correction=False,
        evaluations=5,
        evaluations_per_epoch=True,
        select_by="loss",
        balance=0.0,
        standardize_scores=False,
    ),
}
_FAMILY_RECIPES = {
    ("paper", "xlnet"): dataclasses.replace(
        RECIPES["paper"],
        batch_size=13,
        plain_batch_size=26,
        bias_correction=True,
        shared_dropout=True,
        lowercase=True,
        weight_decay=0.0,
        warmup_fraction=0.0,
    ),
}


def recipe_for(name: str, family: str) -> Recipe:
    return _FAMILY_RECIPES.get((name, family), RECIPES[name])


@dataclasses.dataclass(frozen=True, kw_only=True)
class RunConfig:
    """The flags of `train`, under the same names. None leaves a value to the recipe."""

    task: str | None = None
    train_file: PathLike | None = None
    dev_file: PathLike | None = None
    test_file: PathLike | None = None
    text_columns: str | Sequence[str | int] | None = None
    entity_column: str | int | None = None
    label_column: str | int | None = None
    task_type: str | None = None
    label_separator: str | None = None
    header: bool | None = None
    encoding: str | None = None
    group_column: str | int | None = None
    time_column: str | int | None = None
    data_dir: PathLike | None = None
    normalize_tweets: bool | None = None
    auxiliary: str | Sequence[PathLike] | None = None
    domain_weight: float | None = None
    auxiliary_ratio: float | None = None
    crop_auxiliary: bool | None = None
    pair_auxiliary: bool = False
    separate_domains: bool = False
    domain_ramp: bool = False
    deployment_file: PathLike | None = None
    backbone: PathLike | None = None
    recipe: str = "default"
    batch_size: int | None = None
    epochs: float | None = None
    max_steps: int | None = None
    learning_rate: float | None = None
    max_length: int | None = None
    dropout: float | None = None
    balance: float | None = None
    select_by: str | None = None
    layer_decay: float = 1.0
    slanted_schedule: bool = False
    gradual_unfreezing: bool = False
    reinit_layers: int = 0
    average_weights: bool = False
    lora_rank: int | None = None
    seed: int = 0
    precision: str = "auto"
    strategy: str = "auto"
    accumulation_steps: int = 1
    static_shapes: bool | None = None
    output_dir: PathLike | None = None
    checkpoint_steps: int | None = None

    def __post_init__(self) -> None:
        if bool(self.task) == bool(self.train_file):
            raise InputError(
                "Give either --train_file, with your own labelled text, or a named task such as "
                "--task=demo."
            )
        for name in FILE_OPTIONS if self.task else ():
            if getattr(self, name) is not None:
                raise InputError(f"--{name} goes with --train_file, not with --task.")
        self._require(
            "task_type", self.task_type in (None, *TASK_TYPES), f"one of {', '.join(TASK_TYPES)}"
        )
        self._require(
            "select_by", self.select_by in (None, *SELECTIONS), f"one of {', '.join(SELECTIONS)}"
        )
        self._require("layer_decay", 0 < self.layer_decay <= 1, "above 0 and at most 1")
        self._require("balance", 0 <= (self.balance or 0) <= 1, "between 0 and 1")
        choices = {"recipe": tuple(RECIPES), "precision": PRECISIONS, "strategy": STRATEGIES}
        for name, allowed in choices.items():
            self._require(name, getattr(self, name) in allowed, f"one of {', '.join(allowed)}")
        counts = ("batch_size", "max_steps", "max_length", "lora_rank", "accumulation_steps")
        for name in (*counts, "checkpoint_steps"):
            value = getattr(self, name)
            valid = value is None or (isinstance(value, int) and 0 < value < 2**31)
            self._require(name, valid, "a whole number above 0")
        for name in ("epochs", "learning_rate"):
            value = getattr(self, name)
            self._require(name, value is None or 0 < value < math.inf, "a number above 0")
        self._require("domain_weight", math.isfinite(self.domain_weight or 0), "a finite number")
        for name in ("domain_weight", "pair_auxiliary", "domain_ramp"):
            if getattr(self, name) and self.auxiliary is None and not self.auxiliary_sources:
                raise InputError(f"--{name} does nothing without --auxiliary text. Name some.")
        if self.deployment_file and self.auxiliary is not None:
            raise InputError("--deployment_file takes the place of --auxiliary. Give one of them.")
        if self.separate_domains and len(self.auxiliary_sources) < 2:
            raise InputError("--separate_domains needs two or more corpora in --auxiliary.")
        self._require("reinit_layers", self.reinit_layers >= 0, "0 or more")
        if self.reinit_layers and self.lora_rank:
            raise InputError("--lora_rank would freeze the layers that --reinit_layers draws anew.")
        ratio = 1 if self.auxiliary_ratio is None else self.auxiliary_ratio
        self._require("auxiliary_ratio", 0 < ratio <= 1, "above 0 and at most 1")
        if self.strategy == "tpu" and self.static_shapes is False:
            raise InputError("A TPU needs --static_shapes. Leave that flag out.")
        self._require("dropout", 0 <= (self.dropout or 0) < 1, "at least 0 and below 1")
        self._require("seed", 0 <= self.seed < 2**31, "between 0 and 2147483647")

    def _require(self, name: str, holds: bool, what: str) -> None:
        if not holds:
            raise InputError(f"--{name} must be {what}, not {getattr(self, name)}.")

    @property
    def backbone_name(self) -> str:
        return os.fspath(
            self.backbone or ("minilm" if self.task == "demo" else "bert-base-uncased")
        )

    @property
    def data_folder(self) -> str | None:
        return os.fspath(self.data_dir or os.environ.get("AFTER_TF_DATA_DIR", "")) or None

    @property
    def auxiliary_sources(self) -> tuple[str, ...]:
        """Corpus names and files. Empty for plain fine-tuning."""
        if self.deployment_file:
            return (os.fspath(self.deployment_file),)
        if self.auxiliary is None:
            if self.train_file:  # We do not know its language, or what licences its owner needs.
                return ()
            return ("demo",) if self.task == "demo" else ("news",)
        sources = tuple(as_list(self.auxiliary))
        if "none" in sources and len(sources) > 1:
            raise InputError("--auxiliary=none cannot be combined with a corpus.")
        return () if sources == ("none",) else sources


def as_list(value: Any) -> list[str]:
    """The items of a comma-separated flag, or of the sequence or path given in its place.

    The name of an existing file is one item, commas and all.
    """
    if isinstance(value, str) and not os.path.exists(value):  # noqa: PTH110
        return [item.strip() for item in value.split(",") if item.strip()]
    return (
        [str(value)]
        if isinstance(value, str | os.PathLike | int)
        else [str(item) for item in value]
    )
