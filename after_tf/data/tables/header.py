"""Which row, if any, names the columns.

Each cell of a row votes by how unlike the column below it is: a word above numbers, a value that
never recurs above categories, a short name above sentences. A close vote is an error.
"""

from collections import Counter
from collections.abc import Sequence

from after_tf.data.tables.names import count_names, is_expected, is_usual_name
from after_tf.data.tables.profiles import Profile, is_numeric, is_short, profile_columns
from after_tf.data.tables.request import Request
from after_tf.data.tables.table import Row, fold, list_columns
from after_tf.errors import InputError

TITLE_ROWS = 30
_COMPARED_ROWS = 300
_DECISIVE = 2


def find_header(sample: Sequence[Row], request: Request) -> int | None:
    """The header's index among a file's first non-blank rows. Rows above it are titles."""
    if request.header is False:
        return None
    rows = [cells for _, cells in sample]
    expected = request.expected_columns
    for index in _candidates_below_titles(rows, expected):
        if _vote(rows, index, expected) >= (0 if request.header else _DECISIVE):
            return index
    if request.header:
        return 0
    vote = _vote(rows, 0, expected)
    if vote >= _DECISIVE:
        return 0
    if vote <= -_DECISIVE:
        return None
    if len(rows) == 1:
        return 0 if vote >= 0 and _filled(rows[0]) > 1 else None
    raise InputError(
        f"{request.source}: row {sample[0][0]} ({list_columns(rows[0])}) could be column names or "
        "data. Pass --header if it names the columns, or --noheader if it is data."
    )


def _filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _candidates_below_titles(rows: Sequence[list[str]], expected: Sequence[str]) -> list[int]:
    """Later rows with a better claim than every row above them, the best first.

    Such a row has more column names than any above, or is the first to fill the table's width.
    """
    top = rows[: TITLE_ROWS + 1]
    names = [count_names(cells, expected) for cells in top]
    filled = [_filled(cells) for cells in top]
    usual = Counter(map(_filled, rows[1:] or rows)).most_common(1)[0][0]
    width = Counter(map(len, rows[1:] or rows)).most_common(1)[0][0]
    found = []
    for index in range(1, len(top)):
        widest, most_names = max(filled[:index]), max(names[:index])
        wider = filled[index] > widest and (widest == 1 or widest < usual)
        misshapen = len(top[index]) == width and all(len(row) != width for row in top[:index])
        if most_names > 1 and names[index] <= most_names:
            continue
        if names[index] > max(most_names, 1) or (
            (wider or misshapen)
            and filled[index] > 1
            and all(is_short(fold(cell)) or names[index] for cell in top[index])
            and not (names[0] and len(top[0]) == width and _vote(rows, index, expected) < 5)
        ):
            found.append(index)
    return sorted(found, key=lambda index: -names[index])


def _vote(rows: Sequence[list[str]], index: int, expected: Sequence[str]) -> int:
    """Positive if the row is a header of the rows below it, negative if it is one of them."""
    cells = rows[index]
    below = [row for row in rows[index + 1 : index + 1 + _COMPARED_ROWS] if row != cells]
    if has_row_names(cells, below):
        below = [row[1:] for row in below]
    votes = [
        _cell_vote(cell, position, profile, expected)
        for position, (cell, profile) in enumerate(
            zip(cells, profile_columns(below, len(cells)), strict=True)
        )
    ]
    # Years and class numbers are names too, so many of them count no more than one.
    return sum(vote for vote in votes if vote > 0) + min(0, *votes)


def has_row_names(header: Sequence[str], below: Sequence[list[str]]) -> bool:
    """Whether rows start with a number that has no cell in the header, as R writes them."""
    return (
        bool(below)
        and all(len(row) == len(header) + 1 and row[0].isdigit() for row in below)
        and any(row[-1] for row in below)
        and len({row[0] for row in below}) == len(below)
        and not any(fold(header[0]).endswith(word) for word in ("id", "index"))
    )


def _cell_vote(cell: str, position: int, column: Profile, expected: Sequence[str]) -> int:
    value = fold(cell)
    if not value:
        return 0
    if is_expected(cell, expected) and not column.counts[value]:
        return 10
    if value == str(position):  # The names pandas, and this package, give to unnamed columns.
        return 0 if column.numeric or value in column.counts or not column.size else 3
    if value in column.counts:
        return -4
    if is_usual_name(cell):
        return 5 if column.closed or (column.short_share < 0.5 and column.size) else 3
    if is_numeric(value):
        return -3 if column.numeric or not column.size else -2
    if column.numeric:
        return 0 if value in ("na", "n/a", "nan", "null", "none", "?", "-") else 4
    if column.categorical:
        # A class that is seen once is no surprise where others are too.
        once = sum(count == 1 for count in column.counts.values())
        return 2 if once == 0 else 1
    if not is_short(value):
        return -2
    return 2 if column.size and column.short_share <= 0.1 else 0
