"""JSON and JSON Lines files."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from after_tf.data.tables import limits
from after_tf.data.tables.decoding import Text
from after_tf.data.tables.formats.json_records import read_records
from after_tf.data.tables.formats.json_shapes import read_document
from after_tf.data.tables.notes import Tally, bad_rows, notes_of
from after_tf.data.tables.request import Request, extension
from after_tf.data.tables.table import Layout, Table
from after_tf.errors import InputError

_OPENING = re.compile(r'\s*(\{\s*["}]|\[\s*([\[{"\]]|(-?[\d.]+|null)\s*,))')
# Not valid JSON, but better refused as such than read as a table of commas.
_OPENING_BELOW_COMMENTS = re.compile(r"(?:(?:#|//|/\*|```).*+\s++)*+[\[{]")
_SPACE = re.compile(r"\s*")
_LINES_EXTENSIONS = ("jsonl", "ndjson")


def is_json(text: Text, request: Request) -> bool:
    """Whether the text opens as JSON does, which `[music] hello` and `["sic"] hello` do not."""
    with text.open() as file:
        head = file.read(65_536).lstrip()
    if not head:
        return extension(request.source) in _LINES_EXTENSIONS  # No records is a valid file.
    if extension(request.source) in ("json", *_LINES_EXTENSIONS):
        if _OPENING_BELOW_COMMENTS.match(head):
            return True
        return head.startswith('"') and _is_value(head.partition("\n")[0])
    if not _OPENING.match(head):
        return False
    try:
        _, end = json.JSONDecoder().raw_decode(head)
    except (ValueError, RecursionError):
        return True
    return not head[end:].strip() or head[end:].lstrip()[0] in "{["


def is_json_lines(text: Text, request: Request) -> bool:
    """Whether the text is JSON with one value a line."""
    if not is_json(text, request):
        return False
    with text.open() as file:
        lines = filter(str.strip, iter(lambda: file.readline(limits.LINE_CHARACTERS), ""))
        first, second = next(lines, ""), next(lines, "")
    if extension(request.source) not in _LINES_EXTENSIONS:
        return bool(second) and _is_value(first)
    if second:  # The first record may be the damaged one.
        return _is_value(first) or (first.startswith('{"') and _is_value(second))
    # A single line is one record if it holds a text, and otherwise a document under another name.
    record = json.loads(first, strict=False) if _is_value(first) else None
    return isinstance(record, dict) and any(isinstance(value, str) for value in record.values())


def read_json(text: Text, request: Request) -> Iterable[Table]:
    """Parses the file whole."""
    return [read_document(_parse_whole(text, request.source), request)]


def read_lines(text: Text, request: Request) -> Iterable[Table]:
    """Streams a file with one value a line."""
    tallies: list[Tally] = []

    def records() -> Iterator[tuple[int, Any]]:
        blanks, bad = tallies[:] = Tally("Skipped as blank"), bad_rows()
        for number, line in enumerate(text.lines(), 1):
            if not line or line.isspace():
                blanks.add(number)
                limits.check(request.source, blanks.count, limits.TABLE_ROWS, "blank lines")
                continue
            try:
                yield number, _DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                if not request.skip_bad_rows:
                    mend = f"Mend {line.strip()[:200]!r}, or leave it out with --skip_bad_rows."
                    raise _invalid(request.source, error, number, mend) from error
                bad.add(number)

    tables = read_records(records, Layout("jsonl"), request)
    notes = notes_of(*tallies)
    return (replace(table, notes=notes + table.notes) for table in tables)


def _is_value(line: str) -> bool:
    try:
        json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def _parse_whole(text: Text, source: str) -> Any:
    """The file's value, or a list of its values if several follow one another, as jq prints."""
    if text.content.size > limits.JSON_BYTES:
        raise InputError(
            f"{source} has more than {limits.JSON_BYTES:,} bytes, which is the limit for one JSON "
            "document. Save it as JSON Lines, with one record a line."
        )
    document = "".join(text.blocks(limits.JSON_BYTES)).rstrip()
    values, position = [], 0
    try:
        while position < len(document):
            space = _SPACE.match(document, position)
            value, position = _DECODER.raw_decode(document, space.end() if space else position)
            values.append(value)
    except (ValueError, RecursionError) as error:
        mend = "Mend it, or export the file again."
        raise _invalid(source, error, getattr(error, "lineno", None), mend) from error
    return values[0] if len(values) == 1 else values


def _invalid(source: str, error: Exception, line: int | None, mend: str) -> InputError:
    reason = str(error)
    if isinstance(error, json.JSONDecodeError):
        reason = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    elif isinstance(error, RecursionError):
        reason = "nested too deeply"
    place = f"{source}, line {line}" if line else source
    return InputError(f"{place}: not valid JSON ({reason}). {mend}")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The json module keeps only the last of two equal keys, which would lose a row or a cell."""
    result = dict(pairs)
    if len(result) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key {key[:60]!r} occurs twice in one object")
    return result


_DECODER = json.JSONDecoder(object_pairs_hook=_object, strict=False)
