"""The column of a corpus that holds its texts."""

from after_tf.data.tables.names import TEXT_WORDS, is_usual_name
from after_tf.data.tables.table import Table, fold, list_columns
from after_tf.errors import InputError

_MARGIN = 2
_SAMPLE_ROWS = 500


def find_text_column(table: Table) -> str:
    """The only column, the one named `text`, the only one named like it, or by far the wordiest."""
    top = table.slice(0, _SAMPLE_ROWS)
    names = top.fields()
    if len(names) == 1:
        return names[0]
    letters = {name: sum(map(_letters, top.column(name))) for name in names}
    most = max(letters.values())
    long = [name for name in names if most and letters[name] * _MARGIN > most]
    exact = [name for name in names if fold(name) == "text"]
    named = [name for name in long if is_usual_name(name, TEXT_WORDS)]
    for candidates in (exact, named, long):
        if len(candidates) == 1:
            return candidates[0]
    raise InputError(
        f"{table.source} has no one obvious text column among {list_columns(names)}. "
        "Name the column to use `text`, or save it as plain text with one text a line."
    )


def _letters(cell: str) -> int:
    """Addresses, ids and JSON are long without being text."""
    if cell.startswith(("[{", '{"', "{'")) or (cell.isascii() and " " not in cell.strip()):
        return min(sum(map(str.isalpha, cell[:10])), 1)
    return sum(map(str.isalpha, cell[:1000]))
