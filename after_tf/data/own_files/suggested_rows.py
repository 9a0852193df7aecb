"""Rows that `suggest` chose. They are the hardest and no random sample, so they only train."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from after_tf.data.findings import Finding, about_rows, counted
from after_tf.data.subsets import joined
from after_tf.data.tables import Table
from after_tf.data.task import Split, Task
from after_tf.data.text_hashes import unit_hashes


def suggested_rows(table: Table) -> list[int]:
    """The numbers of the rows that have the `row` and `prediction` which `suggest` adds."""
    for name, following in zip(table.columns, table.columns[1:], strict=False):
        prefix = name.removesuffix("row")
        if prefix != name and not prefix.replace("new_", "") and following == f"{prefix}prediction":
            rows = zip(table.row_numbers, table.column(name), strict=True)
            return [number for number, cell in rows if cell.strip()]
    return []


def add_to_training(
    task: Task, splits: Mapping[str, Split], suggested: Split
) -> tuple[Split, list[Finding]]:
    """The training split with the suggested rows, but for those of a held-out text or group."""
    hashes, held_out = unit_hashes(task, suggested), np.zeros(len(suggested), bool)
    for split in (split for name, split in splits.items() if name != "train"):
        held_out |= np.isin(hashes, unit_hashes(task, split))
        if split.groups is not None and suggested.groups is not None:
            held_out |= np.isin(suggested.groups, split.groups)
    findings = []
    for check, rows, outcome in (
        ("suggested_rows", ~held_out, "trained on and never scored"),
        ("suggested_left_out", held_out, "left out, as dev or test has the same text or group"),
    ):
        if len(numbers := suggested.row_numbers[rows]):
            count = counted(
                len(numbers), "row that `suggest` chose is", "rows that `suggest` chose are"
            )
            findings.append(
                about_rows(check, f"{count} {outcome}", suggested.source, numbers, "note")
            )
    added = suggested.take(np.flatnonzero(~held_out))
    added = dataclasses.replace(added, train_only=np.ones(len(added), bool))
    return joined([splits["train"], added]), findings
