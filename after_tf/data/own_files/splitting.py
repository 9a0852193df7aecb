"""Train, dev and test from one file: by position, with the few exceptions that small data needs."""

import numpy as np

from after_tf.data.checks import least_scored_rows
from after_tf.data.findings import Finding, about_file, about_rows, counted
from after_tf.data.own_files.placement import Placement
from after_tf.data.task import Split, Task, count_classes
from after_tf.errors import InputError

_NAMES = ("train", "dev", "test")
_TRAIN, _DEV, _TEST = range(3)
_DEV_FROM, _TEST_FROM = 0.8, 0.9


def split_rows(
    task: Task, whole: Split, placement: Placement, *, with_test: bool, by_time: bool
) -> tuple[dict[str, Split], tuple[Finding, ...]]:
    """About 80/10/10, or 90/10 without a test split, with every class in train and some of dev."""
    positions, units = placement.positions, placement.units
    usual = np.digitize(positions, (_DEV_FROM, _TEST_FROM))
    if not with_test:
        # Hashed dev rows are the same rows as they would be without a test file.
        usual = np.where(usual == (_TEST if by_time else _DEV), _DEV, _TRAIN)
    sides = usual.copy()
    _fill_train(task, whole, units, sides)
    _fill_dev(task, whole, units, sides)
    if not (sides == _DEV).any():
        raise InputError(
            f"{whole.source} has too few {placement.unit_name} ({len(sides):,}) to keep every "
            "label in training and hold some rows out. Add rows, check the columns, or give a "
            "--dev_file."
        )

    findings = []
    for side, reason in (
        (_TRAIN, "so that training has every label and most of the rows"),
        (_DEV, "which would otherwise be too small to score"),
    ):
        if len(rows := whole.row_numbers[((sides == side) & (usual != side))[units]]):
            moved = counted(len(rows), "row is", "rows are")
            statement = f"{moved} moved to the {_NAMES[side]} split, {reason}"
            findings.append(about_rows("moved_rows", statement, whole.source, rows, "note"))
    if with_test and not (sides == _TEST).any():
        statement = f"there are too few {placement.unit_name} for a test split"
        findings.append(about_file("no_test_split", statement, whole.source, "warning"))
    members = {name: np.flatnonzero(sides[units] == side) for side, name in enumerate(_NAMES)}
    return {name: whole.take(rows) for name, rows in members.items() if len(rows)}, tuple(findings)


def _fill_train(task: Task, whole: Split, units: np.ndarray, sides: np.ndarray) -> None:
    """Takes in the first held-out unit of each class it lacks, then units until it has half."""
    trained = count_classes(whole.labels[sides[units] == _TRAIN], len(task.label_names))
    for missing in np.flatnonzero(trained == 0).tolist():
        holders = units[whole.has_class(missing)]
        if len(holders) and not (sides[holders] == _TRAIN).any():
            sides[holders.min()] = _TRAIN
    sizes = np.bincount(units)
    shortfall = len(units) / 2 - sizes[sides == _TRAIN].sum()
    for unit in np.flatnonzero(sides != _TRAIN):
        if shortfall <= 0:
            break
        sides[unit] = _TRAIN
        shortfall -= sizes[unit]


def _fill_dev(task: Task, whole: Split, units: np.ndarray, sides: np.ndarray) -> None:
    """Takes the first units of test, then the last that train can spare, until it has enough."""
    sizes = np.bincount(units)
    least = least_scored_rows(task)

    def is_short(side: int) -> bool:
        return bool(sizes[sides == side].sum() < least)

    for unit in np.flatnonzero(sides == _TEST):
        if not (is_short(_DEV) or is_short(_TEST)):
            break
        sides[unit] = _DEV
    if not is_short(_DEV):
        return
    members = np.split(np.argsort(units, kind="stable"), np.cumsum(sizes)[:-1])
    in_train = np.flatnonzero(sides == _TRAIN)
    # A unit that holds most of the rows is the last resort.
    candidates = sorted(in_train, key=lambda unit: (sizes[unit] > len(units) / 2, -unit))
    classes = len(task.label_names)
    left = count_classes(whole.labels[sides[units] == _TRAIN], classes)
    for unit in candidates:
        taken = count_classes(whole.labels[members[unit]], classes)
        if ((taken < left) | (taken == 0)).all() and sizes[sides == _TRAIN].sum() - sizes[unit] > 1:
            sides[unit] = _DEV
            left -= taken
            if not is_short(_DEV):
                return
