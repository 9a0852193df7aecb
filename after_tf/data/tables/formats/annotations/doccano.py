"""doccano exports every text, with no labels for those that are still to be annotated."""

import re

from after_tf.data.tables.formats.annotations.annotated import Answer, Labels, with_labels
from after_tf.data.tables.nested import nested
from after_tf.data.tables.table import Table

_JOINING_HASH = re.compile(r"(?<=.)#(?=[^#])")  # Not that of `C#`.


def from_doccano(table: Table) -> Table | None:
    """JSON and JSON Lines list a text's labels, and CSV joins them by `#`."""
    columns = set(table.columns)
    name = "cats" if "cats" in columns else "label"  # `cats` in projects of intents and slots.
    if not ({"id", "text", "Comments", name} <= columns or columns == {"id", "data", name}):
        return None
    cells = table.column(name)
    if not any(cell.startswith("[") or _JOINING_HASH.search(cell) for cell in cells):
        return None
    answers: dict[str, Answer | None] = {}
    for cell in set(cells):
        items = nested(cell) if cell.startswith(("[", "{")) else _JOINING_HASH.split(cell)
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            return None
        answers[cell] = tuple(sorted(set(items) - {""})) or None
    return with_labels(table, {name: Labels([answers[cell] for cell in cells])})
