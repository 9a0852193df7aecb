"""Every labelled row that the data flags name, with none held out and no copy dropped."""

import dataclasses

import numpy as np

from after_tf.config.option import as_sources
from after_tf.config.run_config import RunConfig
from after_tf.data.checks import require_variety
from after_tf.data.own_files.groups import with_groups
from after_tf.data.own_files.label_cells import name_labels
from after_tf.data.own_files.labelled_rows import read_rows
from after_tf.data.own_files.task_type import check_type_options
from after_tf.data.own_files.training_table import read_training_table
from after_tf.data.run_data import load_labelled
from after_tf.data.subsets import joined
from after_tf.data.tables.table import Layout
from after_tf.data.task import TaskData


@dataclasses.dataclass(frozen=True, eq=False)
class AllRows:
    """`data` has them all as `train`, each with its number in its own one of `files`.

    Attributes:
        layout: That of the first file.
    """

    data: TaskData
    files: list[str]
    layout: Layout


def read_all_rows(config: RunConfig) -> AllRows:
    if config.task:
        data = load_labelled(config)
        splits = list(data.splits.values())
        files = [split.source for split in splits for _ in range(len(split))]
        return AllRows(dataclasses.replace(data, splits={"train": joined(splits)}), files, Layout())

    check_type_options(config)
    sources = [*config.train_sources, *as_sources(config.dev_file), *as_sources(config.test_file)]
    training = read_training_table(
        dataclasses.replace(config, train_file=sources, dev_file=None, test_file=None)
    )
    task = training.task
    rows = read_rows(training.table, task.text_columns, task.label_column, task)
    task = dataclasses.replace(task, label_names=tuple(name_labels(rows.spellings()).values()))
    split, findings = rows.to_split(task), [*training.findings, *rows.findings]
    require_variety(task, split)
    if training.group_column is not None:
        grouped, _, lacking = with_groups(
            task, {"train": split}, {"train": rows}, training.group_column
        )
        split, findings = grouped["train"], findings + lacking
    offsets = np.array(list(training.files))
    raised = offsets[np.searchsorted(offsets, split.row_numbers) - 1]
    split = dataclasses.replace(split, row_numbers=split.row_numbers - raised)
    data = TaskData(task, {"train": split}, len(training.table), findings=tuple(findings))
    return AllRows(data, [training.files[offset] for offset in raised.tolist()], training.layout)
