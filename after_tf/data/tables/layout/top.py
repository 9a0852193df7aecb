"""Where a table begins in a file or a sheet, and what its columns are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from after_tf.data.tables.layout.header import find_header, has_row_names
from after_tf.data.tables.layout.profiles import Profile, profile_columns, usual_width
from after_tf.data.tables.request import Request
from after_tf.data.tables.table import Row
from after_tf.errors import InputError

_QUALTRICS_ID = re.compile(r"""\{["']ImportId["']""")


@dataclass(frozen=True)
class Top:
    """How a table begins.

    Attributes:
        skip_rows: How many rows are above the table.
        last_row: The number of the last row that is not data.
        header: The header's cells, or none.
        names: A name, perhaps blank, for each column that the first rows have.
        profiles: What those columns hold.
        usual_width: How many cells most rows have.
    """

    skip_rows: int
    last_row: int
    header: list[str]
    names: list[str]
    profiles: list[Profile]
    usual_width: int


def find_top(sample: Sequence[Row], request: Request, *, separated: bool) -> Top:
    """From a file's first non-blank rows, which were cut at a separator if `separated`."""
    if not sample:
        below = " below --skip_rows" if request.skip_rows else ""
        raise InputError(f"{request.source} is empty{below}. Give a file with at least one row.")
    # Qualtrics puts the questions, and then their ids, below the names.
    ids = [i for i, (_, row) in enumerate(sample[:3]) if all(map(_QUALTRICS_ID.match, row))]
    if ids and ids[0] and request.header is not False:
        (number, header), last_row = sample[0], sample[ids[0]][0]
    elif (index := find_header(sample, request)) is not None:
        number, header = sample[index]
        last_row = number
    else:
        last_row = request.skip_rows or 0
        number, header = last_row + 1, []
    rows = [cells for row_number, cells in sample if row_number > last_row]
    names = header or [""] * usual_width(rows)
    if header and separated and has_row_names(header, rows):
        names = ["", *header]
    regular = [cells for cells in rows if len(cells) <= len(names)] or rows
    profiles = profile_columns(regular, len(names))
    return Top(number - 1, last_row, header, names, profiles, usual_width(regular))
