"""Rows without labels that have the task's own columns: --unlabelled and --deployment_file."""

import itertools
import os
import random
from collections.abc import Iterator, Sequence

import numpy as np

from after_tf.config.option import PathLike
from after_tf.config.run_config import RunConfig
from after_tf.data.findings import Finding, about_file, counted
from after_tf.data.own_files import find_text_columns
from after_tf.data.own_files.labelled_rows import reading_notes
from after_tf.data.tables import limits, stream_table
from after_tf.data.task import Task
from after_tf.data.text_hashes import as_read, row_hashes
from after_tf.errors import InputError

MOST_ROWS = 500_000

Columns = tuple[list[str], ...]


def read_unlabelled(path: PathLike, config: RunConfig, task: Task) -> tuple[Columns, list[Finding]]:
    """Every row that has text, once."""
    source, findings = os.fspath(path), list[Finding]()
    rows = list(itertools.islice(_rows(path, config, task, findings), MOST_ROWS + 1))
    limits.check(source, len(rows), MOST_ROWS, "unlabelled rows")
    columns = _as_columns(rows, source, "--unlabelled")
    firsts = np.sort(np.unique(row_hashes(as_read(task, columns)), return_index=True)[1])
    if repeats := len(rows) - len(firsts):
        statement = f"{counted(repeats, 'row is', 'rows are')} left out for repeating another"
        findings.append(about_file("unlabelled_repeats", statement, source, count=repeats))
    return take(columns, firsts), findings


def sample_deployment(
    path: PathLike, config: RunConfig, task: Task, count: int
) -> tuple[Columns, list[Finding]]:
    """At most `count` rows."""
    findings: list[Finding] = []
    rows = list(_rows(path, config, task, findings))
    rows = random.Random(config.seed).sample(rows, min(count, len(rows)))
    return _as_columns(rows, os.fspath(path), "--deployment_file"), findings


def take(columns: Columns, rows: np.ndarray) -> Columns:
    return tuple([column[row] for row in rows] for column in columns)


def _rows(
    path: PathLike, config: RunConfig, task: Task, findings: list[Finding]
) -> Iterator[tuple[str, ...]]:
    """Those that have all their texts. Labels are left unread, and notes join `findings`."""
    file = os.path.expanduser(path)  # noqa: PTH111 - Path's raises on an unknown ~user.
    expected = [*task.text_columns, task.label_column]
    tables = stream_table(file, expected_columns=expected, **config.reading)
    first = next(tables)
    if not len(first):
        return
    names = find_text_columns(first, task, None)
    for table in itertools.chain([first], tables):
        findings += reading_notes(table)
        rows = zip(*map(table.column, names), strict=True)
        yield from (row for row in rows if all(text.strip() for text in row))


def _as_columns(rows: Sequence[tuple[str, ...]], source: str, flag: str) -> Columns:
    if not rows:
        raise InputError(f"{source} holds no text. Give {flag} another file.")
    return tuple(list(column) for column in zip(*rows, strict=True))
