"""Which row, if any, names the columns.

Each cell of a row votes by how unlike the column below it is: a word above numbers, a value that
never recurs above categories, a short name above sentences. A close vote is an error.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from after_tf.data.tables.layout.profiles import (
    MISSING,
    Profile,
    count_words,
    is_numeric,
    is_short,
    profile_columns,
)
from after_tf.data.tables.names import count_names, is_expected, is_text_name, is_usual_name
from after_tf.data.tables.request import Request
from after_tf.data.tables.table import Row, fold, list_columns
from after_tf.errors import InputError

TITLE_ROWS = 30
_COMPARED_COLUMNS = 100
_STATEMENT_WORDS = 6
_DECISIVE = 2
_NAME = 6
_NUMBER_AMONG_NUMBERS = -4
_SEEN_BELOW = -5
_DIGITS = re.compile(r"\d+")


class AmbiguousHeaderError(InputError):
    """The first row reads as well as names as it does as data."""


def find_header(sample: Sequence[Row], request: Request) -> int | None:
    """The header's index in the sample. Rows above it are titles."""
    if request.header is False:
        return None
    rows = [cells for _, cells in sample]
    expected = request.expected_columns
    if request.skip_rows is None:
        if (lone := _lone_name_below_titles(sample, expected)) is not None:
            return lone
        for index in _candidates_below_titles(rows, expected):
            decisive = _vote(rows, index, expected) >= (0 if request.header else _DECISIVE)
            if decisive and not _is_within_the_data(rows, index, expected):
                return index
    if request.header:
        return 0
    vote = _vote(rows, 0, expected)
    if vote >= _DECISIVE and not _looks_like_a_title(rows, expected):
        return 0
    if vote <= -_DECISIVE:
        return None
    if len(rows) == 1:
        return 0 if vote >= 0 and _filled(rows[0]) > 1 else None
    raise AmbiguousHeaderError(
        f"{request.source}: row {sample[0][0]} ({list_columns(rows[0])}) could be column names or "
        "data. Pass --header if it names the columns, or --noheader if it is data; if it is a "
        "title, pass --skip_rows."
    )


def _filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _looks_like_a_title(rows: Sequence[list[str]], expected: Sequence[str]) -> bool:
    """One unfamiliar cell at the top left is unlike its column, but names no table."""
    alone = _filled(rows[0][:1]) == _filled(rows[0]) == 1 and _filled(rows[-1]) > 1
    return alone and not count_names(rows[0], expected)


def _lone_name_below_titles(sample: Sequence[Row], expected: Sequence[str]) -> int | None:
    """With one column, a title looks like a text unless a gap or `#` sets it off from the name."""
    if any(_filled(cells) > 1 for _, cells in sample):
        return None
    texts = ["".join(cells) for _, cells in sample[:TITLE_ROWS]]
    for index, text in enumerate(texts):
        if is_text_name(text, expected):
            gap = index > 0 and sample[index][0] > sample[index - 1][0] + 1
            comments = all(above.startswith("#") for above in texts[:index])
            return index if comments or (gap and index <= 3) else None
    return None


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
            and not (names[0] and len(top[0]) == width and _vote(rows, index, expected) < _NAME)
        ):
            found.append(index)
    return sorted(found, key=lambda index: -names[index])


def _is_within_the_data(rows: Sequence[list[str]], index: int, expected: Sequence[str]) -> bool:
    """Whether a row that reads like names is data after all, going by the rows around it.

    It is if one of its cells is a class of its column, or if a row above it is plainly data.
    """
    cells = rows[index]
    below = [row for row in rows[index + 1 :] if not has_same_names(row, cells)]
    profiles = profile_columns(below, min(len(cells), _COMPARED_COLUMNS))
    for cell, profile in zip(map(fold, cells), profiles, strict=False):
        is_class = profile.categorical and not profile.numeric and profile.counts[cell] > 1
        if is_class and not is_expected(cell, expected):
            return True
    for row in rows[:index]:
        if len(row) == len(cells) and _filled(row) > 1:
            votes = [_cell_vote(row[i], i, profile, expected) for i, profile in enumerate(profiles)]
            fits = any(p.closed and p.admits(cell) for cell, p in zip(row, profiles, strict=False))
            if fits and max(votes) <= 0 and sum(votes) <= _SEEN_BELOW:
                return True
    return False


