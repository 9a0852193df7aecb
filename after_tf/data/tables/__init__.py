"""Tables of text, read from and written to the files people really have."""

from after_tf.data.tables.reading import iter_texts, read_own_table, read_table, stream_table
from after_tf.data.tables.table import Table
from after_tf.data.tables.writing import write_table

__all__ = ["Table", "iter_texts", "read_own_table", "read_table", "stream_table", "write_table"]
