"""spaCy's `cats`: a 1 or a 0 for each category."""

import dataclasses
from typing import Any

from after_tf.data.tables.formats.annotations.annotated import Labels, with_labels
from after_tf.data.tables.formats.annotations.ticks import ticked_labels
from after_tf.data.tables.nested import nested
from after_tf.data.tables.table import Table
from after_tf.data.tables.values import plain_text


def from_spacy(table: Table) -> Table | None:
    """Reads records with `text` and `cats`, and pairs of a text and `{"cats": ...}`."""
    if "cats" in table.columns and "label" not in table.columns:
        column, values = "cats", list(map(nested, table.column("cats")))
    elif len(table.columns) == 2 and len(table) and '"cats"' in table.cells[1][0]:
        column, holders = table.columns[1], map(nested, table.cells[1])
        values = [holder.get("cats") if isinstance(holder, dict) else None for holder in holders]
    else:
        return None
    found = [_categories(value) for value in values]
    rows = [row for row in found if row is not None]
    names = {name for row in rows for name in row}
    if len(rows) < len(found) or not names:
        return None
    labels = ticked_labels(table, rows, len(names))
    if len(names) == 1:
        other = (f"not {min(names)}",)
        labels = Labels([other if answer == () else answer for answer in labels.answers])
    if column != "cats":
        table = dataclasses.replace(table, columns=("text", "cats"), has_header=True)
    return with_labels(table, {"cats": labels}, none_is_an_answer=True)


def _categories(value: Any) -> dict[str, bool] | None:
    """None unless they are all 1 or 0. A model's scores are no labels."""
    value = value or {}
    if isinstance(value, list) and all(isinstance(x, dict) and "label" in x for x in value):
        value = {plain_text(x["label"]): x.get("value") for x in value}
    if not isinstance(value, dict) or any(each not in (0, 1, None) for each in value.values()):
        return None
    return {plain_text(name): bool(each) for name, each in value.items() if each is not None}
