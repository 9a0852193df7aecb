"""The flags that describe a run. Each is the field of `RunConfig` that has its name."""

import dataclasses
from collections.abc import Callable
from typing import Any

from absl import flags

from after_tf.backbones.checkpoint import SHORT_NAMES
from after_tf.config import PRECISIONS, STRATEGIES, RunConfig
from after_tf.data.auxiliary import CORPORA
from after_tf.data.catalogue import TASKS

_TEXT, _WHOLE, _NUMBER = flags.DEFINE_string, flags.DEFINE_integer, flags.DEFINE_float

_FLAGS: dict[str, tuple[Callable[..., Any], str]] = {
    "task": (_TEXT, f"A named task: {', '.join(TASKS)}."),
    "data_dir": (
        _TEXT,
        "Local copies of named tasks and corpora. Default: "
        "$AFTER_TF_DATA_DIR; without it they are downloaded.",
    ),
    "auxiliary": (
        _TEXT,
        f"Unlabelled text, comma-separated: {', '.join(CORPORA)}, or files. "
        "none is plain fine-tuning. Default: news (for the demo task, demo).",
    ),
    "domain_weight": (_NUMBER, "Lambda, the adversary's strength. Below 0 is multi-task learning."),
    "backbone": (
        _TEXT,
        f"{', '.join(SHORT_NAMES)}, a Hugging Face id, a KerasNLP preset or a folder. "
        "Default: bert-base-uncased (for the demo task, minilm).",
    ),
    "recipe": (_TEXT, "default, or paper for the published hyperparameters. Flags override it."),
    "batch_size": (
        _WHOLE,
        "Labelled rows an update, over all devices; auxiliary rows come on top.",
    ),
    "epochs": (_NUMBER, "Passes over the labelled rows."),
    "max_steps": (_WHOLE, "The number of updates. With --epochs, whichever ends first."),
    "learning_rate": (_NUMBER, "The peak learning rate."),
    "max_length": (_WHOLE, "Tokens kept of a text or pair."),
    "dropout": (_NUMBER, "The dropout rate of the backbone and the heads."),
    "seed": (_WHOLE, "Fixes the heads, the data order, the auxiliary sample and dropout."),
    "precision": (_TEXT, f"{', '.join(PRECISIONS)}. auto takes what the hardware does natively."),
    "strategy": (_TEXT, f"{', '.join(STRATEGIES)}. auto uses every GPU."),
    "output_dir": (
        _TEXT,
        "The run folder; the same command resumes it. Default: runs/<task>-<fingerprint>.",
    ),
    "checkpoint_steps": (_WHOLE, "Updates between checkpoints. Default: one every two minutes."),
}


def define_run_flags(values: flags.FlagValues) -> None:
    for field in dataclasses.fields(RunConfig):
        define, description = _FLAGS[field.name]
        define(field.name, field.default, description, flag_values=values)


def run_config(values: flags.FlagValues) -> RunConfig:
    return RunConfig(**{name: getattr(values, name) for name in _FLAGS})
