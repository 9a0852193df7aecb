"""Which sheet of a workbook holds the table."""

from collections.abc import Collection, Mapping

from after_tf.data.tables.layout.header import TITLE_ROWS
from after_tf.data.tables.names import count_names, is_expected
from after_tf.data.tables.request import Request
from after_tf.data.tables.table import list_columns
from after_tf.errors import InputError

TOP_ROWS = 2 * TITLE_ROWS


def choose_sheet(
    tops: Mapping[str, list[list[str]]], hidden: Collection[str], request: Request
) -> str:
    """The one sheet with the best claim, judged by the first non-blank rows of each."""

    def claim(name: str) -> tuple[bool, int, bool, bool]:
        top, expected = tops[name][: TITLE_ROWS + 1], request.expected_columns
        is_table = sum(sum(map(bool, cells)) > 1 for cells in top) > 1
        return (
            name not in hidden,
            max(sum(is_expected(cell, expected) for cell in cells) for cells in top),
            is_table,
            any(count_names(cells, ()) > is_table for cells in top[:-1]),
        )

    claims = {name: claim(name) for name in tops}
    best = [name for name in tops if claims[name] == max(claims.values())]
    if len(best) > 1:
        raise InputError(
            f"{request.source} has several sheets that could be the table ({list_columns(best)}). "
            "Name the one to read with --sheet."
        )
    return best[0]
