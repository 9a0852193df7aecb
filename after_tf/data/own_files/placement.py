"""Where each row stands between train (0) and test (1), and which rows stay together."""

import dataclasses

import numpy as np

from after_tf.data.findings import Finding, about_rows, counted, list_rows
from after_tf.data.own_files.dates import Times, read_times
from after_tf.data.own_files.groups import group_hashes
from after_tf.data.own_files.labelled_rows import LabelledRows
from after_tf.data.task import Split, Task
from after_tf.data.text_hashes import as_read, normalise, row_hashes
from after_tf.errors import InputError


@dataclasses.dataclass(frozen=True, eq=False)
class Placement:
    """Rows gathered into units, the copies of a text or the rows of a group, that are never parted.

    Attributes:
        units: Each row's unit. Units are numbered in order of position.
        positions: Each unit's position, from 0 to 1.
        unit_name: What units are, in the plural, for messages.
        times: Each row's, if rows are placed by time.
    """

    units: np.ndarray
    positions: np.ndarray
    unit_name: str
    findings: tuple[Finding, ...] = ()
    times: Times | None = None


def with_mirrors(task: Task, split: Split, hashes: np.ndarray) -> np.ndarray:
    """Gives a pair the hash of its mirror, if the split has that too and its texts are in order.

    Every other row keeps its hash, and so the side that it has always had.
    """
    first, second = (list(map(normalise, column)) for column in as_read(task, split.texts))
    mirrors = row_hashes((second, first))
    descending = np.array([a > b for a, b in zip(first, second, strict=True)])
    return np.where(descending & np.isin(mirrors, hashes), mirrors, hashes)


def place_rows(
    rows: LabelledRows,
    split: Split,
    hashes: np.ndarray,
    group_column: str | None,
    time_column: str | None,
) -> Placement:
    """Places units by their hash, or from oldest to newest. Row order plays no part."""
    findings: tuple[Finding, ...] = ()
    unit_name = "different texts"
    if group_column is not None:
        unit_name = f"groups in column {group_column!r}"
        hashes, blank = group_hashes(rows, group_column, hashes)
        findings += _lacking("missing_group", split, blank, group_column, "split by text")
    distinct, units = np.unique(hashes, return_inverse=True)
    if time_column is None:
        return Placement(units, distinct / 2.0**64, unit_name, findings)

    where = f"Column {time_column!r} of {split.source}"
    read = read_times(rows.kept_cells(time_column), split.row_numbers, where)
    times = read.values
    undated = np.isnan(times)
    findings += _lacking("missing_time", split, undated, time_column, "taken as the oldest")
    if len(np.unique(times[~undated])) < 2:
        raise InputError(f"{where} has the same time in every row. Name another --time_column.")
    # A text is as old as its first copy. A group is as new as its last row, so that training
    # holds nothing that is newer than a held-out group.
    sign = 1 if group_column is None else -1
    unit_times = np.full(len(distinct), np.inf)
    np.minimum.at(unit_times, units, sign * np.where(undated, -np.inf, times))
    order = np.argsort(sign * unit_times, kind="stable")
    units = np.argsort(order)[units]
    sizes = np.bincount(units)
    positions = (np.cumsum(sizes) - sizes / 2) / len(units)
    return Placement(units, positions, unit_name, findings, read)


def _lacking(
    check: str, split: Split, blank: np.ndarray, column: str, outcome: str
) -> tuple[Finding, ...]:
    rows = split.row_numbers[blank]
    if len(rows) > len(split) / 2:
        raise InputError(
            f"Column {column!r} of {split.source} is empty in most rows ({list_rows(rows)}), so "
            "it cannot decide the split. Fill it in, or name another column."
        )
    if not len(rows):
        return ()
    statement = f"{counted(len(rows), 'row', 'rows')} with nothing in column {column!r} will be "
    return (about_rows(check, statement + outcome, split.source, rows),)
