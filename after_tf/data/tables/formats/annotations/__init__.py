"""Exports of annotation tools, turned into plain tables of texts and labels."""

import dataclasses
from collections.abc import Callable

from after_tf.data.tables.formats.annotations.doccano import from_doccano
from after_tf.data.tables.formats.annotations.label_studio import from_label_studio
from after_tf.data.tables.formats.annotations.label_studio_flat import (
    BOOKKEEPING,
    from_flat_label_studio,
)
from after_tf.data.tables.formats.annotations.prodigy import from_prodigy
from after_tf.data.tables.formats.annotations.spacy import from_spacy
from after_tf.data.tables.table import Table, fold, unique_names

CONVERTERS: tuple[Callable[[Table], Table | None], ...] = (
    from_label_studio,
    from_flat_label_studio,
    from_prodigy,
    from_doccano,
    from_spacy,
)
"""One for each tool. It returns None unless the table is that tool's export."""

_KEYS = BOOKKEEPING | {"text", "label", "answer", "accept", "cats", "_input_hash"}
"""Known in any case or spacing, or rejected rows would be trained on once a header was retyped."""


def convert_annotations(table: Table) -> Table:
    """The plain table that an export stands for. Any other table is returned as it is."""
    keys = ("_".join(fold(name).split()) for name in table.columns)
    names = [k if k in _KEYS else name for k, name in zip(keys, table.columns, strict=True)]
    export = dataclasses.replace(table, columns=unique_names(names))
    for convert in CONVERTERS:
        if (converted := convert(export)) is not None:
            return converted
    return table
