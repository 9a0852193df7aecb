"""Rows to bytes, in each format that can be written."""

import json
import math
import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain, islice
from typing import IO

from after_tf.data.tables.values import plain_text
from after_tf.errors import InputError

Value = str | float | int | bool
Rows = Iterable[Sequence[Value]]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?", re.ASCII)
_EXCEL_DIGITS = 15
_EXCEL_CELL_CHARACTERS = 32_767
_NEEDS_XML_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ROW_GROUP_ROWS = 16_384


def _write_separated(
    separator: str, file: IO[bytes], columns: Sequence[str], rows: Rows, name: str
) -> None:
    # Before Python 3.11.8 the csv module leaves a lone CR unquoted, which splits the row.
    # Other separators are quoted too where a reader could take them for this file's.
    wide_tsv = separator == "\t" and len(columns) > 1
    needs_quotes = re.compile('["\r\n\t]' if wide_tsv else '["\r\n\t,;|]').search
    for row in chain([columns], rows):
        cells = [_inert(plain_text(value)) for value in row]
        blank = not "".join(cells).strip()
        line = separator.join(
            '"' + cell.replace('"', '""') + '"' if blank or needs_quotes(cell) else cell
            for cell in cells
        )
        file.write(f"{line}\n".encode())


def _inert(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(text) else text


def _record(columns: Sequence[str], row: Sequence[Value]) -> bytes:
    record = {column: _json_value(value) for column, value in zip(columns, row, strict=True)}
    return plain_text(record).encode()


def _json_value(value: Value) -> Value | None:
    if isinstance(value, float) and not math.isfinite(value):
        return plain_text(value) or None
    return value


def _write_json_lines(file: IO[bytes], columns: Sequence[str], rows: Rows, name: str) -> None:
    for row in rows:
        file.write(_record(columns, row) + b"\n")


def _write_json(file: IO[bytes], columns: Sequence[str], rows: Rows, name: str) -> None:
    file.write(b"[")
    for index, row in enumerate(rows):
        file.write((b",\n" if index else b"\n") + _record(columns, row))
    file.write(b"\n]\n")


def _write_parquet(file: IO[bytes], columns: Sequence[str], rows: Rows, name: str) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    arrow_types = {
        frozenset({bool}): pa.bool_(),
        frozenset({int}): pa.int64(),
        frozenset({float}): pa.float64(),
        frozenset({int, float}): pa.float64(),
    }
    # The schema comes first but depends on the last row, so the rows wait on disk.
    with tempfile.TemporaryFile("w+") as waiting:
        seen: list[set[type]] = [set() for _ in columns]
        for row in rows:
            for kinds, value in zip(seen, row, strict=True):
                kinds.add(str if isinstance(value, int) and abs(value) >= 2**63 else type(value))
            waiting.write(json.dumps(row) + "\n")
        types = [arrow_types.get(frozenset(kinds), pa.string()) for kinds in seen]
        schema = pa.schema(list(zip(columns, types, strict=True)))
        waiting.seek(0)
        with pq.ParquetWriter(file, schema) as writer:
            while group := [json.loads(line) for line in islice(waiting, _ROW_GROUP_ROWS)]:
                casts = {pa.string(): plain_text, pa.float64(): float}
                arrays = [
                    pa.array(list(map(casts[kind], values)) if kind in casts else values, kind)
                    for kind, values in zip(types, zip(*group, strict=True), strict=True)
                ]
                writer.write_table(pa.Table.from_arrays(arrays, schema=schema))


def _write_workbook(file: IO[bytes], columns: Sequence[str], rows: Rows, name: str) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    from after_tf.data.tables.formats.workbook import SHEET_ROWS

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")

    def cell(value: Value, number: int, keep_empty: bool) -> object:
        if number > 1 and (stored := _excel_number(value)) is not None:
            return stored
        text = _NEEDS_XML_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", plain_text(value))
        # openpyxl would cut a longer text without a word.
        if len(text) > _EXCEL_CELL_CHARACTERS or number > SHEET_ROWS:
            raise InputError(
                f"{name}, row {number}: a worksheet holds {SHEET_ROWS:,} rows and "
                f"{_EXCEL_CELL_CHARACTERS:,} characters a cell. Write CSV or Parquet instead."
            )
        if not text and not keep_empty:
            return None
        result = WriteOnlyCell(sheet, text)
        result.data_type = "s"  # openpyxl takes "=..." for a formula and "#N/A" for an error.
        return result

    try:
        for number, row in enumerate(chain([columns], rows), 1):
            blank = not "".join(map(plain_text, row)).strip()
            sheet.append([cell("" if blank else value, number, blank) for value in row])
    finally:
        # Saving is also the only public way to have openpyxl delete its copy of the rows.
        book.save(file)


def _excel_number(value: Value) -> Value | None:
    """The value as a number, unless that would alter it, as it would `007` or a 19-digit id."""
    if isinstance(value, bool) or (isinstance(value, float) and math.isfinite(value)):
        return value
    text = str(value)
    if _PLAIN_NUMBER.fullmatch(text) and sum(map(str.isdigit, text)) <= _EXCEL_DIGITS:
        return float(text) if "." in text else int(text)
    return None


ENCODERS: dict[str, Callable[[IO[bytes], Sequence[str], Rows, str], None]] = {
    "csv": partial(_write_separated, ","),
    "tsv": partial(_write_separated, "\t"),
    "jsonl": _write_json_lines,
    "json": _write_json,
    "parquet": _write_parquet,
    "xlsx": _write_workbook,
}
