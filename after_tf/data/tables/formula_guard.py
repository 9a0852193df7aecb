"""The apostrophe that keeps a spreadsheet from running a text as a formula, and its removal."""

import dataclasses
import re
from collections.abc import Collection, Iterator
from typing import Any

from after_tf.data.tables.authorship import authorship_of
from after_tf.data.tables.table import Table

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_ANSWER_COLUMN = re.compile(r"(new_)*(prediction|probability_.+)", re.DOTALL)
_SPREADSHEETS = ("csv", "text", "xlsx", "xls", "ods")
_JUDGED_ROWS = 4096


def guard(text: str) -> str:
    """A text that already looks guarded gets one more apostrophe, so `unguard` is exact."""
    return f"'{text}" if _is_formula(text.lstrip("'")) else text


def unguard(value: Any) -> Any:
    return value[1:] if _is_guarded(value) else value


def without_guards(tables: Iterator[Table]) -> Iterator[Table]:
    """The parts of one file, with the texts as they were before `write_table` guarded them."""
    first = next(tables)
    if first.layout.file_format not in _SPREADSHEETS:
        guarded: Collection[int] = ()
    elif authorship := authorship_of(first.source):
        guarded = range(len(first.columns)) if authorship.guarded else ()
    else:
        guarded = _guarded_columns(first)
    yield _restored(first, guarded)
    for table in tables:
        yield _restored(table, guarded)


def _guarded_columns(table: Table) -> list[int]:
    """A copy of our output, or one that a person has filled in, is known by a model's answers.

    Where the guard was off, the texts that needed it outnumber those that only look guarded.
    """
    if not any(map(_ANSWER_COLUMN.fullmatch, table.columns)):
        return []
    samples = (column[:_JUDGED_ROWS] for column in table.cells)
    return [
        position
        for position, cells in enumerate(samples)
        if sum(map(_is_formula, cells)) < max(sum(map(_is_guarded, cells)), 1)
    ]


def _restored(table: Table, guarded: Collection[int]) -> Table:
    def restore(columns: tuple[list[Any], ...]) -> tuple[list[Any], ...]:
        return tuple(
            list(map(unguard, column)) if position in guarded else column
            for position, column in enumerate(columns)
        )

    if not guarded:
        return table
    return dataclasses.replace(
        table,
        columns=tuple(map(unguard, table.columns)),
        cells=restore(table.cells),
        originals=table.originals and restore(table.originals),
    )


def _is_formula(text: str) -> bool:
    return text.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(text)


def _is_guarded(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("'") and _is_formula(value.lstrip("'"))
