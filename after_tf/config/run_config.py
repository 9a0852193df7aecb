"""What a user asks of a run."""

import dataclasses
import os
from typing import TYPE_CHECKING, Any, Self

from after_tf.config.data_options import DataOptions, FileOptions
from after_tf.config.option import (
    COUNT,
    POSITIVE,
    Check,
    Options,
    PathLike,
    one_of,
    option,
    options_of,
    setting,
)
from after_tf.config.recipes import RECIPES
from after_tf.config.training_options import (
    AUXILIARY,
    UNLABELLED,
    AdversaryOptions,
    ModelOptions,
    OptimizerOptions,
    TrainingOptions,
)
from after_tf.errors import InputError

if TYPE_CHECKING:
    from after_tf.config.settings import Settings

_TOKENS_A_PART = 256
_STRATEGIES = ("auto", "mirrored", "multi_worker", "tpu")


@dataclasses.dataclass(frozen=True, kw_only=True)
class LengthOptions:
    """The length of training."""

    epochs: float | None = setting(None, "Passes over the labelled rows.", check=POSITIVE)
    max_steps: int | None = option(
        None, "The number of updates. With --epochs, whichever ends first.", check=COUNT
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class ThresholdOptions(Options):
    """Handing over."""

    min_precision: float | None = option(
        None,
        "Accepts only answers sure enough that this share of them is right, such as 0.95. Dev's "
        "rows are held out to set the threshold.",
        check=Check("a share below 1, such as 0.95", lambda share: 0 <= share < 1),
        suits=Check("labels that are right or wrong", lambda facts: facts.has_classes),
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class HardwareOptions:
    """Devices and memory.

    They say how the work is laid out, not what it is, so a run may resume with others.
    """

    strategy: str = option(
        "auto",
        f"{', '.join(_STRATEGIES)}. auto uses every GPU, or a TPU, which needs the tpu extra.",
        check=one_of(_STRATEGIES),
    )
    accumulation_steps: int | None = option(
        None,
        "Takes each batch in this many parts, to save memory. Default: one for each "
        f"{_TOKENS_A_PART} tokens of --max_length.",
        check=COUNT,
    )
    static_shapes: bool | None = option(
        None, "Compiles the whole step with XLA. Default: on GPUs and TPUs, and not on CPUs."
    )
    checkpoint_steps: int | None = option(
        None, "Updates between checkpoints. Default: one every two minutes.", check=COUNT
    )

    def batch_parts(self, settings: "Settings") -> int:
        for_length = max(settings.max_length // _TOKENS_A_PART, 1)
        return self.accumulation_steps or min(for_length, settings.batch_size)


@dataclasses.dataclass(frozen=True, kw_only=True)
class RunConfig(
    DataOptions,
    TrainingOptions[None],
    LengthOptions,
    ThresholdOptions,
    ModelOptions[None],
    AdversaryOptions[None],
    OptimizerOptions[None],
    HardwareOptions,
):
    """The run.

    The flags of `train`, under the same names. None leaves a value to the recipe.
    """

    backbone: PathLike | None = option(
        None,
        "auto, {backbones}, a Hugging Face id (with any @revision), a KerasNLP preset, a folder "
        "or a run. Default: auto for your own files; bert-base-uncased for a named task or the "
        "paper recipe, and minilm for demo.",
    )
    teacher: PathLike | None = option(
        None,
        "A finished run with the same labels, whose answers on the labelled and --unlabelled rows "
        "are learnt. The default backbone is then a small one.",
    )
    output_dir: PathLike | None = option(
        None, "The run folder; the same command resumes it. Default: runs/<task>-<fingerprint>."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.reinit_layers and self.lora_rank:
            raise InputError("--lora_rank would freeze the layers that --reinit_layers draws anew.")
        if self.domain_confusion and (self.domain_weight or 0) < 0:
            raise InputError("--domain_confusion needs a --domain_weight above 0.")
        if self.label_descriptions and not self.fits_head:
            raise InputError("--label_descriptions does nothing without --head_start=data.")
        chooses = self.evaluation_steps or (self.select_by or "last") != "last"
        if self.train_on not in (None, "train") and (
            chooses or not self.fits_head or (self.recipe == "paper" and not self.select_by)
        ):
            raise InputError(
                f"--train_on={self.train_on} leaves no dev rows, so it needs --head_start=data to "
                "score by, --select_by=last and no --evaluation_steps."
            )
        if self.min_precision and self.train_on not in (None, "train"):
            raise InputError(
                f"--train_on={self.train_on} leaves no dev rows to set --min_precision by. Leave "
                "one of them out; `threshold --dev_file` sets it later, from new rows."
            )
        if self.strategy == "tpu" and self.static_shapes is False:
            raise InputError("A TPU needs --static_shapes. Leave that flag out.")

    @property
    def fits_head(self) -> bool:
        return (self.head_start or RECIPES[self.recipe].get("head_start")) == "data"

    @property
    def chooses_backbone(self) -> bool:
        by_default = bool(self.train_sources or self.teacher) and self.recipe != "paper"
        return self.backbone == "auto" if self.backbone else by_default

    @property
    def backbone_name(self) -> str:
        """For what does not choose one by the data."""
        return os.fspath(
            self.backbone or ("minilm" if self.task == "demo" else "bert-base-uncased")
        )

    def with_first_defaults(self) -> Self:
        """For carrying on a folder that was begun before heads started from the data."""
        return dataclasses.replace(
            self,
            head_start=self.head_start or "random",
            keep_leaks=bool(self.train_sources),
            backbone=self.backbone_name,
        )

    def without_auxiliary(self) -> Self:
        """The same run with no auxiliary text, and none of the options that need some."""
        unused: dict[str, Any] = dict.fromkeys(ADVERSARY_OPTIONS)
        return dataclasses.replace(self, auxiliary="none", deployment_file=None, **unused)

    def labels_only(self) -> Self:
        """The same run with no teacher and no --unlabelled, nor the options that need it."""
        unused: dict[str, Any] = dict.fromkeys(UNLABELLED_OPTIONS)
        return dataclasses.replace(self, unlabelled=None, teacher=None, **unused)


RUN_OPTIONS = options_of(FileOptions, RunConfig)
FILES = [
    *(name for name in RUN_OPTIONS if name.endswith("_file")),
    "label_descriptions",
    "unlabelled",
]
UNLABELLED_OPTIONS = [name for name, each in RUN_OPTIONS.items() if each.needs is UNLABELLED]
ADVERSARY_OPTIONS = [
    name
    for name, each in RUN_OPTIONS.items()
    if each.needs is AUXILIARY or name in options_of(AdversaryOptions)
]
