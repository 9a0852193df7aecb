"""Whether a label column holds classes, sets of labels or scores."""

import dataclasses
import re
from collections import Counter
from collections.abc import Mapping

from after_tf.config.data_options import FileOptions
from after_tf.data.findings import Finding, about_file, about_rows, counted, list_rows, list_values
from after_tf.data.own_files.joined_labels import STRAY_SHARE, check_joined
from after_tf.data.own_files.label_cells import (
    PLACEHOLDERS,
    group_key,
    is_blank,
    label_key,
    list_items,
    only_labels,
)
from after_tf.data.own_files.labelled_rows import refuse_nested_labels, rows_holding
from after_tf.data.own_files.numbers import is_number, read_amounts, without_unit
from after_tf.data.tables.names import name_parts
from after_tf.data.tables.table import Table
from after_tf.errors import InputError
from after_tf.tasks import CLASSIFICATION, MULTI_LABEL, REGRESSION, TASK_TYPES, TaskType

_CLASS_NAMES = ("class", "category", "code", "intent", "topic", "section", "chapter", "clause")
_MANY_CLASSES = 20


@dataclasses.dataclass(frozen=True)
class LabelFormat:
    """How to read the label column."""

    task_type: TaskType
    separator: str | None = None
    findings: tuple[Finding, ...] = ()


def check_type_options(options: FileOptions) -> None:
    """Refuses a separator for a task type that takes none."""
    given = TASK_TYPES.get(options.task_type or "")
    if given and options.label_separator and not given.several_labels_a_row:
        raise InputError(
            f"--label_separator makes a multi-label task, but --task_type is {options.task_type}. "
            "Leave one of them out."
        )


def find_label_format(
    table: Table, column: str, options: FileOptions, *, none_is_an_answer: bool
) -> LabelFormat:
    """The format that the options give, or else the one that the labels show.

    `none_is_an_answer` says that `[]` is known not to stand for an unlabelled row.
    """
    if options.label_separator:
        return LabelFormat(MULTI_LABEL, options.label_separator)
    given = TASK_TYPES.get(options.task_type or "")
    if given and not given.several_labels_a_row:
        return LabelFormat(given)
    where = f"Column {column!r} of {table.source}"
    counts = Counter(table.column(column))
    for cell in [cell for cell in counts if is_blank(cell) or cell.strip().lower() in PLACEHOLDERS]:
        del counts[cell]
    refuse_nested_labels(table, column, counts)

    lists = {cell: items for cell in counts if (items := list_items(cell)) is not None}
    plain = Counter({cell: count for cell, count in counts.items() if cell not in lists})
    if given and not any(lists.values()):
        return _with_only_separator(table, column, plain)
    if given or (lists and _are_sets(table, column, counts, lists, none_is_an_answer)):
        rows = rows_holding(table, column, {cell for cell in lists if not lists[cell]})
        statement = (
            f"no label is taken to apply to {counted(len(rows), 'row', 'rows')}; empty the cell of "
            "a row that is yet to be labelled"
        )
        note = about_rows("no_label_applies", statement, table.source, rows, "note")
        return LabelFormat(MULTI_LABEL, None, (note,) if rows else ())
    for cell, label in only_labels(counts).items():
        count = counts.pop(cell)
        if label:
            counts[label] += count

    numbers = [cell for cell in counts if is_number(without_unit(cell))]
    numeric = sum(counts[cell] for cell in numbers) >= 0.8 * counts.total()
    values = read_amounts(numbers, where) if numeric and not _are_joined_numbers(counts) else {}
    if not all(value.is_integer() for value in values.values()):
        _refuse_doubtful_scores(table, column, counts, values)
        return LabelFormat(REGRESSION)
    _refuse_lost_zeros(counts, where)
    findings = check_joined(table, column, plain)
    findings += _check_class_count(counts, numeric, where, table.source)
    return LabelFormat(CLASSIFICATION, None, findings)


def _are_sets(
    table: Table,
    column: str,
    counts: Counter[str],
    lists: Mapping[str, list[str]],
    none_is_an_answer: bool,
) -> bool:
    """Whether a row may have several labels. Many tools write even a single class as a list."""
    only, strays = only_labels(counts), STRAY_SHARE * counts.total()
    if not (several := counts.keys() - only.keys()):
        empty = sum(counts[cell] for cell, label in only.items() if not label)
        classes = {label_key(label) for label in only.values() if label}
        return empty > 0 and (len(classes) == 1 or (none_is_an_answer and empty > strays))
    where = f"Column {column!r} of {table.source}"
    items = {item for found in lists.values() for item in found}
    are_vectors = len(set(map(len, lists.values()))) == 1 and all(map(is_number, items))
    if are_vectors and not all(x.is_integer() for x in read_amounts(items, where).values()):
        raise InputError(
            f"{where} holds lists of fractions, such as {list_values([min(several)])}, which look "
            "like scores. Give each row its labels, or pass --task_type=multi_label."
        )
    mostly_plain = sum(counts[cell] for cell in lists) < counts.total() / 2
    if mostly_plain and sum(counts[cell] for cell in several) <= strays:
        raise InputError(
            f"{where} has one label in most rows, but lists several in a few, such as "
            f"{list_values([min(several)])} ({list_rows(rows_holding(table, column, several))}). "
            "Choose one label for those, or pass --task_type=multi_label."
        )
    return True


