"""Excel workbooks (xlsx)."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, repeat
from typing import IO, Any

import openpyxl

from after_tf.data.tables import limits
from after_tf.data.tables.content import Content
from after_tf.data.tables.grid import arrange
from after_tf.data.tables.layout.header import TITLE_ROWS
from after_tf.data.tables.names import count_names, is_expected
from after_tf.data.tables.request import Request
from after_tf.data.tables.table import Layout, Row, RowStream, list_columns
from after_tf.data.tables.values import plain_text
from after_tf.errors import InputError

SHEET_ROWS = 1_048_576

# Excel stores a control character as _x000D_ and the like, and openpyxl leaves that as it is.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")
_FORMULA_TAG = re.compile(rb"[<:]f[ >]")


def read_workbook(content: Content, request: Request) -> RowStream:
    """Reads the one sheet that holds the table. The sheet is held in memory."""
    source = request.source
    limits.check(source, content.size, limits.WORKBOOK_BYTES, "bytes")
    with content.open_seekable() as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions.
        try:
            has_formulas = _inspect_archive(file, content)
            book = _load(file, data_only=True)
            name, notes = _choose_sheet(book, request)
            formulas = _load(file, data_only=False)[name] if has_formulas else None
            rows = list(_rows(book[name], formulas, source))
        except (InputError, MemoryError):
            raise
        except Exception as error:  # openpyxl passes on whatever its parsers raise.
            raise InputError(
                f"{source} is a zip or xlsx file that is truncated or damaged ({error!r}). "
                "Save it again, as xlsx or CSV."
            ) from error
    stream = arrange(lambda: iter(rows), request, separated=False)
    return replace(stream, notes=notes + stream.notes, layout=Layout("xlsx"))


def _inspect_archive(file: IO[bytes], content: Content) -> bool:
    """Refuses other zip files and bombs, and returns whether any sheet may hold a formula."""
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if not any(member.filename.startswith("xl/workbook.xml") for member in members):
            raise InputError(
                f"{content.source} is a zip archive but not an xlsx workbook. Unpack it or, if it "
                "is another kind of spreadsheet, save it as xlsx or CSV."
            )
        # zipfile stops at the declared size, so a false one gains nothing.
        unpacked = sum(member.file_size for member in members)
        limits.check_expansion(content.source, content.size, unpacked)
        limits.check(content.source, unpacked, limits.WORKBOOK_BYTES, "bytes when unpacked")
        for member in members:
            if member.filename.startswith("xl/worksheets/"):
                with archive.open(member) as sheet:
                    block = b""
                    while more := sheet.read(limits.MIB):
                        block = block[-2:] + more
                        if _FORMULA_TAG.search(block):
                            return True
    return False


def _load(file: IO[bytes], *, data_only: bool) -> Any:
    book = openpyxl.load_workbook(file, read_only=True, data_only=data_only, keep_links=False)
    for sheet in book.worksheets:
        # openpyxl stops at a sheet's declared size, which some programs write wrongly.
        sheet.reset_dimensions()
    return book


def _choose_sheet(book: Any, request: Request) -> tuple[str, tuple[str, ...]]:
    tops = {
        sheet.title: top
        for sheet in book.worksheets
        if (top := list(islice(_filled_rows(sheet, request.source), TITLE_ROWS + 1)))
    }
    if not tops:
        raise InputError(f"{request.source} is empty. Give a workbook with at least one row.")

    def claim(name: str) -> tuple[bool, int, bool, bool]:
        top, expected = tops[name], request.expected_columns
        is_table = sum(sum(map(bool, cells)) > 1 for cells in top) > 1
        return (
            book[name].sheet_state == "visible",
            max(sum(is_expected(cell, expected) for cell in cells) for cells in top),
            is_table,
            any(count_names(cells, ()) > is_table for cells in top[:-1]),
        )

    claims = {name: claim(name) for name in tops}
    best = [name for name in tops if claims[name] == max(claims.values())]
    if len(best) > 1:
        raise InputError(
            f"{request.source} has several sheets that could be the table ({list_columns(best)}). "
            "Save the one to read as a file of its own, or hide the others."
        )
    others = [name for name in tops if name != best[0]]
    note = f"Read the sheet {best[0]!r}; skipped {list_columns(others)}."
    return best[0], (note,) if others else ()


def _filled_rows(sheet: Any, source: str) -> Iterator[list[str]]:
    return (cells for _, cells in _rows(sheet, None, source) if cells)


def _rows(sheet: Any, formulas: Any, source: str) -> Iterator[Row]:
    sources = repeat(()) if formulas is None else formulas.iter_rows(values_only=True)
    total = 0
    for number, (row, written) in enumerate(zip(sheet.iter_rows(), sources, strict=False), 1):
        total += len(row)
        limits.check(source, number, SHEET_ROWS, "rows in a sheet")
        limits.check(source, total, limits.TABLE_CELLS, "cells")
        cells = [_text(cell.value) for cell in row]
        for index, formula in enumerate(written):
            # pandas and openpyxl store a text that starts with = as a formula with no result.
            if isinstance(formula, str) and not cells[index] and row[index].data_type == "n":
                cells[index] = formula
        # An empty string that was stored as such makes a row, as `""` does in CSV.
        stored = "".join(cells).strip() or any(cell.data_type == "inlineStr" for cell in row)
        yield number, cells if stored else []


def _text(value: object) -> str:
    if isinstance(value, float):
        return plain_text(float(f"{value:.15g}")).removesuffix(".0")  # Excel shows 15 digits.
    text = plain_text(value)
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) if "_x" in text else text
