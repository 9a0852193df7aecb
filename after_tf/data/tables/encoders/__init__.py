"""Rows to bytes. A format that can be written is a file here and a line in the table."""

from collections.abc import Callable
from typing import IO

from after_tf.data.tables.encoders.json_files import write_json, write_json_lines
from after_tf.data.tables.encoders.output import Output, Rows
from after_tf.data.tables.encoders.parquet import write_parquet
from after_tf.data.tables.encoders.separated import write_csv, write_tsv
from after_tf.data.tables.encoders.workbook import write_workbook

ENCODERS: dict[str, Callable[[IO[bytes], Output, Rows], None]] = {
    "csv": write_csv,
    "tsv": write_tsv,
    "jsonl": write_json_lines,
    "json": write_json,
    "parquet": write_parquet,
    "xlsx": write_workbook,
}