def _refuse_doubtful_scores(
    table: Table, column: str, counts: Counter[str], values: Mapping[str, float]
) -> None:
    """A slip among class numbers, or classes numbered `1.1`, must not make a regression."""
    fractions = {cell for cell, value in values.items() if not value.is_integer()}
    stray = sum(counts[cell] for cell in fractions) <= STRAY_SHARE * counts.total()
    named = name_parts(column)[-1:] in [(name,) for name in _CLASS_NAMES]
    doubts = _section_numbers({cell.strip() for cell in counts})
    if doubts or named or (stray and len(values) <= _MANY_CLASSES):
        doubts = doubts or fractions
        rows = rows_holding(table, column, {c for c in counts if c.strip() in doubts} | doubts)
        raise InputError(
            f"Column {column!r} of {table.source} looks like classes but has fractions, such as "
            f"{list_values(sorted(doubts), 3)} ({list_rows(rows)}). Correct them, or pass "
            "--task_type=classification or --task_type=regression."
        )


def _refuse_lost_zeros(counts: Counter[str], where: str) -> None:
    """One such pair may be two codes, but several are more often rows that a spreadsheet saved."""
    keys = set(map(label_key, counts))
    padded = sorted(key for key in keys if re.fullmatch(r"0\d+", key) and group_key(key) in keys)
    if len(padded) > 1:
        raise InputError(
            f"{where} has labels both with and without leading zeros, such as {padded[0]!r} and "
            f"{group_key(padded[0])!r}. Write each class in one way or, if they are different "
            "classes, pass --task_type=classification."
        )


def _section_numbers(cells: set[str]) -> set[str]:
    """The cells that no column of scores would have: `1.2.3`, or both `1.1` and `1.10`."""
    deeper = {c for c in cells if re.fullmatch(r"\d+(?:\.\d+){2,}", c) and not is_number(c)}
    if not all(re.fullmatch(r"[1-9]\d*(?:\.(?:0|[1-9]\d?))*", c) for c in cells if is_number(c)):
        return deeper
    tens = {cell for cell in cells if re.fullmatch(r"\d+\.[1-9]0", cell) and cell[:-1] in cells}
    return deeper | tens | {cell[:-1] for cell in tens}


def _with_only_separator(table: Table, column: str, counts: Counter[str]) -> LabelFormat:
    used = [mark for mark in "|;," if any(mark in cell for cell in counts)]
    if len(used) > 1:
        raise InputError(
            f"Column {column!r} of {table.source} holds neither lists nor one obvious separator. "
            "Pass --label_separator with what stands between the labels of a row."
        )
    if not used:
        return LabelFormat(MULTI_LABEL, None, check_joined(table, column, counts))
    note = about_file("label_separator", f"labels are split at {used[0]!r}", table.source)
    return LabelFormat(MULTI_LABEL, used[0], (note,))


def _are_joined_numbers(counts: Counter[str]) -> bool:
    """Whether `1,3` reads better as two class numbers than as a fraction."""
    joined = [cell.strip().split(",") for cell in counts if "," in cell]
    alone = {cell.strip() for cell in counts}
    return len({parts[-1] for parts in joined}) > 1 and all(
        len(set(parts)) == len(parts) and alone.issuperset(parts) for parts in joined
    )


def _check_class_count(
    counts: Counter[str], numeric: bool, where: str, source: str
) -> tuple[Finding, ...]:
    classes = len(set(map(label_key, counts)))
    if classes <= _MANY_CLASSES:
        return ()
    if classes > counts.total() / 2:
        mend = "--task_type=regression for scores" if numeric else "--label_separator for lists"
        raise InputError(
            f"{where} has {classes:,} different values in {counts.total():,} rows, too many to be "
            f"classes. Pass another --label_column, {mend}, or --task_type=classification if they "
            "are classes after all."
        )
    if not numeric:
        return ()
    statement = (
        f"the {classes:,} different whole numbers are taken as classes; pass "
        "--task_type=regression if they are amounts"
    )
    return (about_file("many_classes", statement, source, "warning", classes),)
