"""Classes that are other classes joined, as `billing|urgent` is."""

from collections import Counter
from collections.abc import Collection

from after_tf.data.findings import Finding, about_rows, counted, list_values
from after_tf.data.own_files.label_cells import label_key
from after_tf.data.own_files.labelled_rows import rows_holding
from after_tf.data.own_files.numbers import is_number
from after_tf.data.tables.names import name_parts
from after_tf.data.tables.table import Table
from after_tf.errors import InputError

STRAY_SHARE = 0.05
"""Of the rows, as many as may be slips."""

_SEPARATORS = "|;,#\n"
_RARER_SEPARATORS = "/+& "
_PLURAL_NAMES = (("tags",), ("keywords",))


def check_joined(table: Table, column: str, counts: Counter[str]) -> tuple[Finding, ...]:
    """Reports a few such rows, and asks for a flag if there are more."""
    for mark in _SEPARATORS + _RARER_SEPARATORS:
        joined = _joined_by(mark, counts, name_parts(column)[-1:] in _PLURAL_NAMES)
        if len(joined) < (1 if mark in _SEPARATORS else 2):
            continue
        rows = rows_holding(table, column, joined)
        statement = (
            f"{counted(len(rows), 'row seems', 'rows seem')} to hold several labels in column "
            f"{column!r}, such as {list_values(sorted(joined), 3)}"
        )
        finding = about_rows("joined_labels", statement, table.source, rows)
        if len(rows) <= STRAY_SHARE * counts.total():
            return (finding,)
        mend = f"--label_separator={mark!r} if they do"
        if all(map(is_number, joined)):
            mend += ", --task_type=regression if they are scores"
        raise InputError(
            f"{finding.message} Pass {mend}, or --task_type=classification to keep each "
            "combination as one class."
        )
    return ()


def _joined_by(mark: str, cells: Collection[str], named_as_several: bool) -> set[str]:
    """The cells whose parts are all labels: ones that stand alone, or in other combinations."""
    parts = {cell: [*filter(None, map(label_key, cell.split(mark)))] for cell in cells}
    alone = {found[0] for found in parts.values() if len(set(found)) == 1}
    parts = {cell: found for cell, found in parts.items() if len(set(found)) > 1}
    uses = Counter(part for found in set(map(frozenset, parts.values())) for part in found)
    recurring = alone | {part for part, count in uses.items() if count > 1}
    if mark in _SEPARATORS or named_as_several:
        return {cell for cell, found in parts.items() if recurring.issuperset(found)}
    # `billing urgent` is two labels, while `very good` and `card lost` are one each.
    return {
        cell for cell, found in parts.items() if found[0] in alone and recurring.issuperset(found)
    }
