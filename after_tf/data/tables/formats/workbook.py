"""Spreadsheets: xlsx, xls and ods."""

import io
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from typing import IO, Any

import python_calamine as calamine

from after_tf.data.tables import limits
from after_tf.data.tables.content import Content
from after_tf.data.tables.formats.xlsx import prepare_sheet
from after_tf.data.tables.grid import arrange_values
from after_tf.data.tables.layout.sheet import TOP_ROWS, choose_sheet
from after_tf.data.tables.request import Request
from after_tf.data.tables.table import Layout, Table, list_columns
from after_tf.data.tables.values import plain_text
from after_tf.errors import InputError


def read_workbook(content: Content, request: Request) -> Iterable[Table]:
    """Reads the one sheet that holds the table. The workbook is held in memory."""
    source = request.source
    limits.check(source, content.size, limits.WORKBOOK_BYTES, "bytes")
    try:
        with content.open_seekable() as file:
            kind, data = _unpack(file, content) if content.head[:2] == b"PK" else ("xls", file)
            book = calamine.CalamineWorkbook.from_filelike(data)
        name, rows, others = _read_sheet(book, request)
    except (InputError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in calamine is no Exception.
        raise InputError(
            f"{source} is a spreadsheet that is truncated or damaged, has a password, or is too "
            f"large ({error}). Save it again, as xlsx or CSV."
        ) from error
    table = arrange_values(rows, Layout(kind, sheet=name), request, _text)
    note = f"Read the sheet {name!r}; skipped {list_columns(others)}."
    return [replace(table, notes=(note, *table.notes)) if others else table]


def _unpack(file: IO[bytes], content: Content) -> tuple[str, IO[bytes]]:
    """The format and the workbook for calamine to read. Refuses other zip files, and bombs."""
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        # zipfile stops at the declared size, so a false one gains nothing.
        size = sum(member.file_size for member in archive.infolist())
        limits.check_expansion(content.source, content.size, size)
        limits.check(content.source, size, limits.WORKBOOK_BYTES, "bytes when unpacked")
        if "xl/workbook.xml" not in names and "content.xml" not in names:
            raise InputError(
                f"{content.source} is a zip archive but not an xlsx workbook or an ods file. "
                "Unpack it or, if it is another kind of spreadsheet, save it as xlsx or CSV."
            )
        unpacked = io.BytesIO()
        with zipfile.ZipFile(unpacked, "w") as copy:
            for name in dict.fromkeys(names):
                data, is_sheet = archive.read(name), name.startswith("xl/worksheets/")
                copy.writestr(name, prepare_sheet(data, content.source) if is_sheet else data)
    unpacked.seek(0)
    return "xlsx" if "xl/workbook.xml" in names else "ods", unpacked


def _read_sheet(
    book: calamine.CalamineWorkbook, request: Request
) -> tuple[str, list[tuple[int, list[Any]]], list[str]]:
    """The chosen sheet's name and rows, and the names of the other sheets that have content."""
    sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    hidden = {s.name for s in sheets if s.visible != calamine.SheetVisibleEnum.Visible}
    names = [sheet.name for sheet in sheets]
    if request.sheet is not None:
        if str(request.sheet) not in names:
            raise InputError(
                f"{request.source} has no sheet {request.sheet!r}. Give --sheet one of "
                f"{list_columns(names)}."
            )
        names = [str(request.sheet)]
    name, tops = names[0], {}
    if len(names) > 1:
        for each in names:
            if top := [row for _, row in _rows(book, each, request, TOP_ROWS) if row]:
                tops[each] = [list(map(plain_text, row)) for row in top]
        name = choose_sheet(tops, hidden, request) if tops else name
    return name, _rows(book, name, request, None), [other for other in tops if other != name]


def _rows(
    book: calamine.CalamineWorkbook, name: str, request: Request, count: int | None
) -> list[tuple[int, list[Any]]]:
    """All rows from the sheet's corner, or `count` of them from its first filled cell."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    bottom, right = sheet.end or (0, 0)
    limits.check(request.source, (bottom + 1) * (right + 1), limits.SHEET_CELLS, "cells in a sheet")
    rows = sheet.to_python(count is not None, count, preserve_errors=True, empty_as_none=True)
    return [
        (number, list(map(_value, row)) if any(map(_is_content, row)) else [])
        for number, row in enumerate(rows, 1)
    ]


def _is_content(value: object) -> bool:
    """An empty string that was stored as such makes a row, as `""` does in CSV."""
    return value is not None and not (isinstance(value, str) and value.isspace())


def _text(value: Any) -> str:
    if isinstance(value, float):
        return plain_text(float(f"{value:.15g}")).removesuffix(".0")  # Excel shows 15 digits.
    return plain_text(value)


def _value(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        return int(value)
    return value.value if isinstance(value, calamine.CellError) else value
