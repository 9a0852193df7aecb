"""Training files, with or without dev and test files, as a task and its splits."""

import dataclasses
from collections import Counter
from collections.abc import Iterator

import numpy as np

from after_tf.config.data_options import FileOptions
from after_tf.config.option import PathLike, as_list
from after_tf.data.checks import require_variety
from after_tf.data.findings import Finding, about_file, about_rows, counted, list_values
from after_tf.data.leaks import leave_out_leaks
from after_tf.data.own_files import scoring_files
from after_tf.data.own_files.give_aways import find_give_aways
from after_tf.data.own_files.groups import shared_groups, with_groups
from after_tf.data.own_files.label_cells import PLACEHOLDERS, group_key, label_key, name_labels
from after_tf.data.own_files.label_reading import class_indices
from after_tf.data.own_files.labelled_rows import LabelledRows, read_rows
from after_tf.data.own_files.placement import place_rows, with_mirrors
from after_tf.data.own_files.splitting import split_rows
from after_tf.data.own_files.suggested_rows import add_to_training, suggested_rows
from after_tf.data.own_files.task_type import check_type_options
from after_tf.data.own_files.training_table import TrainingTable, read_training_table
from after_tf.data.task import Split, Task, TaskData
from after_tf.data.text_hashes import text_hashes, unit_hashes
from after_tf.errors import InputError

_SUGGESTED = "suggested"


def load_files(options: FileOptions) -> TaskData:
    """Reads the files, finds what the options leave open, and splits off what is not given.

    Raises:
        InputError: A file is unreadable or ambiguous, or too little of it is usable.
    """
    check_type_options(options)
    training = read_training_table(options)
    task, findings = training.task, list(training.findings)
    files = {"train": read_rows(training.table, task.text_columns, task.label_column, task)}
    names = name_labels(files["train"].spellings()).values()
    task = dataclasses.replace(task, label_names=tuple(names))
    for name, path in (("dev", options.dev_file), ("test", options.test_file)):
        if path is not None:
            files[name] = _read_held_out(path, task, options)
    for rows in files.values():
        findings += [*rows.findings, *scoring_files.other_columns(rows, task)]
        findings += _check_spellings(rows, task)
    findings += [*_check_codes(task, training.table.source), *_unlabelled_rest(files["train"])]
    counts = sum((rows.key_counts() for rows in files.values() if rows.labels), Counter[str]())
    label_counts = {name: counts[label_key(name)] for name in task.label_names}
    rows_read = sum(len(rows.table) for rows in files.values())

    splits = {name: rows.to_split(task) for name, rows in files.items()}
    require_variety(task, splits["train"])
    if training.suggested:
        files |= _part_suggested(files["train"], training.suggested, "dev" in files)
        splits = {name: rows.to_split(task) for name, rows in files.items()}
    data = _make_splits(task, files, splits, training, options)
    return dataclasses.replace(
        data,
        rows_read=rows_read,
        label_counts=label_counts,
        findings=(*findings, *data.findings),
        layout=training.layout.as_options(),
    )


def _part_suggested(
    rows: LabelledRows, numbers: list[int], has_dev: bool
) -> dict[str, LabelledRows]:
    rest, suggested = rows.parted(numbers)
    if rest.kept:
        return {"train": rest, _SUGGESTED: suggested} if suggested.kept else {}
    if not has_dev:
        raise InputError(
            f"Every labelled row of {rows.table.source} was chosen by `suggest`, and such rows are "
            "never scored. Give the earlier training file too, as in --train_file=first.csv,"
            "sheet.csv, or give a --dev_file. If it did not choose them, rename the column `row`."
        )
    return {}


def _make_splits(
    task: Task,
    files: dict[str, LabelledRows],
    splits: dict[str, Split],
    training: TrainingTable,
    options: FileOptions,
) -> TaskData:
    """From a split for each file to those of the run."""
    group, time = training.group_column, training.time_column
    train, whole = files["train"], splits["train"]
    hashes = text_hashes(whole)
    findings = list(find_give_aways(task, train, whole, hashes))
    placement = grouping = None
    if "dev" not in splits:
        units = unit_hashes(task, whole) if task.has_entity or task.normalize_tweets else hashes
        if task.is_pair and not options.keep_leaks:
            units = with_mirrors(task, whole, units)
        placement = place_rows(train, whole, units, group, time)
        findings += placement.findings
        if group is not None:
            splits["train"] = dataclasses.replace(whole, groups=placement.units)
    if group is not None:
        splits, grouping, lacking = with_groups(task, splits, files, group)
        findings += lacking
    suggested = splits.pop(_SUGGESTED, None)
    if placement is not None:
        with_test = options.splits_off_test and "test" not in splits
        carved, exceptions = split_rows(
            task, splits["train"], placement, with_test=with_test, by_time=bool(time)
        )
        splits = carved | {name: split for name, split in splits.items() if name not in carved}
        findings += exceptions
    if suggested is not None:
        splits["train"], added = add_to_training(task, splits, suggested)
        findings += added
    ours = () if options.keep_leaks else splits.keys() - files.keys()
    splits, leaks = leave_out_leaks(task, splits, carved=ours)
    spans = {}
    if placement is not None and placement.times is not None:
        for name in (name for name in splits if name == "train" or name not in files):
            spans[name] = placement.times.span(np.isin(whole.row_numbers, splits[name].row_numbers))
    findings += [*leaks, *shared_groups(splits)]
    return TaskData(task, splits, findings=tuple(findings), split_times=spans, grouping=grouping)


def _read_held_out(path: PathLike, task: Task, options: FileOptions) -> LabelledRows:
    expected = [*task.text_columns, *as_list(task.label_column)]
    table = scoring_files.open_table(path, expected, **options.reading)
    if suggested_rows(table):
        raise InputError(
            f"The rows of {table.source} were chosen by `suggest`, as its `row` and `prediction` "
            "show, so their scores would not be typical. Add it to --train_file instead or, if it "
            "did not choose them, rename the column `row`."
        )
    return scoring_files.match_rows(table, task, None, None)


def _unlabelled_rest(rows: LabelledRows) -> Iterator[Finding]:
    rest = sum(each.count for each in rows.findings if each.check == "missing_label")
    if rest > len(rows.kept):
        statement = (
            f"{len(rows.kept):,} rows are labelled and {rest:,} are not. To learn from the rest "
            "too, give the file to --unlabelled as well, or to `after-tf suggest`, which picks the "
            "rows most worth labelling"
        )
        yield about_file("mostly_unlabelled", statement, rows.table.source, count=rest)


def _check_codes(task: Task, source: str) -> Iterator[Finding]:
    uses = Counter(map(group_key, task.label_names))
    if alike := [name for name in task.label_names if uses[group_key(name)] > 1]:
        statement = (
            f"the labels {list_values(alike)} are different classes, although some differ only by "
            "leading zeros; if a spreadsheet dropped those, write them alike"
        )
        yield about_file("label_spelling", statement, source, "warning", len(alike))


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
