"""What a label cell says: which spellings are one label, and the labels in a list."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping

from after_tf.data.own_files.numbers import is_number
from after_tf.data.tables.nested import nested
from after_tf.data.tables.values import plain_text

PLACEHOLDERS = frozenset({"na", "n/a", "nan", "null", "none", "<na>", "\\n", "-", "?"})
"""Missing among numbers, but possibly a class among words."""

_BLANKS = frozenset({"", "#n/a", "#value!", "#ref!", "#div/0!", "#name?", "#num!", "#null!"})
_WHOLE = re.compile(r"([-+−]?[0-9]{1,30})(?:\.0+|,00?)?")
_CODE = re.compile(r"(0[0-9]+)(?:\.0+|,00?)?")
_SHAPING = "\u200c\u200d\ufe0e\ufe0f"  # Unseen, yet they shape Persian words and emoji.
_AUTOCORRECTED = str.maketrans("‘’“”‐‑–—", "''\"\"----")
_LABEL_KEYS = frozenset({"name", "id", "node_id", "url", "description", "color", "default"})
_ESCAPE = re.compile(r"""\\(['"\\])""")
_ARRAY_ITEM = re.compile(r'\s*"((?:[^"\\]|\\.)*)"|([^,]+)')
_QUOTED = re.compile(r"'((?:[^'\\]|\\.)*)'" r'|"((?:[^"\\]|\\.)*)"')
_STRUCTURED = re.compile(r"""\s*(?:\[\s*[\[{]|\[\s*\(['"\d]|\{\s*(?:'[^']*'|"[^"]*"|\d+)\s*:)""")


def spelling(cell: str) -> str:
    """A label as it is shown: without stray spaces, or the `.0` that a float column adds."""
    cell = " ".join(unicodedata.normalize("NFC", _visible(cell, _SHAPING)).split())
    return whole[1] if (whole := _WHOLE.fullmatch(cell)) else cell


def label_key(cell: str) -> str:
    """Equal for cells that differ only by case, spaces, width, unseen marks or autocorrection.

    A word's full stop is ignored, and so is the form of a whole number, but not its leading zeros.
    """
    key = group_key(cell)
    if _WHOLE.fullmatch(key) and (code := _CODE.fullmatch(_visible(cell).strip())):
        return code[1]
    if key.endswith(".") and key[-2:-1].isalpha():
        key = key[:-1]
    return key if key.isascii() else key.translate(_AUTOCORRECTED)


def group_key(cell: str) -> str:
    """As `label_key`, but `007` is `7` and punctuation counts. Splits depend on these values."""
    cell = spelling(unicodedata.normalize("NFKC", _visible(cell)))
    return str(int(cell.replace("−", "-"))) if _WHOLE.fullmatch(cell) else cell.casefold()


def _visible(cell: str, but: str = "") -> str:
    """Without zero-width spaces, soft hyphens, marks of direction and the like."""
    if cell.isascii():
        return cell
    return "".join(
        char
        for char in cell
        if char in but or (char not in _SHAPING and unicodedata.category(char) != "Cf")
    )


def is_blank(cell: str) -> bool:
    """Whether the cell is empty or a spreadsheet's error value."""
    return _visible(cell).strip().casefold() in _BLANKS


def is_structured(cell: str) -> bool:
    """Whether the cell is a mapping, or a list of mappings or lists, and not of named labels."""
    return _STRUCTURED.match(cell) is not None and _names_of_records(cell) is None


def list_items(cell: str) -> list[str] | None:
    """The items of a list as JSON, Python, NumPy or PostgreSQL prints it, or else None."""
    cell = cell.strip()
    if cell[:1] + cell[-1:] not in ("[]", "()", "{}"):
        return None
    if _STRUCTURED.match(cell):
        return _names_of_records(cell)
    inside = cell[1:-1].strip()
    if cell[0] == "(" and inside and "," not in inside:
        return None
    try:
        return [plain_text(item) for item in json.loads(f"[{inside}]")]
    except (ValueError, RecursionError):
        pass
    # Not ast.literal_eval, which reads NumPy's ['a' 'b'] as ['ab'].
    if not _QUOTED.sub("", inside).replace(",", "").strip():
        return [_ESCAPE.sub(r"\1", a or b) for a, b in _QUOTED.findall(inside)]
    if cell[0] == "(":
        return None
    if cell[0] == "{":
        items = _ARRAY_ITEM.findall(inside)
        return [_ESCAPE.sub(r"\1", quoted or bare) for quoted, bare in items if bare != "NULL"]
    if "," in inside:
        return inside.split(",")
    return inside.split() if all(map(is_number, inside.split())) else None


def _names_of_records(cell: str) -> list[str] | None:
    """An issue tracker lists labels as records. One with other keys may say more than its name."""
    records = nested(cell) if "name" in cell else None
    if isinstance(records, list) and all(
        isinstance(each, dict) and "name" in each and each.keys() <= _LABEL_KEYS for each in records
    ):
        return [plain_text(each["name"]) for each in records]
    return None


def split_labels(cell: str, separator: str | None) -> tuple[str, ...]:
    """The labels of a multi-label cell."""
    items = list_items(cell)
    if items is None:
        cell = cell.strip()
        if cell[:1] + cell[-1:] == "[]" and cell.count("[") == 1:
            cell = cell[1:-1]
        items = cell.split(separator) if separator else [cell]
    return tuple(item for item in items if not is_blank(item))


def only_labels(cells: Collection[str]) -> dict[str, str]:
    """Where some cells are lists, the label of each that has one, and "" for those with none."""
    if all(list_items(cell) is None for cell in cells):
        return {}
    found = {cell: split_labels(cell, None) for cell in cells}
    return {
        cell: min(labels, default="")
        for cell, labels in found.items()
        if len(set(map(label_key, labels))) < 2
    }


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
