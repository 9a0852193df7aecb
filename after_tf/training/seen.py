"""Texts that a model meets outside its training split: through its backbone, its teacher, or
without their labels. A score on them is no score on new text."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from after_tf.config.option import PathLike
from after_tf.data.checks import SMALL_SPLIT, about_share, least_scored_rows, seen_rows
from after_tf.data.findings import Finding, Severity, about_file
from after_tf.data.run_data import RunData
from after_tf.data.task import Task, TaskData
from after_tf.data.text_hashes import as_read, row_hashes, unit_hashes
from after_tf.errors import InputError
from after_tf.storage.run_folder import RunFolder
from after_tf.training.teacher import Teacher

_NOTHING = np.zeros(0, np.uint64)


def leave_out_seen(
    data: TaskData, backbones: Iterable[PathLike], teacher: Teacher | None
) -> TaskData:
    """Without the held-out rows that the teacher or a backbone has seen, if enough are left.

    Raises:
        InputError: The teacher has seen nearly all the rows that the model would be judged on.
    """
    folders = [RunFolder(Path(name).expanduser()) for name in backbones]
    by_backbone = np.concatenate([_NOTHING, *map(seen_by_backbone, folders)])
    splits, findings = dict(data.splits), [*data.findings, *_unrecorded(folders)]

    def leave_out(name: str, hashes: np.ndarray, who: str, how: str) -> list[Finding]:
        """Returns the finding on the rows that had to be kept, if any."""
        split, among = splits[name], f"among those that the {who} {how}"
        seen = seen_rows(data.task, split, hashes)
        left = ~seen & split.may_be_scored()
        enough = max(least_scored_rows(data.task), min(SMALL_SPLIT, len(split) / 2))
        scores = "cross-validated scores" if name == "train" else "scores"
        # A model that is judged on its training rows alone needs those of every class.
        if left.sum() < enough or len(splits) == 1:
            statement = f"{among}, which flatters the {scores}"
            return list(about_share(f"{who}_overlap", name, split, seen, statement))
        if name != "train":
            splits[name] = split.take(np.flatnonzero(~seen))
        elif seen.any():
            splits[name] = dataclasses.replace(split, train_only=~left)
        statement = f"left out of the {scores} for being {among}"
        severity: Severity = "note" if seen.mean() < 0.5 else "warning"
        findings.extend(about_share("seen_left_out", name, split, seen, statement, severity))
        return []

    for name in data.splits:
        if teacher and name == "dev":
            kept = leave_out(name, teacher.trained_on, "teacher", "was trained on")
            if "test" not in splits:
                _refuse(kept)
            findings.extend(kept)
        elif teacher and name != "train":
            _refuse(leave_out(name, teacher.met, "teacher", "was trained on or chosen by"))
        if name != "train" or "dev" not in splits:
            findings.extend(leave_out(name, by_backbone, "backbone", "was trained on"))
    return dataclasses.replace(data, splits=splits, findings=tuple(findings))


def teacher_met_dev(data: TaskData, teacher: Teacher | None) -> bool:
    if not (teacher and "dev" in data.splits):
        return False
    return bool(seen_rows(data.task, data.splits["dev"], teacher.met).any())


def seen_besides_train(data: RunData, backbone: Path, teacher: Teacher | None) -> np.ndarray:
    """The hashes that a run records beside those of its training and --unlabelled rows."""
    task = data.labelled.task
    found = [seen_by_backbone(RunFolder(backbone)), unlabelled_hashes(task, data.auxiliary)]
    if teacher:  # The run's own dev rows are known to flatter it, and are reported so.
        dev = data.labelled.splits.get("dev")
        own = unit_hashes(task, dev) if dev else _NOTHING
        found += [teacher.trained_on, np.setdiff1d(teacher.chosen_by, own)]
    return np.concatenate(found)


def unlabelled_hashes(task: Task, columns: Sequence[Sequence[str]]) -> np.ndarray:
    return row_hashes(as_read(task, task.prose(columns))) if columns else _NOTHING


def seen_by_backbone(folder: RunFolder) -> np.ndarray:
    """Runs and adapted backbones say what they have seen. Published ones do not."""
    says = folder.model.exists() or folder.training_hashes.exists()
    return folder.read_training_hashes() if says else _NOTHING


def _unrecorded(folders: Iterable[RunFolder]) -> Iterator[Finding]:
    for folder in folders:
        if folder.adaptation.exists() and not folder.training_hashes.exists():
            statement = (
                "there is no record of the texts that the backbone was adapted on, so scored rows "
                "may be among them; repeat its adapt command, which writes one without training"
            )
            yield about_file("backbone_unrecorded", statement, folder.path.name, "warning")


def _refuse(kept: list[Finding]) -> None:
    if kept:
        raise InputError(
            f"{kept[0].message} Too few are left to score the student on. Give a --test_file of "
            "other rows or, for a final model without scores, --train_on=all."
        )
