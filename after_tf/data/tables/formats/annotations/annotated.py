"""What every tool's export is turned into: a row for each text, and a column for each question."""

import dataclasses
import json
from collections.abc import Collection, Mapping, Sequence

from after_tf.data.findings import Finding, about_rows, counted
from after_tf.data.tables.table import Table

Answer = tuple[str, ...]
"""The labels that a text was given, in sorted order. Empty if none applies."""


@dataclasses.dataclass(frozen=True)
class Labels:
    """A column of answers, with None where there is none, and what reading them found."""

    answers: Sequence[Answer | None]
    findings: tuple[Finding, ...] = ()


@dataclasses.dataclass(frozen=True)
class AnnotatedTable(Table):
    """A table whose labels were gathered from a tool's own layout.

    Attributes:
        label_findings: For each column that may hold the labels, what reading it found.
        none_is_an_answer: Whether `[]` surely means that no label applies, and not unlabelled.
    """

    label_findings: Mapping[str, tuple[Finding, ...]] = dataclasses.field(default_factory=dict)
    none_is_an_answer: bool = False


def with_labels(
    table: Table,
    labels: Mapping[str, Labels],
    *,
    rows: Sequence[int] | None = None,
    without: Collection[str] = (),
    none_is_an_answer: bool = False,
) -> AnnotatedTable:
    """The table's `rows`, by default all, with `labels` added or in place of their namesakes."""
    rows = range(len(table)) if rows is None else rows
    cells, values = {}, {}
    for name, column in zip(table.columns, table.cells, strict=True):
        if name not in without:
            cells[name] = values[name] = [column[row] for row in rows]
            if table.originals is not None or table.arrow is not None:
                values[name] = list(map(table.values(name).__getitem__, rows))
    for name, each in labels.items():
        cells[name] = values[name] = _cells(each.answers)
    return AnnotatedTable(
        table.source,
        tuple(cells),
        table.has_header,
        tuple(cells.values()),
        [table.row_numbers[row] for row in rows],
        notes=table.notes,
        layout=table.layout,
        originals=tuple(values.values()),
        label_findings={name: each.findings for name, each in labels.items()},
        none_is_an_answer=none_is_an_answer,
    )


def cells_or_blanks(table: Table, name: str) -> list[str]:
    """Of a column that an export may lack."""
    return table.column(name) if name in table.columns else [""] * len(table)


def has_several(answers: Collection[Answer | None]) -> bool:
    return any(answer and len(answer) > 1 for answer in answers)


def _cells(answers: Sequence[Answer | None]) -> list[str]:
    distinct = {answer for answer in answers if answer is not None}
    lists = has_several(distinct)
    written: dict[Answer | None, str] = {
        answer: json.dumps(answer, ensure_ascii=False) if lists or not answer else answer[0]
        for answer in distinct
    }
    return [written.get(answer, "") for answer in answers]


def not_labels(source: str, rows: Sequence[int], why: str) -> tuple[Finding, ...]:
    """Counts the annotations that are passed over."""
    if not rows:
        return ()
    count = counted(len(rows), "annotation was", "annotations were")
    statement = f"{count} {why}, and so not taken as a label"
    return (about_rows("rejected_annotation", statement, source, rows, "note"),)
