"""The order in time of a column's cells."""

import datetime
import re
from collections.abc import Collection, Sequence

import numpy as np

from after_tf.data.findings import list_rows
from after_tf.data.own_files.label_cells import PLACEHOLDERS, is_blank
from after_tf.data.own_files.numbers import is_number, read_numbers
from after_tf.errors import InputError

_SHORT_DATE = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?!\d)")
_DOTTED_MONTH = re.compile(r"(?:0?[1-9]|1[0-2])\.(?:19|20)\d\d")
# Where the year, month and day stand.
_ORDERS = {"day first": (2, 1, 0), "month first": (2, 0, 1), "year first": (0, 1, 2)}
_MEND = "Write the dates year first, as in 2024-01-31."
_NO_YEAR = datetime.datetime(4, 1, 1)


def read_times(cells: Sequence[str], row_numbers: np.ndarray, where: str) -> np.ndarray:
    """A number for each cell that grows with time, or NaN for a missing one.

    Cells are all numbers, or all dates. A time without a zone is taken as UTC.
    """
    cells = [cell.strip() for cell in cells]
    distinct = {c for c in set(cells) if not is_blank(c) and c.lower() not in PLACEHOLDERS}
    if all(map(_DOTTED_MONTH.fullmatch, distinct)):  # As numbers, 12.2023 would follow 01.2024.
        times = {cell: 12.0 * int(cell[-4:]) + int(cell[:-5]) for cell in distinct}
    elif all(map(is_number, distinct)):
        times = read_numbers(distinct, where)
    else:
        iso = _settle_short_dates(distinct, where)
        times = {}
        for cell in distinct:
            short = _SHORT_DATE.match(cell)
            seconds = _seconds(iso.get(short[0], "?") + cell[short.end() :] if short else cell)
            if seconds is not None:
                times[cell] = seconds
    if unread := distinct - times.keys():
        indices = [i for i, cell in enumerate(cells) if cell in unread]
        raise InputError(
            f"{where} holds values that are not dates, such as {cells[indices[0]][:40]!r} "
            f"({list_rows(row_numbers[indices])}). {_MEND}"
        )
    return np.array([times.get(cell, np.nan) for cell in cells])


def _settle_short_dates(cells: Collection[str], where: str) -> dict[str, str]:
    """Each date like 01/02/2024 in ISO form, by the reading that fits them all."""
    dates = {found[0]: found.groups() for cell in cells if (found := _SHORT_DATE.match(cell))}
    readings = {
        name: {date: _iso(*(parts[i] for i in order)) for date, parts in dates.items()}
        for name, order in _ORDERS.items()
    }
    fitting = {name: reading for name, reading in readings.items() if all(reading.values())}
    if not fitting:
        best = max(readings.values(), key=lambda reading: sum(map(bool, reading.values())))
        return {date: iso for date, iso in best.items() if iso}
    first, *others = fitting.values()
    alone = all(map(_SHORT_DATE.match, cells))
    for other in others:
        same_order = sorted(dates, key=first.__getitem__) == sorted(dates, key=other.__getitem__)
        if first != other and not (alone and same_order):
            example = min(date for date in dates if first[date] != other[date])
            raise InputError(
                f"{where} holds dates such as {example!r}, which could be "
                f"{' or '.join(fitting)}. {_MEND}"
            )
    return first


def _iso(year: str, month: str, day: str) -> str:
    form = "%Y %m %d" if len(year) == 4 else "%y %m %d"
    try:
        return datetime.datetime.strptime(f"{year} {month} {day}", form).date().isoformat()
    except ValueError:
        return ""


def _seconds(cell: str) -> float | None:
    try:
        moment = datetime.datetime.fromisoformat(cell)
    except ValueError:
        from dateutil import parser  # Slow to import, and ISO dates do without.

        if is_number(cell) or cell.startswith("?") or len(cell) > 100:
            return None
        try:
            # By default dateutil gives zone names the meaning that they have on this machine.
            moment = parser.parse(cell, default=_NO_YEAR, tzinfos=lambda name, offset: offset)
            moment.utcoffset()
        except (ValueError, ArithmeticError):
            return None
        if moment.year == _NO_YEAR.year:
            return None
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()
