"""Labels that are spread over several columns, or written as zeros and ones, as one column."""

import re
from collections.abc import Iterable, Sequence
from itertools import permutations

from after_tf.data.findings import about_file, list_rows, list_values
from after_tf.data.own_files.label_cells import (
    PLACEHOLDERS,
    is_blank,
    label_key,
    list_items,
    split_labels,
)
from after_tf.data.own_files.labelled_rows import rows_holding
from after_tf.data.own_files.numbers import is_number
from after_tf.data.tables import Table
from after_tf.data.tables.formats.annotations.annotated import Answer, Labels, with_labels
from after_tf.data.tables.formats.annotations.ticks import ticked_labels
from after_tf.errors import InputError

_YES = frozenset({"1", "true", "wahr", "vrai", "yes", "y", "x", "✓", "✔"})
_NO = frozenset({"0", "false", "falsch", "faux", "no", "n"})


def gather_labels(table: Table, names: Sequence[str]) -> tuple[Table, str]:
    """A table that has the labels of these columns in one, and the name of that."""
    if len(names) > 1:
        name, cells = ",".join(names), {cell for name in names for cell in table.column(name)}
        if any(_tick(cell) is None and not _is_unsaid(cell) for cell in cells):
            return _listed_together(table, names, name), name
        return _one_hot(table, names, name), name
    (name,) = names
    repeats = [other for other in table.columns if re.fullmatch(rf"{re.escape(name)}\.\d+", other)]
    if repeats and _continue_one_list(table, [name, *repeats]):
        return _listed_together(table, [name, *repeats], name), name
    return _by_position(table, name), name


def one_hot_columns(table: Table, among: Iterable[str]) -> list[str]:
    """The yes-or-no columns, if they are three or more, or two that are each other's opposite."""
    names = [name for name in among if _is_ticked(table, name)]
    if len(names) == 2:
        rows = set(zip(*map(table.column, names), strict=True))
        return names if all(bool(_tick(a)) != bool(_tick(b)) for a, b in rows if a or b) else []
    return names if len(names) > 2 else []


def are_related(table: Table, names: Sequence[str]) -> bool:
    """Whether some yes rules out or implies another, as among labels but not unrelated flags."""
    ticked = []
    for cells in map(table.column, names):
        yeses = set(filter(_tick, set(cells)))
        ticked.append({row for row, cell in enumerate(cells) if cell in yeses})
    return any(a.isdisjoint(b) or a <= b for a, b in permutations(ticked, 2))


def _continue_one_list(table: Table, names: Sequence[str]) -> bool:
    """Jira repeats a column for each further label. A join repeats it for a copy or a code."""
    rows = [[*filter(None, row)] for row in zip(*map(table.column, names), strict=True)]
    several = [row for row in rows if len(row) > 1]
    odd = sum(len(set(row)) < len(row) or any(map(is_number, row)) for row in several)
    is_ragged = any(0 < len(row) < len(names) for row in rows)
    return odd <= len(several) / 2 and (is_ragged or names[0].lower().endswith("s"))


def _tick(cell: str) -> bool | None:
    key = label_key(cell)
    if exponent := re.fullmatch(r"([01])\.?0*e[-+]?0+|([01])\.", key):  # As NumPy writes them.
        key = exponent[1] or exponent[2]
    return True if key in _YES else False if key in _NO else None


def _is_unsaid(cell: str) -> bool:
    return _is_missing(cell) or label_key(cell) == "-1"  # As in Jigsaw's rows that are not scored.


def _is_missing(cell: str) -> bool:
    return is_blank(cell) or label_key(cell) in PLACEHOLDERS


def _is_ticked(table: Table, name: str) -> bool:
    cells = set(table.column(name))
    if any(_tick(cell) is None and not _is_missing(cell) for cell in cells):
        return False
    return {bool(_tick(cell)) for cell in cells} == {True, False}


def _one_hot(table: Table, names: Sequence[str], name: str) -> Table:
    columns = list(map(table.column, names))
    ticks = {cell: _tick(cell) for column in columns for cell in set(column)}
    said = {cell: tick for cell, tick in ticks.items() if tick is not None}
    rows = (
        {label: said[cell] for label, cell in zip(names, row, strict=True) if cell in said}
        for row in zip(*columns, strict=True)
    )
    found = ticked_labels(table, rows, len(names))
    statement = f"each of the columns {list_values(names, 30)} says whether a row has that label"
    note = about_file("label_columns", statement, table.source, count=len(names))
    labels = Labels(found.answers, (note, *found.findings))
    return with_labels(table, {name: labels}, without=names, none_is_an_answer=True)


def _listed_together(table: Table, names: Sequence[str], name: str) -> Table:
    columns = list(map(table.column, names))
    _refuse_amounts(table, names)
    parts = {
        cell: () if label_key(cell) in PLACEHOLDERS else split_labels(cell, None)
        for column in columns
        for cell in set(column)
    }
    answers = [
        tuple(sorted({label for cell in row for label in parts[cell]})) or None
        for row in zip(*columns, strict=True)
    ]
    statement = f"a row has the labels of all the columns {list_values(names)}"
    note = about_file("label_columns", statement, table.source, count=len(names))
    return with_labels(table, {name: Labels(answers, (note,))}, without=set(names) - {name})


def _refuse_amounts(table: Table, names: Sequence[str]) -> None:
    """Counts, scores, or ticks with a slip among them, would otherwise be labels named `2`."""
    said = [cell for name in names for cell in table.column(name) if not _is_unsaid(cell)]
    plain = {cell for cell in set(said) if is_number(cell) or _tick(cell) is not None}
    if sum(cell in plain for cell in said) <= len(said) / 2:
        return
    for name in names:
        cells = table.column(name)
        if odd := {cell for cell in set(cells) if _tick(cell) is None and not _is_unsaid(cell)}:
            rows = rows_holding(table, name, odd)
            raise InputError(
                f"Column {name!r} of {table.source} holds {list_values(sorted(odd), 3)} "
                f"({list_rows(rows)}). Of several label columns, each holds 1 or 0, or else the "
                "names of labels. Correct the cells, or name one --label_column."
            )


def _by_position(table: Table, name: str) -> Table:
    """`[1, 0, 1]` has the labels 0 and 2. Any other column is left as it is."""
    lists: dict[str, tuple[bool | None, ...]] = {}
    for cell in set(table.column(name)):
        if not _is_unsaid(cell) and (items := list_items(cell)) != []:
            lists[cell] = tuple(map(_tick, items or [""]))
            if None in lists[cell]:
                return table
    widths = sorted(set(map(len, lists.values())))
    # Lists of up to two may be of the labels 0 and 1, but not in both orders, nor with one twice.
    if not widths or not (widths[-1] > 2 or (widths == [2] and len(set(lists.values())) > 1)):
        return table
    if len(widths) > 1:
        raise InputError(
            f"Column {name!r} of {table.source} holds lists of zeros and ones, some of "
            f"{widths[0]} and some of {widths[-1]}. Give every list one for each label."
        )
    answers: dict[str, Answer] = {
        cell: tuple(str(place) for place, yes in enumerate(ticks) if yes)
        for cell, ticks in lists.items()
    }
    statement = f"the lists of zeros and ones name their labels by position, 0 to {widths[0] - 1}"
    note = about_file("label_columns", statement, table.source, count=widths[0])
    labels = Labels([answers.get(cell) for cell in table.column(name)], (note,))
    return with_labels(table, {name: labels}, none_is_an_answer=True)
