"""Typed values of JSON, Parquet and xlsx as plain text."""

import datetime
import json
import math
import re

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
