"""What has to be done to an xlsx sheet's XML before calamine reads it."""

import re

from after_tf.data.tables import limits

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br=["\']([A-Za-z]+)(\d+)["\'][^>]*+(?<!/)>')
_FORMULA_WITHOUT_RESULT = re.compile(rb'<c (r="\w+"(?: s="\d+")?)><f>([^<]*)</f><v ?(?:/>|></v>)')
_EMPTY_STRING = re.compile(rb't="inlineStr" ?(?:/>|></c>)')


def prepare_sheet(xml: bytes, source: str) -> bytes:
    """Refuses a sheet that calamine would die of, and rewrites the cells that it would drop."""
    # calamine allocates every cell between the outermost ones, and aborts the process if it cannot.
    letters, rows = set(), 0
    for cell in _FILLED_CELL.finditer(xml):
        letters.add(cell[1])
        rows = max(rows, int(cell[2]))
    width = max(map(_column_number, letters), default=0)
    limits.check(source, rows * width, limits.SHEET_CELLS, "cells in a sheet, empty ones included")
    # pandas and openpyxl store a text that starts with = as a formula with no result.
    xml = _FORMULA_WITHOUT_RESULT.sub(rb'<c \1 t="str"><v>=\2</v>', xml)
    return _EMPTY_STRING.sub(b't="str"><v></v></c>', xml)


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters[:8].upper():
        number = 26 * number + letter - ord("A") + 1
    return number
