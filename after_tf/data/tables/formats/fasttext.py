"""fastText's training files: a text a line, among whose words each label has a prefix."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from after_tf.data.tables import limits
from after_tf.data.tables.decoding import Text
from after_tf.data.tables.request import Request, promises_table
from after_tf.data.tables.table import Layout, Table

_PREFIX = "__label__"
# The scripts that prepare fastText's own data sets leave a comma after the label.
_LABEL = re.compile(rf"(?<!\S){_PREFIX}(\S+)(?:\s+,(?!\S))?\s*")
_LABEL_THAT_IS_NO_CELL = re.compile(rf'(?<!\S){_PREFIX}[^\s,;|"]+(?!\S)')
_QUOTED_LINE = re.compile(rf'"({_PREFIX}(?:[^"]|"")*+)"\s*')
_SAMPLE_LINES = 100


def is_fasttext(text: Text, request: Request) -> bool:
    """Whether half the first lines have labels, as words and not as a table's cells."""
    lines = [*islice(filter(str.strip, islice(text.lines(), 2 * _SAMPLE_LINES)), _SAMPLE_LINES)]
    labelled = [
        0 < len(_LABEL_THAT_IS_NO_CELL.findall(line)) == line.count(_PREFIX)
        for line in map(_unquoted, lines)
    ]
    # Of these three signs of a table, one may be chance.
    if not lines or sum([promises_table(request), "\t" in lines[0], not labelled[0]]) > 1:
        return False
    return sum(labelled) >= len(labelled) / 2


def read_fasttext(text: Text, request: Request) -> Iterable[Table]:
    """The columns `text` and `label`, which holds lists if any line has several labels."""
    limits.check(request.source, text.content.size, limits.TABLE_BYTES, "bytes")
    numbers, texts, found = [], [], []
    for number, line in enumerate(map(_unquoted, text.lines()), 1):
        limits.check(request.source, number, limits.TABLE_ROWS, "lines")
        if line.strip():
            numbers.append(number)
            texts.append(_LABEL.sub("", line).strip())
            found.append(list(dict.fromkeys(_LABEL.findall(line))))
    several = any(len(each) > 1 for each in found)
    labels: list[Any] = [(each if several else each[0]) if each else None for each in found]
    names, layout = ("text", "label"), Layout("fasttext")
    return [Table.from_values(request.source, names, (texts, labels), numbers, layout=layout)]


def _unquoted(line: str) -> str:
    """pandas, with which such files are often written, quotes a line that has a comma."""
    return quoted[1].replace('""', '"') if (quoted := _QUOTED_LINE.fullmatch(line)) else line
