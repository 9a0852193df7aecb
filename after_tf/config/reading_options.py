"""The options that overrule what the reader would guess about a file."""

import dataclasses
from typing import Any

from after_tf.config.option import Check, Options, at_least, one_of, option, options_of

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "none": ""}

# Commands other than `train` always read a file.
_A_FILE = Check("--train_file", lambda config: getattr(config, "train_sources", True))
_ANY_FILE = Check(
    "--train_file or another file of your own",
    lambda config: getattr(config, "reads_own_files", True),
)
_SEPARATOR = Check(
    "one character, tab or none",
    lambda x: x in SEPARATOR_NAMES or (x[1:] in ("", " ") and x[:1] not in '"\r\n'),
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReadingOptions(Options):
    """How files are read.

    Whatever is None is found from the content. A format ignores those that mean nothing for it.
    """

    file_format: str | None = option(
        None,
        "csv, text, json, jsonl, parquet, arrow, xlsx, xls, ods, fasttext or rasa.",
        needs=_A_FILE,
    )
    encoding: str | None = option(
        None, "The file's encoding, such as cp1250, should it be misread.", needs=_ANY_FILE
    )
    separator: str | None = option(
        None,
        "The character between cells, tab or none. A space after it means that cells are padded.",
        check=_SEPARATOR,
        needs=_A_FILE,
    )
    quoting: str | None = option(
        None,
        "How a quote is written in a quoted cell: double or backslash. none if no cell is quoted.",
        check=one_of(("double", "backslash", "none")),
        needs=_A_FILE,
    )
    skip_rows: int | None = option(
        None, "How many rows are above the table and its header.", check=at_least(0), needs=_A_FILE
    )
    header: bool | None = option(
        None, "Whether the first row names the columns, if that is unclear.", needs=_A_FILE
    )
    sheet: str | None = option(None, "The name of the sheet to read in a workbook.", needs=_A_FILE)
    skip_bad_rows: bool = option(
        False, "Leaves out and counts the rows that cannot be read.", needs=_ANY_FILE
    )

    @property
    def reading(self) -> dict[str, Any]:
        """These options alone, as keywords of `read_table`."""
        return {name: getattr(self, name) for name in READING_OPTIONS}


READING_OPTIONS = tuple(options_of(ReadingOptions))
