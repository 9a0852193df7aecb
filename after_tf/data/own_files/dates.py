"""The order in time of a column's cells."""

import dataclasses
import datetime
import functools
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

import numpy as np

from after_tf.data.findings import list_rows
from after_tf.data.own_files.label_cells import PLACEHOLDERS, is_blank
from after_tf.data.own_files.numbers import is_number, read_numbers
from after_tf.errors import InputError

_SHORT_DATE = re.compile(r"(\d\d?)[-/._ ] ?(\d\d?)[-/._ ] ?(\d{4}|\d\d)(?![\d:])")
_BEFORE_DATE = re.compile(
    r"(?:[^\W\d]+[.,]*\s+)?"  # A weekday, in any language.
    rf"(?P<time>\d\d?:[\d:.]+(?: ?[AaPp][Mm])?)?[, ]*(?={_SHORT_DATE.pattern})"
)
_MONTH_NAME = re.compile(r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"0[1-9]|1[0-2]", r"0[1-9]|[12]\d|3[01]"
_YEAR_AND_PART = re.compile(rf"({_YEAR})[.,](\d\d?)")
_NUMBER_FORMS = (
    (rf"({_YEAR})({_MONTH})({_DAY})", r"\1-\2-\3"),
    (rf"({_YEAR})({_MONTH})", r"\1-\2-01"),
    (rf"(0?[1-9]|1[0-2])[.,]?({_YEAR})", r"\2/\1/01"),
    (rf"([0-3]?\d)({_DAY})({_YEAR})", r"\1/\2/\3"),
)
"""Numbers that are dates, and each as a date. As numbers, 12.2023 would follow 01.2024."""
_UNIX_SECONDS = (5e8, 4e9)
# Where the year, month and day stand.
_ORDERS = {"day first": (2, 1, 0), "month first": (2, 0, 1), "year first": (0, 1, 2)}
_MEND = "Write the dates year first, as in 2024-01-31."
_NO_YEAR = datetime.datetime(4, 1, 1)


@dataclasses.dataclass(frozen=True, eq=False)
class Times:
    """A number for each row that grows with time, or NaN. For dates, seconds since 1970."""

    values: np.ndarray
    are_dates: bool

    def span(self, rows: np.ndarray) -> tuple[str, ...]:
        """The first and last of some rows' times, in ISO 8601 if they are dates."""
        values = self.values[rows & ~np.isnan(self.values)]
        ends = (values.min(), values.max()) if len(values) else ()
        if not self.are_dates:
            return tuple(f"{end:.15g}" for end in ends)
        unit: Literal["s", "D"] = "s" if (values % 86400).any() else "D"
        moments = (np.datetime64(int(end), "s") for end in ends)
        return tuple(str(np.datetime_as_string(each, unit, "UTC")) for each in moments)


def read_times(cells: Sequence[str], row_numbers: np.ndarray, where: str) -> Times:
    """Cells are all numbers, or all dates. A time without a zone is taken as UTC."""
    cells = [cell.strip() for cell in cells]
    distinct = {c for c in set(cells) if not is_blank(c) and c.lower() not in PLACEHOLDERS}
    if not all(map(is_number, distinct)):
        times, are_dates = _read_dates({cell: _date_first(cell) for cell in distinct}, where), True
    elif dates := _numbers_as_dates(distinct, where):
        times, are_dates = _read_dates(dates, where), True
    else:
        times, are_dates = _read_numbers(distinct, where)
    if unread := distinct - times.keys():
        indices = [i for i, cell in enumerate(cells) if cell in unread]
        raise InputError(
            f"{where} holds values that are not dates, such as {cells[indices[0]][:40]!r} "
            f"({list_rows(row_numbers[indices])}). {_MEND}"
        )
    return Times(np.array([times.get(cell, np.nan) for cell in cells]), are_dates)


def _date_first(cell: str) -> str:
    """`Fri 10:30 12/01/2024` as `12/01/2024 10:30`."""
    if not (before := _BEFORE_DATE.match(cell)):
        return cell
    date, _, rest = cell[before.end() :].partition(" ") if before["time"] else ("", "", "")
    return f"{date} {before['time']} {rest}".strip() if date else cell[before.end() :]


def _read_dates(dates: Mapping[str, str], where: str) -> dict[str, float]:
    """The seconds of each cell, from the date that is given for it."""
    iso, times = _settle_short_dates(set(dates.values()), where), {}
    for cell, date in dates.items():
        short = _SHORT_DATE.match(date)
        seconds = _seconds(iso.get(short[0], "?") + date[short.end() :] if short else date)
        if seconds is not None:
            times[cell] = seconds
    return times


def _numbers_as_dates(cells: Collection[str], where: str) -> dict[str, str]:
    """Empty unless all the numbers have one form of a date."""
    for pattern, date in _NUMBER_FORMS:
        form = re.compile(pattern)
        if all(map(form.fullmatch, cells)):
            return {cell: form.sub(date, cell) for cell in cells}
    found = {cell: match for cell in cells if (match := _YEAR_AND_PART.fullmatch(cell))}
    parts = {each[2] for each in found.values()}
    if len(found) < len(cells) or any(part.startswith("0") for part in parts):
        return {}
    # 2024.10 is October and follows 2024.9, but 2024.25 is a quarter in, and precedes 2024.5.
    if sorted(parts) == sorted(parts, key=int) and not {"1", "10"} <= parts:
        return {}
    lost_zero = "10" not in parts and "1" in parts  # A spreadsheet saves 2024.10 as 2024.1.
    if lost_zero or max(map(int, parts)) > 12:
        raise InputError(
            f"{where} holds times such as {max(cells, key=lambda c: (len(c), c))!r}, which could "
            f"be a fraction of the year, or the number of a month or week. {_MEND}"
        )
    return {cell: f"{each[1]}-{each[2]:0>2}-01" for cell, each in found.items()}


def _read_numbers(cells: Collection[str], where: str) -> tuple[dict[str, float], bool]:
    """Also says whether they are Unix times, which are then in seconds."""
    numbers = read_numbers(cells, where)
    least, most = _UNIX_SECONDS
    for per_second in (1, 1000):
        if all(least < number / per_second < most for number in numbers.values()):
            return {cell: number / per_second for cell, number in numbers.items()}, True
    return numbers, False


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
        # By default dateutil gives zone names the meaning that they have on this machine.
        parse = functools.partial(parser.parse, default=_NO_YEAR, tzinfos=lambda _, offset: offset)
        is_clear = re.match(r"\d{4}", cell) or _MONTH_NAME.search(cell)
        try:
            moment = parse(cell)
            moment.utcoffset()
            if not is_clear and moment != parse(cell, dayfirst=True):  # It guessed month first.
                return None
        except (ValueError, ArithmeticError):
            return None
        if moment.year == _NO_YEAR.year:
            return None
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()
