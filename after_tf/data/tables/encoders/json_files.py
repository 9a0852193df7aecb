"""JSON and JSON Lines."""

import json
import math
from collections.abc import Sequence
from typing import IO, Any

from after_tf.data.tables.encoders.output import Output, Rows
from after_tf.data.tables.table import ABSENT
from after_tf.data.tables.values import plain_text


def write_json_lines(file: IO[bytes], output: Output, rows: Rows) -> None:
    for row in rows:
        file.write(json_record(output.columns, row).encode() + b"\n")


def write_json(file: IO[bytes], output: Output, rows: Rows) -> None:
    file.write(b"[")
    for index, row in enumerate(rows):
        file.write((b",\n" if index else b"\n") + json_record(output.columns, row).encode())
    file.write(b"\n]\n")


def json_record(columns: Sequence[str], row: Sequence[Any]) -> str:
    pairs = zip(columns, row, strict=True)
    record = {name: _finite(value) for name, value in pairs if value is not ABSENT}
    text = json.dumps(record, ensure_ascii=False, default=plain_text)
    # Half an emoji has no UTF-8, so it is escaped as it was in the input.
    return text.encode(errors="backslashreplace").decode()


def _finite(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return plain_text(value) or None
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return list(map(_finite, value)) if isinstance(value, list | tuple) else value
