"""Size limits, as stated in docs/files.md."""

from collections.abc import Sequence

from after_tf.errors import InputError

MIB = 2**20

# Every file.
CELL_CHARACTERS = 5_000_000
LINE_CHARACTERS = 20_000_000
COLUMNS = 16_384
BLANK_ROWS_IN_A_ROW = 2_000_000

# A table that is held in memory.
TABLE_BYTES = 2048 * MIB
TABLE_ROWS = 20_000_000
TABLE_CELLS = 200_000_000

# Formats that are parsed whole, even for streaming.
JSON_BYTES = 512 * MIB
YAML_BYTES = 16 * MIB
WORKBOOK_BYTES = 1024 * MIB
SHEET_CELLS = 50_000_000

# Text packs about 3 to 1, and repetitive tables 30 to 1.
EXPANSION = 200
EXPANSION_ALLOWANCE = 128 * MIB


def check(source: str, amount: int, limit: int, unit: str) -> None:
    """Refuses a file that has more than `limit` of something."""
    if amount > limit:
        raise InputError(
            f"{source} has more than {limit:,} {unit}, which is the limit. "
            "Split the file, or keep only the rows and columns you need."
        )


def check_expansion(source: str, packed: int, unpacked: int) -> None:
    """Refuses a decompression bomb."""
    if unpacked > max(EXPANSION_ALLOWANCE, EXPANSION * packed):
        raise InputError(
            f"{source} unpacks to more than {EXPANSION} times its size, which is the limit. "
            "If it really is a table, save it uncompressed, as CSV."
        )


def check_table(source: str, rows: int, columns: int) -> None:
    """Refuses a table that is too large to hold in memory."""
    check(source, rows, TABLE_ROWS, "rows")
    check(source, rows * columns, TABLE_CELLS, "cells")


def check_cells(source: str, columns: Sequence[list[str]], row_numbers: Sequence[int]) -> None:
    """Refuses an oversized cell."""
    for column in columns:
        if len(longest := max(column, key=len, default="")) > CELL_CHARACTERS:
            raise InputError(
                f"{source}, row {row_numbers[column.index(longest)]}: a cell has more than "
                f"{CELL_CHARACTERS:,} characters, which is the limit. Shorten the text or remove "
                "the row."
            )
