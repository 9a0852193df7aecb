"""CSV and TSV."""

import codecs
import re
from itertools import chain
from typing import IO

from after_tf.data.tables.encoders.output import Output, Rows, as_text
from after_tf.data.tables.formula_guard import guard
from after_tf.data.tables.request import extension
from after_tf.data.tables.splitting import LABEL_MARK


def write_csv(file: IO[bytes], output: Output, rows: Rows) -> None:
    """With the input's separator. From a TSV file, a name ending in .csv asks for commas."""
    like, separator = output.like, ","
    if like is not None and (given := like.layout.separator) and given != LABEL_MARK:
        separator = "," if given == "\t" and extension(like.source) != "csv" else given
    _write(file, output, rows, separator)


def write_tsv(file: IO[bytes], output: Output, rows: Rows) -> None:
    _write(file, output, rows, "\t")


def _write(file: IO[bytes], output: Output, rows: Rows, separator: str) -> None:
    if output.like is not None and output.like.layout.byte_order_mark:
        file.write(codecs.BOM_UTF8)
    # Before Python 3.11.8 the csv module leaves a lone CR unquoted, which splits the row.
    # Other separators are quoted too where a reader could take them for this file's.
    others = "" if separator == "\t" and len(output.columns) > 1 else "\t,;|"
    needs_quotes = re.compile(f'["\r\n{re.escape(separator + others)}]').search
    for row in chain([output.columns], rows):
        texts = map(as_text, row)
        cells = list(map(guard, texts) if output.formula_guard else texts)
        blank = not "".join(cells).strip()
        line = separator.join(
            '"' + cell.replace('"', '""') + '"' if blank or needs_quotes(cell) else cell
            for cell in cells
        )
        file.write(f"{line}\n".encode())
