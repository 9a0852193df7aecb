"""The usable rows of one file, and an account of the rest."""

import dataclasses
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from after_tf.data.findings import (
    Finding,
    about_rows,
    counted,
    list_rows,
    list_values,
    reading_note,
)
from after_tf.data.own_files import label_cells
from after_tf.data.own_files.label_cells import PLACEHOLDERS, is_blank, label_key
from after_tf.data.own_files.label_reading import class_indices, read_cells
from after_tf.data.tables.formats.annotations.annotated import AnnotatedTable
from after_tf.data.tables.table import Table
from after_tf.data.task import Split, Task
from after_tf.errors import InputError

MAX_LABEL_CELLS = 250_000_000
"""Rows times labels of a multi-label file: 1 GB as float32."""


@dataclasses.dataclass(frozen=True, eq=False)
class LabelledRows:
    """A table whose label cells have been read.

    Attributes:
        kept: The indices of the rows that have a text and a label.
        labels: The labels, as written, in each distinct cell. Empty for regression.
        scores: The value of each distinct cell. Empty unless for regression.
    """

    table: Table
    text_columns: tuple[str, ...]
    label_column: str
    kept: list[int]
    labels: Mapping[str, tuple[str, ...]]
    scores: Mapping[str, float]
    findings: tuple[Finding, ...]

    def kept_cells(self, column: str) -> list[str]:
        cells = self.table.column(column)
        return cells if len(self.kept) == len(cells) else [cells[i] for i in self.kept]

    def parted(self, numbers: Collection[int]) -> tuple["LabelledRows", "LabelledRows"]:
        """Without the rows of these numbers, and with only those."""
        wanted, own = set(numbers), self.table.row_numbers
        without = dataclasses.replace(self, kept=[i for i in self.kept if own[i] not in wanted])
        return without, dataclasses.replace(self, kept=[i for i in self.kept if own[i] in wanted])

    def spellings(self) -> Counter[str]:
        """How many usable rows have each label, as written."""
        counts: Counter[str] = Counter()
        for cell, count in Counter(self.kept_cells(self.label_column)).items():
            for label in self.labels.get(cell, ()):
                counts[label] += count
        return counts

    def key_counts(self) -> Counter[str]:
        """How many rows have each label key, those without a text included."""
        counts: Counter[str] = Counter()
        for cell, count in Counter(self.table.column(self.label_column)).items():
            for key in set(map(label_key, self.labels.get(cell, ()))):
                counts[key] += count
        return counts

    def rows_with(self, spellings: Collection[str]) -> list[int]:
        """The numbers of the usable rows that have any of these labels, as written."""
        cells = {cell for cell, found in self.labels.items() if any(x in spellings for x in found)}
        column = self.table.column(self.label_column)
        return [self.table.row_numbers[i] for i in self.kept if column[i] in cells]

    def to_split(self, task: Task) -> Split:
        """The usable rows, all of whose labels the task must know."""
        cells, index = self.kept_cells(self.label_column), class_indices(task)
        if not task.task_type.has_classes:
            labels = np.array([self.scores[cell] for cell in cells], np.float32)
        else:
            ids = {cell: [index[label_key(x)] for x in self.labels[cell]] for cell in set(cells)}
            if task.task_type.one_class_a_row:
                labels = np.array([ids[cell][0] for cell in cells], np.int32)
            else:
                labels = self._indicators([ids[cell] for cell in cells], task.num_outputs)
        texts = tuple(map(self.kept_cells, self.text_columns))
        return Split(texts, labels, self.table.source, np.array(self.table.row_numbers)[self.kept])

    def _indicators(self, rows: list[list[int]], width: int) -> np.ndarray:
        if len(rows) * width > MAX_LABEL_CELLS:
            raise InputError(
                f"{self.table.source} has {len(rows):,} rows and {width:,} different labels; their "
                f"product may be at most {MAX_LABEL_CELLS:,}. Remove the rarest labels, or check "
                "--label_column and --label_separator."
            )
        matrix = np.zeros((len(rows), width), np.float32)
        row_indices = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
        matrix[row_indices, [index for row in rows for index in row]] = 1
        return matrix


