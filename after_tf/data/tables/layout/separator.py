"""Which character separates the cells of a text file, if any does.

Prose is full of commas, so a separator has to earn its place: by a row of column names, or by
cutting the rows alike without the space that follows punctuation. The extension only sets how
much evidence is enough.
"""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from after_tf.config.reading_options import SEPARATOR_NAMES
from after_tf.data.tables.layout.header import TITLE_ROWS
from after_tf.data.tables.layout.profiles import profile_columns, usual_width
from after_tf.data.tables.names import count_names, is_text_name
from after_tf.data.tables.request import Request, promises_table
from after_tf.data.tables.splitting import LABEL_MARK, split_leniently, split_line
from after_tf.data.tables.table import Layout

# In order of preference: the rarer in prose, the more a regular pattern means.
_SEPARATORS = "\t;|,"
_PROFILED_ROWS = 100
_TRAILING_LABEL = re.compile(r"(\s?)@([\w-]{1,40})\s*$")
_THOUSANDS = re.compile(r"\d{3}(?!\d)")


@dataclass(frozen=True)
class _Cut:
    """What one separator makes of the first lines. Shares are of the rows below any titles."""

    separator: str
    rows: int
    names: int
    alike_share: float
    cut_share: float
    tight: bool
    spaced: bool
    closed_columns: int


def find_separator(lines: Sequence[str], request: Request) -> Layout:
    """The separator of a file that starts with these non-blank lines, with no quoting yet."""
    if request.file_format == "text":
        return Layout("text")
    if request.separator is not None:
        given = SEPARATOR_NAMES.get(request.separator, request.separator)
        return Layout("csv", separator=given[:1] or None, padded=len(given) > 1)
    if request.file_format == "tsv":
        return Layout("csv", separator="\t")
    cuts = [
        _measure(rows, separator, request)
        for separator in _SEPARATORS
        if any(separator in line for line in lines)
        for rows in _readings(lines, separator, request)
    ]
    lone_name = bool(lines) and is_text_name(lines[0], request.expected_columns)
    credible = [cut for cut in cuts if _is_credible(cut, promises_table(request), lone_name)]
    if credible:
        best = max(credible, key=_rank)
        return Layout("csv", separator=best.separator, padded=best.spaced)
    if _ends_in_labels(lines):
        return Layout("csv", separator=LABEL_MARK)
    return Layout("csv" if promises_table(request) else "text")


def _rank(cut: _Cut) -> tuple[int, bool, float, bool, bool]:
    tabs = cut.separator == "\t" and cut.cut_share >= 0.9
    return cut.names, tabs, round(cut.alike_share, 1), cut.tight, cut.closed_columns > 0


def _readings(lines: Sequence[str], separator: str, request: Request) -> list[list[list[str]]]:
    """The lines cut with quoting and, unless quotes evidently protect the separator, without."""
    layout = Layout(separator=separator)
    literal = [split_line(line, layout) for line in lines]
    if request.quoting == "none" or not any('"' in line for line in lines):
        return [literal]
    # A space before an opening quote is padding, but the space itself is evidence to keep.
    padded = re.compile(f'(?<={re.escape(separator)}) +"(?=[^\\s{re.escape(separator)}])')
    moved = lines if separator == "\t" else [padded.sub('" ', line) for line in lines]
    readings = [
        list(split_leniently(variant, layout))
        for variant in ([lines] if moved == lines else [lines, moved])
    ]
    enclosed = sum(
        line.startswith('"') and line.rstrip().endswith('"') and len(row) > 1
        for line, row in zip(lines, literal, strict=True)
    )
    return readings if enclosed > len(lines) / 3 else [*readings, literal]


def _measure(rows: list[list[str]], separator: str, request: Request) -> _Cut:
    width = usual_width(row for row in rows if len(row) > 1)
    top = rows[: TITLE_ROWS + 1]
    names = [_names_in(row, width, request) for row in top]
    if any(names):
        start = names.index(max(names))
        width = len(top[start])
    else:
        start = next((index for index, row in enumerate(top) if len(row) == width), 0)
        start = start if promises_table(request) and start <= len(rows) / 2 else 0
    body = rows[start:]
    pairs = [pair for row in body for pair in itertools.pairwise(row) if pair[1].strip()]
    spaces = sum(after.startswith(" ") for _, after in pairs)
    prose = spaces + sum(
        before[-1:].isdigit() and bool(_THOUSANDS.match(after)) and " " in before and " " in after
        for before, after in pairs
    )
    cut = [row for row in body if len(row) > 1 and (separator != "\t" or any(row[:-1]))]
    return _Cut(
        separator=separator,
        rows=len(body),
        names=max(names, default=0),
        alike_share=sum(len(row) == width for row in body) / len(body),
        cut_share=len(cut) / len(body),
        tight=prose < len(pairs) / 2,
        spaced=separator != "\t"
        and spaces >= len(pairs) * (0.5 if any(names) else 1) > 0
        and all(cell.startswith(" ") for cell in body[0][1:]),
        closed_columns=sum(
            profile.numeric or (profile.categorical and len(profile.counts) > 1)
            for profile in profile_columns(body[1:_PROFILED_ROWS], min(width, 100))
        ),
    )


def _names_in(row: list[str], width: int, request: Request) -> int:
    """The column names in a row. One such word among others can be chance, as prose has them."""
    if len(row) < 2:
        return 0
    names = count_names(row[:100], request.expected_columns)
    tight = not any(cell.startswith(" ") for cell in row[1:])
    return names if names >= max(2, len(row) / 2) or (tight and len(row) == width) else 0


def _is_credible(cut: _Cut, promised: bool, lone_name: bool) -> bool:
    if cut.names and (cut.cut_share >= 0.5 or (promised and cut.names > 1)):
        return cut.names > 1 or cut.alike_share > 0.5 or promised
    if lone_name:
        return cut.tight and cut.alike_share >= 0.9 and cut.closed_columns > 0
    if cut.separator == "\t":
        return cut.cut_share > (0.5 if promised else 0.8)
    if promised:
        regular = cut.alike_share >= 0.8 and cut.closed_columns > 0
        return regular or (cut.tight and cut.cut_share > 0.5)
    return cut.tight and cut.alike_share >= 0.9 and (cut.closed_columns > 0 or cut.rows >= 10)


def _ends_in_labels(lines: Sequence[str]) -> bool:
    """Whether every line ends in `@` and one of a few words, as in Financial PhraseBank.

    An address has a dot after its `@` and a mention has a space before it, so neither counts.
    """
    matches = [_TRAILING_LABEL.search(line[-100:]) for line in lines]
    found = [match for match in matches if match]
    return (
        len(found) >= max(2, 0.99 * len(lines))
        and sum(bool(match[1]) for match in found) < len(found) / 2
        and len({match[2] for match in found}) <= max(3, len(found) / 4)
    )
