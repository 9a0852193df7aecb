"""Whether a label column holds classes, sets of labels or scores."""

import dataclasses
from collections import Counter
from collections.abc import Mapping

from after_tf.config.data_options import FileOptions
from after_tf.data.findings import Finding, about_file, about_rows, counted, list_rows, list_values
from after_tf.data.own_files.label_cells import PLACEHOLDERS, is_blank, label_key, list_items
from after_tf.data.own_files.labelled_rows import refuse_nested_labels, rows_holding
from after_tf.data.own_files.numbers import is_number, read_numbers
from after_tf.data.tables.table import Table, fold
from after_tf.errors import InputError
from after_tf.tasks import CLASSIFICATION, MULTI_LABEL, REGRESSION, TASK_TYPES, TaskType

_SEPARATORS = "|;,"
_RARER_SEPARATORS = "/+& "
_CLASS_NAMES = ("class", "category", "code", "intent", "topic")
_MANY_CLASSES = 20
_STRAY_SHARE = 0.05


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


def find_label_format(table: Table, column: str, options: FileOptions) -> LabelFormat:
    """The format that the options give, or else the one that the labels show."""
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

    if lists := [items for cell in counts if (items := list_items(cell))]:
        _refuse_indicators(lists, where)
        return LabelFormat(MULTI_LABEL)
    if given:
        return _with_only_separator(counts, where, table.source)

    numbers = [cell for cell in counts if is_number(cell)]
    numeric = sum(counts[cell] for cell in numbers) >= 0.8 * counts.total()
    values = read_numbers(numbers, where) if numeric and not _are_joined_numbers(counts) else {}
    if not all(value.is_integer() for value in values.values()):
        _refuse_doubtful_scores(table, column, counts, values)
        return LabelFormat(REGRESSION)
    findings = _check_joined(table, column, counts)
    findings += _check_class_count(counts, numeric, where, table.source)
    return LabelFormat(CLASSIFICATION, None, findings)


def _refuse_doubtful_scores(
    table: Table, column: str, counts: Counter[str], values: Mapping[str, float]
) -> None:
    """A slip among class numbers, or classes numbered `1.1`, must not make a regression."""
    fractions = {cell for cell, value in values.items() if not value.is_integer()}
    stray = sum(counts[cell] for cell in fractions) <= _STRAY_SHARE * counts.total()
    if (stray and len(values) <= _MANY_CLASSES) or fold(column) in _CLASS_NAMES:
        rows = rows_holding(table, column, fractions)
        raise InputError(
            f"Column {column!r} of {table.source} looks like classes but has fractions, such as "
            f"{list_values(sorted(fractions), 3)} ({list_rows(rows)}). Correct them, or pass "
            "--task_type=classification or --task_type=regression."
        )


def _refuse_indicators(lists: list[list[str]], where: str) -> None:
    width = len(lists[0])
    bits = all(len(items) == width and {*map(label_key, items)} <= {"0", "1"} for items in lists)
    if bits and any(len(set(items)) < width for items in lists):
        raise InputError(
            f"{where} holds lists of {width} zeros and ones, which do not name their labels. "
            'List the labels that each row has instead, as in ["billing", "urgent"].'
        )


def _with_only_separator(counts: Counter[str], where: str, source: str) -> LabelFormat:
    used = [mark for mark in _SEPARATORS if any(mark in cell for cell in counts)]
    if len(used) != 1:
        raise InputError(
            f"{where} holds neither lists nor one obvious separator. Pass --label_separator with "
            "what stands between the labels of a row."
        )
    note = about_file("label_separator", f"labels are split at {used[0]!r}", source)
    return LabelFormat(MULTI_LABEL, used[0], (note,))


def _are_joined_numbers(counts: Counter[str]) -> bool:
    """Whether `1,3` reads better as two class numbers than as a fraction."""
    joined = [cell.strip().split(",") for cell in counts if "," in cell]
    alone = {cell.strip() for cell in counts}
    return len({parts[-1] for parts in joined}) > 1 and all(
        len(set(parts)) == len(parts) and alone.issuperset(parts) for parts in joined
    )


def _check_joined(table: Table, column: str, counts: Counter[str]) -> tuple[Finding, ...]:
    """Looks for classes that are other classes joined, as `billing|urgent` is."""
    alone = set(map(label_key, counts))
    for mark in _SEPARATORS + _RARER_SEPARATORS:
        parts = {
            cell: {*map(label_key, cell.split(mark))} - {""} for cell in counts if mark in cell
        }
        parts = {cell: found for cell, found in parts.items() if len(found) > 1}
        known = alone
        if mark in _SEPARATORS:
            sets = set(map(frozenset, parts.values()))
            uses = Counter(part for found in sets for part in found)
            known = alone | {part for part, count in uses.items() if count > 1}
        joined = {cell for cell, found in parts.items() if found <= known}
        if len(joined) < (1 if mark in _SEPARATORS else 2):
            continue
        rows = rows_holding(table, column, joined)
        statement = (
            f"{counted(len(rows), 'row seems', 'rows seem')} to hold several labels in column "
            f"{column!r}, such as {list_values(sorted(joined), 3)}"
        )
        finding = about_rows("joined_labels", statement, table.source, rows)
        if len(rows) <= _STRAY_SHARE * counts.total():
            return (finding,)
        mend = f"--label_separator={mark!r} if they do"
        if all(map(is_number, joined)):
            mend += ", --task_type=regression if they are scores"
        raise InputError(
            f"{finding.message} Pass {mend}, or --task_type=classification to keep each "
            "combination as one class."
        )
    return ()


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