def _vote(rows: Sequence[list[str]], index: int, expected: Sequence[str]) -> int:
    """Positive if the row is a header of the rows below it, negative if it is one of them."""
    cells, below = rows[index], rows[index + 1 :]
    if len(cells) > 1 and count_names(cells, expected) > len(cells) / 2:
        below = [row for row in below if not has_same_names(row, cells)]
    if has_row_names(cells, below):
        below = [row[1:] for row in below]
    profiles = profile_columns(below, min(len(cells), _COMPARED_COLUMNS))
    votes = [
        _cell_vote(cells[position], position, profile, expected)
        for position, profile in enumerate(profiles)
    ]
    numbers = [vote for vote, cell in zip(votes, cells, strict=False) if is_numeric(fold(cell))]
    if numbers and max(votes) >= _NAME:
        # Beside a real name, years and class numbers are names too: they count once.
        return sum(votes) - sum(numbers) + max(min(numbers), _NUMBER_AMONG_NUMBERS)
    if max(votes, default=0) < _NAME and any(map(_is_statement, cells)):
        return min(sum(votes), _DECISIVE - 1)  # An odd label beside it is too little for a header.
    # The only row without a sentence or a number is more than the sum of its cells.
    alone = len(below) >= 5 and _is_all_words(cells) and not any(map(_is_all_words, below))
    return sum(votes) + alone


def _is_statement(cell: str) -> bool:
    """A survey's columns have long names too, but those ask for something."""
    return count_words(cell) > _STATEMENT_WORDS and not cell.rstrip().endswith(("?", "？", ":"))


def _is_all_words(cells: Sequence[str]) -> bool:
    values = map(fold, cells)
    return _filled(cells) > 1 and all(is_short(v) and not is_numeric(v) for v in values)


def has_same_names(cells: Sequence[str], header: Sequence[str]) -> bool:
    """Whether a row is the header again, in any case or order, as where files were joined."""
    return len(cells) == len(header) and sorted(map(fold, cells)) == sorted(map(fold, header))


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
    if value == str(position):  # The names pandas, and this package, give to unnamed columns.
        return 0 if column.numeric or value in column.counts or not column.size else 3
    if not (column.categorical and value in column.counts):
        if is_expected(cell, expected):
            return 2 * _NAME
        # Above `user_2` and `user_3`, `user_1` is a value.
        others = list(islice(column.counts, 20))
        label = value in column.counts and column.short_share == 1
        if is_usual_name(cell) and not label and count_names(others, ()) <= len(others) / 2:
            return _NAME if column.closed or (column.size and column.short_share < 0.5) else 3
    if column.numeric and not is_numeric(value):
        return 0 if value in MISSING else 4 if is_short(value) else 2
    if value in column.counts:
        return _SEEN_BELOW
    if is_numeric(value):
        return _NUMBER_AMONG_NUMBERS if column.numeric or not column.size else -2
    if column.categorical:
        # A class that is seen once is no surprise where many others are too.
        once = sum(count == 1 for count in column.counts.values())
        return 2 if once <= column.size / 10 else 1 if once <= 1 else 0
    if not is_short(value) or _is_numbered_alike(value, column):
        return -2
    rare = column.short_share <= (0.1 if " " in value else 0.5)
    return 1 if column.size and rare else 0


def _is_numbered_alike(value: str, column: Profile) -> bool:
    """Whether the value is to the column as `tk-100` is to `tk-101` and `tk-102`."""
    shapes = {_DIGITS.sub("0", other) for other in islice(column.counts, 20)}
    return shapes == {_DIGITS.sub("0", value)}
