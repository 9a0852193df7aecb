"""Each row's group, in every file that has the group column."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from after_tf.data.checks import about_share
from after_tf.data.findings import Finding, about_file, about_rows, counted
from after_tf.data.own_files.label_cells import group_key, is_blank
from after_tf.data.own_files.labelled_rows import LabelledRows
from after_tf.data.own_files.text_columns import same_name
from after_tf.data.tables import Table
from after_tf.data.task import Grouping, Split, Task, TaskData
from after_tf.data.text_hashes import hash_keys, unit_hashes


def _find_column(table: Table, column: str, layout: tuple[str, ...]) -> str | None:
    """The training file's `column` in another file. A position needs the same `layout`."""
    if table.columns == layout and column in table.columns:
        return column
    return same_name(table, column)


def group_hashes(
    rows: LabelledRows, column: str, texts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each row's group, and where that is blank, so that `texts` stands in for it."""
    cells = rows.kept_cells(column)
    blank = np.array([is_blank(cell) for cell in cells])
    return np.where(blank, texts, hash_keys(map(group_key, cells))), blank


def with_groups(
    task: Task,
    splits: Mapping[str, Split],
    files: Mapping[str, LabelledRows],
    column: str,
) -> tuple[dict[str, Split], Grouping, list[Finding]]:
    """Each file's split with groups, numbered alike in all. Placed rows keep their numbers."""
    train = files["train"].table
    columns = {
        name: _find_column(rows.table, column, train.columns) for name, rows in files.items()
    }
    if not any(columns.values()):
        train.resolve(column)  # Refuses the name, and lists the columns that there are.
    grouped, findings = dict(splits), []
    numbers: dict[int, int] = {}
    for name, rows in files.items():
        split, found = splits[name], columns[name]
        if found is None:
            statement = f"there is no column {column!r}, so its rows are taken as independent"
            findings.append(about_file("missing_group", statement, split.source, "warning"))
            continue
        hashes, blank = group_hashes(rows, found, unit_hashes(task, split))
        if split.groups is not None:
            numbers.update(zip(hashes.tolist(), split.groups.tolist(), strict=True))
            continue
        for group in np.unique(hashes).tolist():
            numbers.setdefault(group, len(numbers))
        groups = np.array([numbers[group] for group in hashes.tolist()])
        grouped[name] = dataclasses.replace(split, groups=groups)
        if len(lacking := split.row_numbers[blank]):
            count = counted(len(lacking), "row", "rows")
            statement = f"{count} with nothing in column {found!r} will be grouped by text"
            findings.append(about_rows("missing_group", statement, split.source, lacking))
    return grouped, Grouping(column, train.columns, numbers), findings


class HeldOutGroups:
    """The groups that are scored and not trained on."""

    def __init__(self, data: TaskData) -> None:
        self._grouping = data.grouping
        groups = {name: s.groups for name, s in data.splits.items() if s.groups is not None}
        trained = groups.pop("train", np.zeros(0, int))
        self._numbers = set(np.setdiff1d(np.concatenate([trained, *groups.values()]), trained))

    def rows_of(self, table: Table) -> np.ndarray:
        """Which rows are of one, if the table names groups."""
        grouping = self._grouping
        if not grouping or not (column := _find_column(table, grouping.column, grouping.layout)):
            return np.zeros(len(table), bool)
        hashes = hash_keys(map(group_key, table.column(column))).tolist()
        return np.array([grouping.numbers.get(each) in self._numbers for each in hashes], bool)


def shared_groups(splits: Mapping[str, Split]) -> Iterator[Finding]:
    """The rows whose group is also in an earlier split."""
    groups = {name: split.groups for name, split in splits.items() if split.groups is not None}
    for earlier, name in itertools.combinations(groups, 2):
        shared = np.isin(groups[name], groups[earlier])
        count = counted(len(np.unique(groups[name][shared])), "group", "groups")
        statement = (
            f"in {count} that the {earlier} split also has, so the scores do not show how the "
            "model does on new groups"
        )
        yield from about_share("group_overlap", name, splits[name], shared, statement)
