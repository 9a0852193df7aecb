"""Exports of annotation tools, turned into plain tables of texts and labels."""

from collections.abc import Callable

from after_tf.data.tables.formats.annotations.doccano import from_doccano
from after_tf.data.tables.formats.annotations.label_studio import from_label_studio
from after_tf.data.tables.formats.annotations.label_studio_flat import from_flat_label_studio
from after_tf.data.tables.formats.annotations.prodigy import from_prodigy
from after_tf.data.tables.formats.annotations.spacy import from_spacy
from after_tf.data.tables.table import Table

CONVERTERS: tuple[Callable[[Table], Table | None], ...] = (
    from_label_studio,
    from_flat_label_studio,
    from_prodigy,
    from_doccano,
    from_spacy,
)
"""One for each tool. It returns None unless the table is that tool's export."""


def convert_annotations(table: Table) -> Table:
    """The plain table that an export stands for. Any other table is returned as it is."""
    for convert in CONVERTERS:
        if (converted := convert(table)) is not None:
            return converted
    return table
