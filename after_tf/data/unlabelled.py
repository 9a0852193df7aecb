"""Rows without labels that have the task's own columns, and keeping held-out texts out of them."""

import itertools
import os
import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from after_tf.config.option import PathLike
from after_tf.config.run_config import RunConfig
from after_tf.data.findings import Finding, about_file, counted
from after_tf.data.leaks import find_held_out
from after_tf.data.own_files import find_text_columns
from after_tf.data.own_files.groups import HeldOutGroups
from after_tf.data.own_files.labelled_rows import reading_notes
from after_tf.data.tables import Table, limits, stream_table
from after_tf.data.tables.table import list_columns
from after_tf.data.task import Task, TaskData
from after_tf.data.text_hashes import as_read, row_hashes
from after_tf.errors import InputError

MOST_ROWS = 500_000

Columns = tuple[list[str], ...]


def read_unlabelled(
    path: PathLike, config: RunConfig, data: TaskData
) -> tuple[Columns, list[Finding]]:
    """Every text that is in none of the splits, once. That may be none."""
    source, task, findings = os.fspath(path), data.task, list[Finding]()
    rows = list(itertools.islice(_rows(path, config, data, findings), MOST_ROWS + 1))
    limits.check(source, len(rows), MOST_ROWS, "unlabelled rows")
    columns = _as_columns(rows, source, "--unlabelled")
    kept, notes = not_held_out(data, columns, source)
    findings += notes
    hashes = row_hashes(as_read(task, take(columns, kept)))
    new = ~np.isin(hashes, row_hashes(as_read(task, data.splits["train"].texts)))
    firsts = np.sort(np.unique(hashes[new], return_index=True)[1])
    if repeats := len(kept) - len(firsts):
        statement = (
            f"{counted(repeats, 'row is', 'rows are')} left out for repeating a training row or "
            "an earlier row"
        )
        findings.append(about_file("unlabelled_repeats", statement, source, count=repeats))
    if not len(firsts):
        statement = "no row is left, so nothing is learnt from --unlabelled"
        return (), [*findings, about_file("unlabelled_unused", statement, source, "warning")]
    return take(columns, kept[new][firsts]), findings


def sample_deployment(
    path: PathLike, config: RunConfig, data: TaskData, count: int
) -> tuple[Columns, list[Finding]]:
    """At most `count` rows."""
    source, findings = os.fspath(path), list[Finding]()
    columns = _as_columns(list(_rows(path, config, data, findings)), source, "--deployment_file")
    kept, notes = not_held_out(data, columns, source, needed_by="--deployment_file")
    chosen = random.Random(config.seed).sample(kept.tolist(), min(count, len(kept)))
    return take(columns, np.array(chosen)), findings + notes


def not_held_out(
    data: TaskData, columns: Columns, source: str, *, needed_by: str | None = None
) -> tuple[np.ndarray, list[Finding]]:
    """The rows that give no dev or test text away, and a count of the others.

    Raises:
        InputError: There is none, and some are `needed_by` a flag.
    """
    held_out = find_held_out(data, columns)
    if not held_out.any():
        return np.arange(len(held_out)), []
    if needed_by and held_out.all():
        raise InputError(
            f"Every text of {source} is a dev or test text, and learning from those would flatter "
            f"their scores. Give {needed_by} other texts."
        )
    count = int(held_out.sum())
    statement = (
        f"{count:,} of the {len(held_out):,} texts read without labels "
        f"{'is' if count == 1 else 'are'} left out for being a dev or test text, or nearly one"
    )
    note = about_file("held_out_left_out", statement, source, count=count)
    return np.flatnonzero(~held_out), [note]


def take(columns: Columns, rows: np.ndarray) -> Columns:
    return tuple([column[row] for row in rows] for column in columns)


def _reading(path: PathLike, config: RunConfig) -> dict[str, Any]:
    """A list of texts has none of the layout that flags may give the labelled tables."""

    def is_text(file: PathLike) -> bool:
        return os.fspath(file).lower().endswith(".txt")

    is_list = is_text(path) and not (config.file_format or any(map(is_text, config.train_sources)))
    return config.corpus_reading if is_list else config.reading


def _tables(path: PathLike, config: RunConfig, task: Task) -> Iterator[tuple[Table, Columns]]:
    """The file in parts, each with its text columns."""
    file = os.path.expanduser(path)  # noqa: PTH111 - Path's raises on an unknown ~user.
    expected = [*task.text_columns, task.label_column]
    tables = stream_table(file, expected_columns=expected, **_reading(path, config))
    first = next(tables)
    if not len(first):
        return
    try:
        names = find_text_columns(first, task, None)
    except InputError:  # Its advice, --text_columns, is about the training file here.
        raise InputError(
            f"{first.source} has no obvious match for {list_columns(task.text_columns)} among its "
            f"columns {list_columns(first.columns)}. Name its columns as in the labelled rows."
        ) from None
    count = size = 0
    for table in itertools.chain([first], tables):
        columns = tuple(map(table.column, names))
        # A stream has no limits of its own, and these rows are all kept.
        count, size = count + len(table), size + sum(map(len, itertools.chain(*columns)))
        limits.check(first.source, count, limits.TABLE_ROWS, "rows")
        limits.check(first.source, size, limits.TABLE_BYTES, "characters of text")
        yield table, columns


def _rows(
    path: PathLike, config: RunConfig, data: TaskData, findings: list[Finding]
) -> Iterator[tuple[str, ...]]:
    """Those that have all their texts, and no held-out group. Notes join `findings`."""
    source, groups, count, held_out = os.fspath(path), HeldOutGroups(data), 0, 0
    for table, columns in _tables(path, config, data.task):
        findings += reading_notes(table)
        scored = groups.rows_of(table)
        count, held_out = count + len(table), held_out + int(scored.sum())
        rows = itertools.compress(zip(*columns, strict=True), ~scored)
        yield from (row for row in rows if all(text.strip() for text in row))
    if not held_out:
        return
    if held_out == count:
        raise InputError(
            f"Every row of {source} is of a dev or test group, and learning from those "
            "would flatter their scores. Give rows of other groups."
        )
    rows_are = counted(held_out, "row is", "rows are")
    statement = f"{rows_are} not learnt from without labels, being of a dev or test group"
    findings.append(about_file("held_out_groups", statement, source, count=held_out))


def _as_columns(rows: Sequence[tuple[str, ...]], source: str, flag: str) -> Columns:
    if not rows:
        raise InputError(f"{source} holds no text. Give {flag} another file.")
    return tuple(list(column) for column in zip(*rows, strict=True))
