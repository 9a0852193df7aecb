"""What a label cell says: which spellings are one label, and the labels in a list."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping

from after_tf.data.own_files.numbers import is_number
from after_tf.data.tables.values import plain_text

PLACEHOLDERS = frozenset({"na", "n/a", "nan", "null", "none", "<na>", "\\n", "-", "?"})
"""Missing among numbers, but possibly a class among words."""

_BLANKS = frozenset({"", "#n/a", "#value!", "#ref!", "#div/0!", "#name?", "#num!", "#null!"})
_WHOLE = re.compile(r"([-+−]?[0-9]{1,30})(?:\.0+|,00?)?")
_QUOTED = re.compile(r"'((?:[^'\\]|\\.)*)'" r'|"((?:[^"\\]|\\.)*)"')
_STRUCTURED = re.compile(r"""\s*(?:\[\s*[\[{]|\[\s*\(['"\d]|\{\s*(?:'[^']*'|"[^"]*"|\d+)\s*:)""")


def spelling(cell: str) -> str:
    """A label as it is shown: without stray spaces, or the `.0` that a float column adds."""
    cell = " ".join(unicodedata.normalize("NFC", cell).split())
    return whole[1] if (whole := _WHOLE.fullmatch(cell)) else cell


def label_key(cell: str) -> str:
    """Equal for cells that differ only by case, spaces, width or the form of a whole number."""
    cell = spelling(unicodedata.normalize("NFKC", cell))
    return str(int(cell.replace("−", "-"))) if _WHOLE.fullmatch(cell) else cell.casefold()


def is_blank(cell: str) -> bool:
    """Whether the cell is empty or a spreadsheet's error value."""
    return cell.strip().casefold() in _BLANKS


def is_structured(cell: str) -> bool:
    """Whether the cell is a mapping, or a list of mappings or lists."""
    return _STRUCTURED.match(cell) is not None


def list_items(cell: str) -> list[str] | None:
    """The items of a list as JSON, Python or NumPy prints it, or None if the cell is no list."""
    cell = cell.strip()
    if cell[:1] + cell[-1:] not in ("[]", "()", "{}") or is_structured(cell):
        return None
    inside = cell[1:-1].strip()
    if cell[0] == "(" and inside and "," not in inside:
        return None
    try:
        return [plain_text(item) for item in json.loads(f"[{inside}]")]
    except (ValueError, RecursionError):
        pass
    # Not ast.literal_eval, which reads NumPy's ['a' 'b'] as ['ab'].
    if not _QUOTED.sub("", inside).replace(",", "").strip():
        return [re.sub(r"\\(['\"\\])", r"\1", a or b) for a, b in _QUOTED.findall(inside)]
    if cell[0] == "(":
        return None
    if "," in inside:
        return inside.split(",")
    return inside.split() if all(map(is_number, inside.split())) else None


def split_labels(cell: str, separator: str | None) -> tuple[str, ...]:
    """The labels of a multi-label cell."""
    items = list_items(cell)
    if items is None:
        cell = cell.strip()
        if cell[:1] + cell[-1:] == "[]" and cell.count("[") == 1:
            cell = cell[1:-1]
        items = cell.split(separator) if separator else [cell]
    return tuple(item for item in items if not is_blank(item))


def name_labels(counts: Mapping[str, int]) -> dict[str, str]:
    """The commonest spelling for each key, in the order of the labels: numbers, then words."""
    spellings: Counter[str] = Counter()
    for cell, count in counts.items():
        spellings[spelling(cell)] += count
    names: dict[str, str] = {}
    for name in sorted(spellings, key=lambda name: (-spellings[name], name)):
        names.setdefault(label_key(name), name)
    return {key: names[key] for key in sorted(names, key=_place)}


def _place(key: str) -> tuple[bool, float, str]:
    number = re.fullmatch(r"[-+]?\d*[.,]?\d+", key)
    return not number, float(key.replace(",", ".")) if number else 0.0, key
