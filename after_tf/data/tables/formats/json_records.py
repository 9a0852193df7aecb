"""JSON values, one for each row, as a table."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from after_tf.data.tables import limits
from after_tf.data.tables.grid import arrange_values
from after_tf.data.tables.notes import Tally, bad_rows, notes_of
from after_tf.data.tables.parts import assemble
from after_tf.data.tables.request import Request
from after_tf.data.tables.table import ABSENT, Layout, Table
from after_tf.data.tables.values import plain_text
from after_tf.errors import InputError

Records = Callable[[], Iterator[tuple[int, Any]]]


def read_records(records: Records, layout: Layout, request: Request) -> Iterable[Table]:
    """Reads numbered values that are all objects, all lists, or all single values."""
    kind = next((_kind(record) for _, record in records() if record is not None), dict)
    if kind is list:
        rows = [(number, row or []) for number, row in _of_kind(records(), list, request, None)]
        if request.header is None and any(isinstance(cell, dict) for cell in rows[0][1]):
            request = replace(request, header=False)  # An object is no column's name.
        return [arrange_values(rows, layout, request)]

    def parts() -> Iterator[Table]:
        keys: dict[str, None] = {}
        bad, count = bad_rows(), 0
        rows = _of_kind(records(), kind, request, bad if request.skip_bad_rows else None)
        while True:
            part = dict(islice(rows, request.part_rows))
            count += len(part)
            found = [{"": r} if kind is str else r or {} for r in part.values()]
            for record in found:
                if not record.keys() <= keys.keys():
                    keys.update(dict.fromkeys(record))
                    limits.check(request.source, len(keys), limits.COLUMNS, "columns")
            names = list(keys)
            if not part and not keys:
                # Without a record nothing names the columns, and nothing contradicts the caller.
                names = [""] if count else list(request.expected_columns) or [""]
            values = [[record.get(name, ABSENT) for record in found] for name in names]
            table = Table.from_values(request.source, names, values, list(part), layout=layout)
            yield replace(table, has_header=kind is not str, notes=notes_of(bad))
            if not part:
                return

    return assemble(parts, request)


def _kind(record: Any) -> type:
    return type(record) if isinstance(record, dict | list) else str


def _of_kind(
    records: Iterator[tuple[int, Any]], kind: type, request: Request, bad: Tally | None
) -> Iterator[tuple[int, Any]]:
    for number, record in records:
        if type(record) is kind or record is None or _kind(record) is kind:
            yield number, record
        elif bad is not None:
            bad.add(number)
        else:
            raise InputError(
                f"{request.source}, row {number}: {plain_text(record)[:40]!r} is not the same kind "
                "of value as the rows before it. Make every row an object with the same keys."
            )
