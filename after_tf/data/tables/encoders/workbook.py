"""xlsx."""

import datetime
import math
import re
from typing import IO, Any

from after_tf.data.tables.encoders.output import Output, Rows, as_text
from after_tf.errors import InputError

_PLAIN_NUMBER = re.compile(r"0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d*[1-9]", re.ASCII)
_DIGITS = 15
_CELL_CHARACTERS = 32_767
_SHEET_ROWS = 1_048_576
_FIRST_YEAR = 1901
_NEEDS_XML_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(file: IO[bytes], output: Output, rows: Rows) -> None:
    """Text that is plainly a number becomes one, unless the input had types and says otherwise."""
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    like = output.like
    typed = 0 if like is None or (like.originals, like.arrow) == (None, None) else len(like.columns)

    def text_cell(value: Any, number: int) -> object:
        text = _NEEDS_XML_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", as_text(value))
        # openpyxl would cut a longer text without a word.
        if len(text) > _CELL_CHARACTERS:
            raise _too_large(output, number)
        result = WriteOnlyCell(sheet, text)
        result.data_type = "s"  # openpyxl takes "=..." for a formula and "#N/A" for an error.
        return result

    def cell(value: Any, position: int, number: int) -> object:
        if position >= typed and isinstance(value, str):
            value = _as_number(value)
        if _has_cell_type(value):
            return value
        return text_cell(value, number) if as_text(value) else None

    try:
        sheet.append([text_cell(name, 1) for name in output.columns])
        for number, row in enumerate(rows, 2):
            if number > _SHEET_ROWS:
                raise _too_large(output, number)
            if "".join(map(as_text, row)).strip():
                sheet.append([cell(value, position, number) for position, value in enumerate(row)])
            else:
                sheet.append([text_cell(value, number) for value in row])
    finally:
        # Saving is also the only public way to have openpyxl delete its copy of the rows.
        book.save(file)


def _as_number(text: str) -> str | int | float:
    """Unless that would alter it, as it would `007`, `1.10` or a 19-digit id."""
    if not _PLAIN_NUMBER.fullmatch(text) or sum(map(str.isdigit, text)) > _DIGITS:
        return text
    number = float(text) if "." in text else int(text)
    return number if str(number) == text else text


def _has_cell_type(value: Any) -> bool:
    if isinstance(value, int):
        return abs(value) < 10**_DIGITS
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, datetime.date | datetime.time):
        year = getattr(value, "year", _FIRST_YEAR)
        return year >= _FIRST_YEAR and getattr(value, "tzinfo", None) is None
    return isinstance(value, datetime.timedelta)


def _too_large(output: Output, number: int) -> InputError:
    return InputError(
        f"{output.name}, row {number}: a worksheet holds {_SHEET_ROWS:,} rows and "
        f"{_CELL_CHARACTERS:,} characters a cell. Write CSV or Parquet instead."
    )
