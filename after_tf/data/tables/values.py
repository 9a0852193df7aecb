"""Typed values of JSON, Parquet and xlsx as plain text."""

import datetime
import json
import math
import re
from typing import Any

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def plain_text(value: object) -> str:
    """Missing and NaN are "", booleans "true" and "false", dates ISO 8601, containers JSON."""
    if isinstance(value, str):
        # JSON can escape half an emoji, which no encoder downstream accepts.
        return value if value.isascii() else _LONE_SURROGATE.sub("\ufffd", value)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool | list | tuple | dict):
        return plain_text(json.dumps(value, ensure_ascii=False, default=plain_text))
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    return str(value)


def widened(column: Any) -> Any:
    """An Arrow column's float32 as float64: by way of text, or 0.1 would be 0.10000000149011612."""
    return column.cast("string").cast("float64") if column.type == "float32" else column
