"""Exports of annotation tools, turned into plain tables of texts and labels."""

from collections.abc import Callable

from after_tf.data.tables.table import Table

CONVERTERS: tuple[Callable[[Table], Table | None], ...] = ()
"""One for each tool. It returns None unless the table is that tool's export."""


def convert_annotations(table: Table) -> Table:
    """The plain table that an export stands for. Any other table is returned as it is."""
    for convert in CONVERTERS:
        if (converted := convert(table)) is not None:
            return converted
    return table