def read_rows(
    table: Table, text_columns: tuple[str, ...], label_column: str, task: Task
) -> LabelledRows:
    """Reads the labels as the task's type says, and sets aside rows without a text or a label."""
    if label_column in text_columns:
        raise both_text_and_label(table, label_column)
    cells = table.column(label_column)
    distinct = {cell for cell in set(cells) if not is_blank(cell)}
    refuse_nested_labels(table, label_column, distinct)
    labels, scores = read_cells(distinct, task, f"Column {label_column!r} of {table.source}")

    usable = scores or labels
    has_label = np.array([cell in usable for cell in cells], bool)
    filled = [[bool(text.strip()) for text in table.column(name)] for name in text_columns]
    has_text = np.any(filled, axis=0)
    findings = (
        *label_findings(table, label_column),
        *_set_aside(table, label_column, has_text, has_label, task),
    )
    kept = np.flatnonzero(has_text & has_label).tolist()
    # Rows that are yet to be labelled are no sign of a wrong column. Any others are.
    to_label = {cell for cell in set(cells) - usable.keys() if _is_unlabelled(cell)}
    if not kept or len(kept) < sum(cell not in to_label for cell in cells) / 2:
        raise InputError(
            f"{table.source} has {'only ' + format(len(kept), ',') if kept else 'no'} usable rows "
            f"of {len(table):,}. {' '.join(finding.message for finding in findings)} Fill in or "
            "remove those rows, or check --text_columns and --label_column; `predict` takes rows "
            "without labels."
        )
    findings = (*reading_notes(table), *findings)
    return LabelledRows(table, text_columns, label_column, kept, labels, scores, findings)


def both_text_and_label(table: Table, column: str) -> InputError:
    return InputError(
        f"Column {column!r} of {table.source} is given as both a text and the label. "
        "Name different columns in --text_columns and --label_column."
    )


def reading_notes(table: Table) -> Iterator[Finding]:
    """What was skipped or assumed on the way to the table."""
    return (reading_note(table.source, note) for note in table.notes)


def label_findings(table: Table, column: str) -> tuple[Finding, ...]:
    """What was found in gathering the column's labels from an export, or from other columns."""
    return table.label_findings.get(column, ()) if isinstance(table, AnnotatedTable) else ()


def _is_unlabelled(cell: str) -> bool:
    return label_key(cell) in PLACEHOLDERS or not label_cells.split_labels(cell, None)


def rows_holding(table: Table, column: str, cells: Collection[str]) -> list[int]:
    """The numbers of the rows that have one of `cells` in the column."""
    numbered = zip(table.row_numbers, table.column(column), strict=True)
    return [row for row, cell in numbered if cell in cells]


def refuse_nested_labels(table: Table, column: str, distinct: Collection[str]) -> None:
    """Refuses mappings and lists of records among the column's `distinct` cells."""
    if nested := set(filter(label_cells.is_structured, distinct)):
        rows = rows_holding(table, column, nested)
        raise InputError(
            f"Column {column!r} of {table.source} holds nested values, such as "
            f"{list_values([min(nested)])}, and not labels ({list_rows(rows)}). Give each label a "
            "row of its own, with what it refers to as a second text column, or name another "
            "--label_column."
        )


def _set_aside(
    table: Table, column: str, has_text: np.ndarray, has_label: np.ndarray, task: Task
) -> Iterator[Finding]:
    numbers, cells = np.array(table.row_numbers), table.column(column)
    if len(rows := numbers[~has_text]):
        statement = f"{counted(len(rows), 'row is', 'rows are')} left out for having no text"
        yield about_rows("empty_text", statement, table.source, rows)
    if len(missing := np.flatnonzero(has_text & ~has_label)):
        what = "label" if task.task_type.has_classes else "number"
        statement = (
            f"{counted(len(missing), 'row is', 'rows are')} left out for having no {what} in "
            f"column {column!r}"
        )
        if written := sorted({cells[i].strip() for i in missing} - {""}):
            statement += f", where some have {list_values(written, 3)}"
        if task.task_type.several_labels_a_row:
            statement += "; write [] where no label applies"
        elif any(label_cells.list_items(cell) == [] for cell in written):
            statement += "; pass --task_type=multi_label if that means that no label applies"
        yield about_rows("missing_label", statement, table.source, numbers[missing])
