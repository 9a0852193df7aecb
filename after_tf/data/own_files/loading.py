"""A training file, with or without dev and test files, as a task and its splits."""

import dataclasses
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from after_tf.config.data_options import FileOptions
from after_tf.config.option import PathLike, as_list
from after_tf.data.checks import require_variety
from after_tf.data.findings import Finding, about_file, about_rows, counted, list_values
from after_tf.data.leaks import leave_out_leaks
from after_tf.data.own_files import scoring_files
from after_tf.data.own_files.column_kinds import describe_columns, is_positional
from after_tf.data.own_files.give_aways import find_give_aways
from after_tf.data.own_files.groups import shared_groups, with_groups
from after_tf.data.own_files.label_cells import PLACEHOLDERS, label_key, name_labels
from after_tf.data.own_files.label_column import choose_label_column, sure_labels
from after_tf.data.own_files.labelled_rows import LabelledRows, class_indices, read_rows
from after_tf.data.own_files.placement import place_rows
from after_tf.data.own_files.splitting import split_rows
from after_tf.data.own_files.task_type import check_type_options, find_label_format
from after_tf.data.own_files.text_columns import (
    choose_text_columns,
    resolve_text_columns,
    same_name,
)
from after_tf.data.tables import Table
from after_tf.data.task import Task, TaskData
from after_tf.data.text_hashes import text_hashes, unit_hashes
from after_tf.errors import InputError


def load_files(options: FileOptions) -> TaskData:
    """Reads the files, finds what the options leave open, and splits off what is not given.

    Raises:
        InputError: A file is unreadable or ambiguous, or too little of it is usable.
    """
    if options.train_file is None:
        raise InputError("There is no file to train on. Pass --train_file.")
    check_type_options(options)
    named: list[Any] = [
        *as_list(options.text_columns or ()),
        options.entity_column,
        options.label_column,
    ]
    table = scoring_files.open_table(
        options.train_file,
        options.header,
        options.encoding,
        named,
    )
    group = _group_column(table, options)
    time = None if options.time_column is None else table.resolve(str(options.time_column))
    task, findings = _describe_task(table, options, {name for name in (group, time) if name})
    files = {"train": read_rows(table, task.text_columns, task.label_column, task)}
    names = name_labels(files["train"].spellings()).values()
    task = dataclasses.replace(task, label_names=tuple(names))
    for name, path in (("dev", options.dev_file), ("test", options.test_file)):
        if path is not None:
            files[name] = _read_held_out(path, task, options)
    for rows in files.values():
        findings += [*rows.findings, *scoring_files.other_columns(rows, task)]
        findings += _check_spellings(rows, task)

    splits = {name: rows.to_split(task) for name, rows in files.items()}
    train, whole = files["train"], splits["train"]
    require_variety(task, whole)
    hashes = text_hashes(whole)
    findings += find_give_aways(task, train, whole, hashes)
    placement = None
    if "dev" not in splits:
        units = unit_hashes(task, whole) if task.has_entity or task.normalize_tweets else hashes
        placement = place_rows(train, whole, units, group, time)
        findings += placement.findings
        if group is not None:
            splits["train"] = dataclasses.replace(whole, groups=placement.units)
    if group is not None:
        splits, lacking = with_groups(task, splits, files, group)
        findings += lacking
    if placement is not None:
        carved, exceptions = split_rows(
            task, splits["train"], placement, with_test="test" not in splits, by_time=bool(time)
        )
        splits = carved | {name: split for name, split in splits.items() if name not in carved}
        findings += exceptions
    ours = () if options.keep_leaks else splits.keys() - files.keys()
    splits, leaks = leave_out_leaks(task, splits, carved=ours)
    findings += [*leaks, *shared_groups(splits)]

    counts = sum((rows.key_counts() for rows in files.values() if rows.labels), Counter[str]())
    label_counts = {name: counts[label_key(name)] for name in task.label_names}
    rows_read = sum(len(rows.table) for rows in files.values())
    return TaskData(task, splits, rows_read, label_counts, tuple(findings))


def _group_column(table: Table, options: FileOptions) -> str | None:
    """A training file that is not to be split need not have the column."""
    if options.group_column is None:
        return None
    name = str(options.group_column)
    if options.dev_file and not is_positional(name):
        return same_name(table, name) or name
    return table.resolve(name)


def _describe_task(
    table: Table, options: FileOptions, reserved: set[str]
) -> tuple[Task, list[Finding]]:
    """The task without its labels. `reserved` are the group and time columns."""
    label = None if options.label_column is None else table.resolve(str(options.label_column))
    texts = resolve_text_columns(table, as_list(options.text_columns or ()))
    entity = () if options.entity_column is None else (table.resolve(str(options.entity_column)),)
    columns = [] if texts and label else describe_columns(table)
    columns = [column for column in columns if column.name not in entity]
    findings = []
    if not texts:
        texts = choose_text_columns(table, columns, [label] if label else sure_labels(columns))
        if unused := [c.name for c in columns if c.is_prose and c.name not in (*texts, label)]:
            statement = (
                f"the model reads {list_values(texts)} and not the text in {list_values(unused)}; "
                "--text_columns takes one column or two"
            )
            findings.append(about_file("unused_text", statement, table.source, count=len(unused)))
    if entity and (len(texts) > 1 or entity[0] in (*texts, label)):
        raise InputError(
            f"--entity_column goes with one other column of text, and {table.source} is read for "
            f"{list_values(texts)}. Give the text, the entity and the label a column each."
        )
    texts += entity
    label = label or choose_label_column(table, columns, {*texts, *reserved})
    found = find_label_format(table, label, options)
    task = Task(
        name=_folder_name(table.source),
        task_type=found.task_type,
        text_columns=texts,
        label_column=label,
        label_names=(),
        metrics=found.task_type.metrics,
        label_separator=found.separator,
        file_columns=table.columns if any(map(is_positional, (*texts, label))) else (),
        has_entity=bool(entity),
        normalize_tweets=bool(options.normalize_tweets),
    )
    return task, [*findings, *found.findings]


def _folder_name(source: str) -> str:
    stem = Path(re.sub(r"(?i)\.gz$", "", source)).stem
    return re.sub(r"[^\w-]+", "_", stem)[:40].strip("_-") or "data"


def _read_held_out(path: PathLike, task: Task, options: FileOptions) -> LabelledRows:
    expected = [*task.text_columns, task.label_column]
    table = scoring_files.open_table(path, options.header, options.encoding, expected)
    return scoring_files.match_rows(table, task, None, None)


def _check_spellings(rows: LabelledRows, task: Task) -> Iterator[Finding]:
    index, source = class_indices(task), rows.table.source
    names = {label: task.label_names[index[label_key(label)]] for label in rows.spellings()}
    # The space after a separator is no other spelling.
    trim = str.strip if task.task_type.several_labels_a_row else str
    if others := {label for label, name in names.items() if trim(label) != name}:
        numbers, example = rows.rows_with(others), min(others)
        statement = (
            f"{counted(len(numbers), 'row spells', 'rows spell')} a label in another way, such as "
            f"{list_values([example])} for {list_values([names[example]])}, which is taken as "
            "the same label"
        )
        yield about_rows("label_spelling", statement, source, numbers, "note")
    if marks := {label for label in names if label_key(label) in PLACEHOLDERS}:
        numbers = rows.rows_with(marks)
        statement = (
            f"{counted(len(numbers), 'row has', 'rows have')} the label "
            f"{list_values(sorted({names[label] for label in marks}))}, which is taken as a class; "
            "empty the cell if it means that the label is missing"
        )
        yield about_rows("placeholder_label", statement, source, numbers)
