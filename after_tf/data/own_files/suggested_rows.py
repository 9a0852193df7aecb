"""Rows that `suggest` chose. They are the hardest and no random sample, so they only train."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from after_tf.data.findings import Finding, about_rows, counted
from after_tf.data.subsets import joined
from after_tf.data.tables import Table
from after_tf.data.tables.table import fold
from after_tf.data.task import Split, Task
from after_tf.data.text_hashes import unit_hashes


def suggested_rows(table: Table) -> list[int]:
    """The numbers of the rows that have the `row` and `prediction` which `suggest` adds."""
    places = {fold(name): place for place, name in enumerate(table.columns)}
    for name, place in places.items():
        prefix = name.removesuffix("row")  # `new_row`, where the file had a `row` of its own.
        if prefix == name or prefix.replace("new_", "") or f"{prefix}prediction" not in places:
            continue
        beside = abs(places[f"{prefix}prediction"] - place) == 1
        if beside or any(other.startswith(f"{prefix}probability_") for other in places):
            rows = zip(table.row_numbers, table.cells[place], strict=True)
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
