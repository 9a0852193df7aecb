"""Several training files as one table."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import PurePath

from after_tf.data.findings import Finding, about_file, list_values
from after_tf.data.own_files.label_cells import PLACEHOLDERS, label_key, split_labels
from after_tf.data.own_files.label_column import find_label_columns
from after_tf.data.own_files.label_reading import class_indices
from after_tf.data.own_files.label_sets import gather_labels
from after_tf.data.own_files.labelled_rows import label_findings, reading_notes
from after_tf.data.own_files.numbers import is_number
from after_tf.data.own_files.suggested_rows import suggested_rows
from after_tf.data.own_files.text_columns import find_text_columns, same_name
from after_tf.data.tables import Table
from after_tf.data.tables.formats.annotations.annotated import AnnotatedTable, Labels, with_labels
from after_tf.data.tables.formats.annotations.votes import vote
from after_tf.data.task import Task


@dataclasses.dataclass(frozen=True)
class Joined:
    """The rows of all the files.

    Attributes:
        suggested: The numbers of the rows that `suggest` chose.
        none_is_an_answer: Whether some file is known to mean by `[]` that no label applies.
        files: Each file, by what its row numbers were raised by.
    """

    table: Table
    suggested: list[int]
    none_is_an_answer: bool
    findings: list[Finding]
    files: dict[int, str]


def join_tables(tables: Sequence[Table], task: Task, fields: Collection[str]) -> Joined:
    """Under the first table's columns, which `task` names, and its dotted `fields`.

    A later file's row numbers are raised by a round number, which the table's source states.
    """
    first, *others = tables
    if not others:
        return Joined(first, suggested_rows(first), _says_none(first), [], {0: first.source})
    labels = _labels(first, task.label_column, task)
    task = dataclasses.replace(task, label_names=tuple(sorted(labels)))
    wanted = (*first.columns, *task.text_columns, task.label_column, *fields)
    cells = {x: list(first.column(x)) for x in wanted if x in first.columns or first.has_field(x)}
    label_values = first.values(task.label_column)
    numbers, suggested = list(first.row_numbers), suggested_rows(first)
    source, says_none = PurePath(first.source).name, _says_none(first)
    findings = [*reading_notes(first), *label_findings(first, task.label_column)]
    step = max(1000, 10 ** len(str(max(max(table.row_numbers) for table in tables))))
    for place, other in enumerate(others, 1):
        texts = find_text_columns(other, task, None)
        table, label = gather_labels(other, find_label_columns(other, task, texts))
        findings += [*reading_notes(table), *label_findings(table, label)]
        table = _with_zeros_restored(table, label, task)
        findings += _compare_labels(table, label, labels, task)
        same_layout = table.columns[: len(first.columns)] == first.columns
        roles = dict(zip((*task.text_columns, task.label_column), (*texts, label), strict=True))
        for name, column in cells.items():
            found = roles.get(name) or (
                name if name in table.columns and same_layout else same_name(table, name)
            )
            column += table.column(found) if found else [""] * len(table)
        label_values += table.values(label)
        numbers += [place * step + number for number in table.row_numbers]
        suggested += [place * step + number for number in suggested_rows(other)]
        source += f" + {PurePath(table.source).name} (rows from {place * step + 1})"
        says_none = says_none or _says_none(table)
    originals = tuple((cells | {task.label_column: label_values}).values())
    whole = Table(
        source, tuple(cells), first.has_header, tuple(cells.values()), numbers, originals=originals
    )
    exports = [isinstance(table, AnnotatedTable) for table in tables if not suggested_rows(table)]
    if len(exports) > 1 and all(exports):
        whole = _one_row_a_text(whole, task, set(suggested))
    files = {place * step: table.source for place, table in enumerate(tables)}
    return Joined(whole, suggested, says_none, findings, files)


def _with_zeros_restored(table: Table, column: str, task: Task) -> Table:
    """A spreadsheet saves the first file's class `07` as `7`."""
    names = {key: task.label_names[index] for key, index in class_indices(task).items()}
    cells = table.column(column)
    keys = {cell: label_key(cell) for cell in set(cells)}
    codes = {cell: names[key] for cell, key in keys.items() if names.get(key, key) != key}
    if not codes:
        return table
    answers = [(codes.get(cell, cell),) for cell in cells]
    return with_labels(table, {column: Labels(answers)}, none_is_an_answer=_says_none(table))


def _says_none(table: Table) -> bool:
    return isinstance(table, AnnotatedTable) and table.none_is_an_answer


def _one_row_a_text(table: Table, task: Task, suggested: set[int]) -> Table:
    """doccano, for one, exports a file for each annotator, and every text is in each."""
    cells = table.column(task.label_column)
    answers = {cell: tuple(sorted(split_labels(cell, task.label_separator))) for cell in set(cells)}
    copies = defaultdict(list)
    for row, texts in enumerate(zip(*map(table.column, task.text_columns), strict=True)):
        copies[texts, table.row_numbers[row] in suggested].append(row)
    ballots = [[answers[cells[row]] for row in rows if cells[row]] for rows in copies.values()]
    first_rows = [rows[0] for rows in copies.values()]
    labels = vote(ballots, table.source, [table.row_numbers[row] for row in first_rows])
    return with_labels(table, {task.label_column: labels}, rows=first_rows)


def _labels(table: Table, column: str, task: Task) -> set[str]:
    cells = set(table.column(column))
    found = {label_key(x) for cell in cells for x in split_labels(cell, task.label_separator)}
    return found - PLACEHOLDERS


def _compare_labels(table: Table, column: str, first: set[str], task: Task) -> list[Finding]:
    own = _labels(table, column, task)
    if not own:
        statement = f"no row has a label in column {column!r}, so the file adds nothing"
        return [about_file("missing_label", statement, table.source, "warning")]
    if len(first) > 1 and own.isdisjoint(first) and not all(map(is_number, own | first)):
        statement = (
            f"column {column!r} has none of the first training file's labels, so "
            f"{list_values(sorted(own))} will be learnt beside {list_values(sorted(first))}"
        )
        return [about_file("other_labels", statement, table.source, "warning", len(own))]
    if column != task.label_column:
        return [about_file("columns", f"the label is read from {column!r}", table.source)]
    return []
