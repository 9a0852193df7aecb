"""From the data flags to a sheet of the labelled rows, likeliest mistakes first."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.config.data_options import FileOptions
from after_tf.config.in_memory import InMemory, Source
from after_tf.config.option import PathLike, as_sources, options_of
from after_tf.config.run_config import RunConfig
from after_tf.data.findings import counted, list_values
from after_tf.data.label_values import find_label_values
from after_tf.data.own_files.column_kinds import is_positional
from after_tf.data.run_data import RunData
from after_tf.data.tables import Table, write_table
from after_tf.data.tables.authorship import refuse_to_replace
from after_tf.data.tables.writing import require_format
from after_tf.data.task import Split, Task, TaskData
from after_tf.errors import InputError
from after_tf.evaluation.predictions import Predictions, spell
from after_tf.inference.frames import chosen_frame
from after_tf.runtime import import_tensorflow
from after_tf.storage import disk
from after_tf.studies.audit.rows import AllRows, read_all_rows
from after_tf.training.auto_backbone import choose_backbone
from after_tf.training.backbone_checks import check_backbone
from after_tf.training.interruption import cleaning_up_on_sigterm
from after_tf.training.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

OPTIONS = (
    *(name for name in options_of(FileOptions) if name != "keep_leaks"),
    "task",
    "data_dir",
    "backbone",
    "max_length",
)
"""Those of a run that an audit takes."""
MAX_LENGTH = 256
_COMMAND = "audit"
_MOST_ROWS, _MOST_CELLS = 250_000, 25_000_000
_MANY_CLASSES, _FEW_ROWS, _LEAST_SKILL = 20, 3, 0.15
_OWN_COLUMNS = {"file", "row", "label", "suggested", "score"}


@cleaning_up_on_sigterm()
def audit_labels(
    train_file: Source | None = None,
    *,
    output_file: PathLike | None = None,
    overwrite: bool = False,
    formula_guard: bool = True,
    quiet: bool = False,
    **options: Any,
) -> "pd.DataFrame":
    """The labelled rows, likeliest mistakes first. `attrs` has `alike_classes` and what was read.

    `options` are the data flags of `train`, `backbone` and `max_length`. The index of a DataFrame
    is kept.
    """
    if unknown := options.keys() - set(OPTIONS):
        raise InputError(f"audit takes no --{min(unknown)}.")
    options["backbone"] = options.get("backbone") or "auto"
    config = RunConfig(train_file=train_file, **options)
    inputs = {name: as_sources(getattr(config, name)) for name in OPTIONS if name.endswith("_file")}
    if target := None if output_file is None else disk.local_path(output_file):
        require_format(target)
        paths = {
            name: [disk.local_path(each) for each in sources if not isinstance(each, InMemory)]
            for name, sources in inputs.items()
        }
        refuse_to_replace(target, _COMMAND, paths, overwrite=overwrite)
    read = read_all_rows(config)
    predictions, summary = _judge(config, read.data, Progress(quiet))

    from after_tf.studies.audit.second_opinion import doubts

    split = read.data.splits["train"]
    scores = doubts(predictions, split.labels)
    order = np.argsort(-scores, kind="stable")
    values = find_label_values(config.train_sources, read.data.task)
    sheet = _sheet(read, predictions, scores, values)
    columns, rows = list(sheet), [[cells[row] for cells in sheet.values()] for row in order]
    if target:
        like = Table(read.files[0], (), True, (), (), layout=read.layout)
        write_table(target, columns, rows, like=like, formula_guard=formula_guard, command=_COMMAND)
    given = None if "file" in sheet else train_file
    frame = chosen_frame(rows, columns, given, (split.row_numbers[order] - 1).tolist())
    frame.attrs.update(summary)
    return frame


def _judge(
    config: RunConfig, data: TaskData, progress: Progress
) -> tuple[Predictions, dict[str, Any]]:
    """The out-of-fold answers, and what there is to say of them as a whole."""
    task, split = data.task, data.splits["train"]
    if len(split) > (most := min(_MOST_ROWS, _MOST_CELLS // task.num_outputs)):
        raise InputError(
            f"{split.source} has {len(split):,} labelled rows, and with its labels an audit takes "
            f"at most {most:,}. Audit it in parts."
        )
    checkpoint = find_checkpoint(audit_backbone(config, data))
    if (config.max_length or 0) > checkpoint.max_length:
        raise InputError(f"--max_length is at most {checkpoint.max_length} for {checkpoint.name}.")
    findings = (*data.findings, *check_backbone(checkpoint, data))
    progress.say(f"Reading {len(split):,} rows with {checkpoint.name}.")

    import_tensorflow()
    from after_tf.studies.audit.alike_classes import alike_classes
    from after_tf.studies.audit.features import frozen_features
    from after_tf.studies.audit.second_opinion import out_of_fold, skill

    length = config.max_length or min(MAX_LENGTH, checkpoint.max_length)
    predictions = out_of_fold(task, split, frozen_features(checkpoint, task, split.texts, length))
    explained, disputed = skill(predictions, split.labels), None
    if task.task_type.has_classes:
        disputed = int((~predictions.right(split.labels)).sum())
    return predictions, {
        "rows_read": data.rows_read,
        "audited": len(split),
        "disputed": disputed,
        "skill": round(explained, 3),
        "alike_classes": list(map(vars, alike_classes(predictions, split.labels))),
        "text_columns": list(task.text_columns),
        "label_column": task.label_column,
        "backbone": checkpoint.name,
        "notes": [*(finding.message for finding in findings), *_cautions(task, split, explained)],
    }


def audit_backbone(config: RunConfig, data: TaskData) -> str:
    """Many classes are topics or intents, where minilm finds as much in half the time."""
    choice = choose_backbone(config, RunData(data))
    is_quicker = choice.reason and choice.name == "e5-small"
    return "minilm" if is_quicker and data.task.num_outputs >= _MANY_CLASSES else choice.name


def _cautions(task: Task, split: Split, skill: float) -> Iterator[str]:
    if skill < _LEAST_SKILL:
        yield (
            "The other rows predict a row's label little better than a guess, so the order says "
            "little. More rows or another --backbone may help."
        )
    counts = split.class_counts(len(task.label_names))
    if rare := [task.label_names[index] for index in np.flatnonzero(counts < _FEW_ROWS)]:
        yield (
            f"{counted(len(rare), 'label has', 'labels have')} under {_FEW_ROWS} rows, which rank "
            f"high whether they are right or wrong: {list_values(rare)}."
        )


def _sheet(
    read: AllRows, predictions: Predictions, scores: np.ndarray, values: list[Any] | None
) -> dict[str, list[Any]]:
    """Its columns, in the order of the files. `values` are the labels as a program gave them."""
    task, split = read.data.task, read.data.splits["train"]
    names = task.text_columns
    if any(is_positional(name) or name.casefold() in _OWN_COLUMNS for name in names):
        names = task.inputs
    return {
        **({"file": read.files} if len(set(read.files)) > 1 else {}),
        "row": split.row_numbers.tolist(),
        **dict(zip(names, split.texts, strict=True)),
        "label": spell(task, split.labels, values),
        "suggested": spell(task, predictions.decisions.astype(split.labels.dtype), values),
        "score": [float(f"{score:.6g}") for score in scores],
    }
