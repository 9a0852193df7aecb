"""Numbers as spreadsheets write them, with a decimal point or a decimal comma."""

import re
import unicodedata
from collections.abc import Iterable

from after_tf.data.findings import list_values
from after_tf.errors import InputError

_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{grouping} ']\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d{1,3})?"
    )
    for mark, grouping in (".,", ",.")
}
_PLAIN = str.maketrans({"−": "-", "’": "'"})
_ACCOUNTING_NEGATIVE = re.compile(r"^\(([\d.,]+)\)$|^([\d.,]+)-$")
_UNIT = re.compile(r"(?<=^[-−])[$€£¥₹]|^[$€£¥₹]|[%$€£¥₹]$")
_LONGEST = 40
_FLOAT32_MAX = 3.4e38


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return bool(_readings(cell))


def read_amounts(cells: Iterable[str], where: str) -> dict[str, float]:
    """As `read_numbers`, but they may all have one unit, so that `2.5%` or `$2.50` is 2.5."""
    bare = {cell: without_unit(cell) for cell in cells}
    values = read_numbers(set(bare.values()), where)
    amounts = {cell: values[number] for cell, number in bare.items() if number in values}
    units = {
        "".join(_UNIT.findall(cell.strip())): cell for cell in sorted(amounts) if amounts[cell]
    }
    if len(units) > 1:
        raise InputError(
            f"{where} holds numbers in different units, such as {list_values([*units.values()])}. "
            "Write them all in one."
        )
    return amounts


def without_unit(cell: str) -> str:
    """Without a sign of per cent or of a currency."""
    return _UNIT.sub("", cell.strip())


def read_numbers(cells: Iterable[str], where: str) -> dict[str, float]:
    """The value of each cell that is a number. The others settle a cell such as `1,250`.

    Raises:
        InputError: Nothing settles it. `where` names the file and column.
    """
    values: dict[str, float] = {}
    unsettled: dict[str, dict[str, float]] = {}
    marks: set[str] = set()
    for cell in cells:
        readings = _readings(cell)
        if len(set(readings.values())) == 2:
            unsettled[cell] = readings
        elif readings:
            values[cell] = next(iter(readings.values()))
            if len(readings) == 1:
                marks.update(readings)
    # 2.500 is a fraction, unless it stands among numbers such as 750.
    if not marks and not any("," in cell for cell in unsettled):
        marks = {"."} if all(abs(value) < 100 for value in values.values()) else set()
    if unsettled and len(marks) != 1:
        cell = min(unsettled)
        small, large = sorted(unsettled[cell].values(), key=abs)
        raise InputError(
            f"{where} holds {cell!r}, which could be {small:g} or {large:g}. Save the numbers "
            "with a decimal point and without thousands separators."
        )
    for mark in marks:
        values.update((cell, readings[mark]) for cell, readings in unsettled.items())
    return values


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that can explain it."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_PLAIN)
    cell = cell.strip()
    if cell.endswith((")", "-")):
        cell = _ACCOUNTING_NEGATIVE.sub(r"-\1\2", cell)
    readings = {}
    for mark, other in (".,", ",."):
        if len(cell) <= _LONGEST and _SPELLINGS[mark].fullmatch(cell):
            digits = cell.replace(other, "").replace(" ", "").replace("'", "")
            if abs(value := float(digits.replace(mark, "."))) < _FLOAT32_MAX:
                readings[mark] = value
    return readings
