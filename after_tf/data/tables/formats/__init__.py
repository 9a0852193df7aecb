"""A reader for each file format, and how each is told by its content."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from after_tf.data.tables.content import inspect_content
from after_tf.data.tables.decoding import Text, decode
from after_tf.data.tables.formats.delimited import read_delimited
from after_tf.data.tables.formats.fasttext import is_fasttext, read_fasttext
from after_tf.data.tables.formats.folders import read_folder
from after_tf.data.tables.formats.json_files import is_json, is_json_lines, read_json, read_lines
from after_tf.data.tables.formats.rasa import is_rasa, read_rasa
from after_tf.data.tables.request import Request
from after_tf.data.tables.table import Table
from after_tf.errors import InputError

# How the file starts, and its reader, which is imported when needed as its library is large.
BINARY_FORMATS = {
    "parquet": (rb"PAR1[\x15\x00]", "arrow.read_parquet"),
    "arrow": (rb"ARROW1\0|\xff{4}", "arrow.read_arrow"),
    "ods": (rb"(?s)PK\x03\x04.{26}mimetype", "workbook.read_workbook"),
    "xlsx": (rb"PK\x03\x04|PK\x05\x06", "workbook.read_workbook"),
    "xls": (rb"\xd0\xcf\x11\xe0", "workbook.read_workbook"),
}
# Tried in this order. The last reader tells a table from plain text by itself.
TEXT_FORMATS: dict[
    str, tuple[Callable[[Text, Request], bool], Callable[[Text, Request], Iterable[Table]]]
] = {
    "jsonl": (is_json_lines, read_lines),
    "json": (is_json, read_json),
    "fasttext": (is_fasttext, read_fasttext),
    "rasa": (is_rasa, read_rasa),
    "csv": (lambda text, request: True, read_delimited),
    "tsv": (lambda text, request: True, read_delimited),
    "text": (lambda text, request: True, read_delimited),
}
_UNREADABLE = [
    (rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a", "an archive other than gzip"),
    (rb"\x1f\x8b", "gzipped twice"),
    (rb"(?s).{257}ustar *\0", "a tar archive"),
    (rb"%PDF-", "a PDF"),
    (rb"SQLite format 3\0", "an SQLite database"),
    (rb"\x80[\x02-\x05]", "a pickle, which is never loaded"),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", "an image"),
    (rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml |!doctype html|html[ >])", "a web page or XML"),
    (rb"version https://git-lfs", "a Git LFS pointer, not the data"),
]


def read_file(request: Request) -> Iterable[Table]:
    """One table or, for streaming, one or more with the same columns and notes."""
    path, name = Path(request.source).expanduser(), request.file_format
    if path.is_dir():
        return read_folder(path, request)
    if name is not None and name not in BINARY_FORMATS and name not in TEXT_FORMATS:
        known = ", ".join([*TEXT_FORMATS, *BINARY_FORMATS])
        raise InputError(f"--file_format must be one of {known}, not {name}.")
    content = inspect_content(request)
    for each, (signature, reader) in BINARY_FORMATS.items():
        if each == name or (name is None and re.match(signature, content.head)):
            module, function = reader.split(".")
            tables: Iterable[Table] = getattr(import_module(f"{__name__}.{module}"), function)(
                content, request
            )
            return tables
    for signature, kind in _UNREADABLE:
        if name is None and re.match(signature, content.head):
            raise InputError(
                f"{request.source} is {kind}. Give the table as CSV, TSV, JSON, JSON Lines, "
                "Parquet, a spreadsheet or plain text, gzipped or not."
            )
    text = decode(content, request.encoding)
    name = name or next(each for each, (fits, _) in TEXT_FORMATS.items() if fits(text, request))
    return (_with_encoding(table, text) for table in TEXT_FORMATS[name][1](text, request))


def _with_encoding(table: Table, text: Text) -> Table:
    layout = replace(table.layout, encoding=text.encoding, byte_order_mark=text.is_marked)
    return replace(table, notes=text.notes + table.notes, layout=layout)
