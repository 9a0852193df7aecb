"""Unlabelled rows from where the model will be used, which have the task's own columns."""

import random

from after_tf.config.option import PathLike
from after_tf.config.run_config import RunConfig
from after_tf.data.findings import Finding
from after_tf.data.own_files import find_text_columns
from after_tf.data.own_files.labelled_rows import reading_notes
from after_tf.data.own_files.scoring_files import open_table
from after_tf.data.task import Task
from after_tf.errors import InputError


def sample_deployment(
    path: PathLike, config: RunConfig, task: Task, count: int
) -> tuple[list[list[str]], tuple[Finding, ...]]:
    """A list for each text column, of at most `count` rows, and notes. Labels are left unread."""
    table = open_table(path, [*task.text_columns, task.label_column], **config.reading)
    columns = map(table.column, find_text_columns(table, task, None))
    rows = [row for row in zip(*columns, strict=True) if all(text.strip() for text in row)]
    if not rows:
        raise InputError(f"{table.source} holds no text. Give another --deployment_file.")
    rows = random.Random(config.seed).sample(rows, min(count, len(rows)))
    return [list(column) for column in zip(*rows, strict=True)], tuple(reading_notes(table))
