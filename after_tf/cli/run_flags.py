"""The flags that describe a run. Each is the field of `RunConfig` that has its name."""

import dataclasses
from collections.abc import Callable, Collection, Iterable
from typing import Any

from absl import flags

from after_tf.backbones.checkpoint import SHORT_NAMES
from after_tf.config import PRECISIONS, STRATEGIES, TASK_TYPES, RunConfig
from after_tf.data.auxiliary import CORPORA
from after_tf.data.catalogue.named_tasks import TASKS

_TEXT, _WHOLE, _NUMBER = flags.DEFINE_string, flags.DEFINE_integer, flags.DEFINE_float

_FLAGS: dict[str, tuple[Callable[..., Any], str]] = {
    "task": (_TEXT, f"A named task: {', '.join(TASKS)}."),
    "train_file": (_TEXT, "Your labelled texts: CSV, TSV, JSON, JSON Lines, Parquet or xlsx."),
    "dev_file": (_TEXT, "Chooses the checkpoint. Default: a tenth of the training file."),
    "test_file": (_TEXT, "Is only scored. Default: another tenth, unless --dev_file is given."),
    "text_columns": (_TEXT, "Names or 0-based positions; two make a pair. Found when obvious."),
    "entity_column": (_TEXT, "Names what in the text a row's label is about, such as a company."),
    "label_column": (_TEXT, "A name or 0-based position. Found when obvious."),
    "task_type": (_TEXT, f"{', '.join(TASK_TYPES)}. Inferred from the labels."),
    "label_separator": (_TEXT, "What stands between the labels of one row, for multi-label."),
    "header": (flags.DEFINE_bool, "--header or --noheader, for a file that leaves it unclear."),
    "encoding": (_TEXT, "The file's encoding, such as cp1250, should it be misread."),
    "group_column": (_TEXT, "Rows with the same value here share a split."),
    "time_column": (_TEXT, "The newest rows by this column are held out."),
    "data_dir": (
        _TEXT,
        "Local copies of named tasks and corpora. Default: "
        "$AFTER_TF_DATA_DIR; without it they are downloaded.",
    ),
    "normalize_tweets": (
        flags.DEFINE_bool,
        "Replaces links by URL and @names by MENTION, in the export too. Default: on for "
        "hate_speech.",
    ),
    "auxiliary": (
        _TEXT,
        f"Unlabelled text, comma-separated: {', '.join(CORPORA)}, or files. "
        "none is plain fine-tuning. Default: news for a named task, none for your own files.",
    ),
    "domain_weight": (
        _NUMBER,
        "Lambda, the adversary's strength. Default: 0.1. Below 0 is multi-task.",
    ),
    "auxiliary_ratio": (_NUMBER, "Auxiliary rows for each labelled row, above 0 and at most 1."),
    "crop_auxiliary": (
        flags.DEFINE_bool,
        "Cuts auxiliary rows to the lengths of the labelled ones; --nocrop_auxiliary does not.",
    ),
    "pair_auxiliary": (
        flags.DEFINE_bool,
        "For a pair task, cuts each auxiliary text in two, so that it is a pair as well.",
    ),
    "separate_domains": (flags.DEFINE_bool, "Makes each auxiliary corpus a domain of its own."),
    "domain_ramp": (flags.DEFINE_bool, "Raises lambda from 0 to its value over the run."),
    "deployment_file": (
        _TEXT,
        "Unlabelled rows of the kind that the model will meet, in place of --auxiliary.",
    ),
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
    "balance": (_NUMBER, "How far rare classes are weighted up: 0 not at all, 1 to equal shares."),
    "select_by": (_TEXT, "The checkpoint kept: dev's best metric, its lowest loss, or the last."),
    "layer_decay": (_NUMBER, "Each layer's learning rate is this times that of the one above it."),
    "slanted_schedule": (flags.DEFINE_bool, "The rate starts and ends at 1/32 of its peak, not 0."),
    "gradual_unfreezing": (
        flags.DEFINE_bool,
        "Layers start to learn one by one, from the top, over the run's first half.",
    ),
    "reinit_layers": (_WHOLE, "Draws this many of the top layers, and the pooler, anew."),
    "average_weights": (flags.DEFINE_bool, "Averages the weights over the run's second half."),
    "lora_rank": (_WHOLE, "Trains LoRA adapters of this rank in place of the whole backbone."),
    "seed": (_WHOLE, "Fixes the heads, the data order, the auxiliary sample and dropout."),
    "precision": (_TEXT, f"{', '.join(PRECISIONS)}. auto takes what the hardware does natively."),
    "strategy": (_TEXT, f"{', '.join(STRATEGIES)}. auto uses every GPU."),
    "accumulation_steps": (_WHOLE, "Takes each batch in this many parts, to save memory."),
    "static_shapes": (
        flags.DEFINE_bool,
        "Compiles the whole step with XLA. Default: on GPUs and TPUs, and not on CPUs.",
    ),
    "output_dir": (
        _TEXT,
        "The run folder; the same command resumes it. Default: runs/<task>-<fingerprint>.",
    ),
    "checkpoint_steps": (_WHOLE, "Updates between checkpoints. Default: one every two minutes."),
}


def define_run_flags(values: flags.FlagValues, without: Collection[str] = ()) -> None:
    define_shared_flags(values, [name for name in _FLAGS if name not in without])


def define_shared_flags(values: flags.FlagValues, names: Iterable[str]) -> None:
    defaults = {field.name: field.default for field in dataclasses.fields(RunConfig)}
    for name in names:
        define, description = _FLAGS[name]
        define(name, defaults[name], description, flag_values=values)


def run_config(values: flags.FlagValues, **changes: Any) -> RunConfig:
    given = {name: getattr(values, name) for name in _FLAGS if name in values}
    return RunConfig(**(given | changes))
