"""How numbers, metrics, settings and files are written in reports."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path, PurePath

from after_tf.data.findings import Finding
from after_tf.tasks import TaskType

_METRICS = {
    "macro_f1": "macro-F1",
    "micro_f1": "micro-F1",
    "f1": "F1",
    "mcc": "MCC",
    "mae": "mean absolute error",
    "pearson": "Pearson correlation",
    "spearman": "Spearman correlation",
}


def selection(select_by: str, headline: str) -> str:
    if select_by == "last":
        return "the last update"
    return f"the best dev {'loss' if select_by == 'loss' else headline}"


def metric_name(metric: str, task_type: TaskType) -> str:
    return {**_METRICS, **task_type.metric_names}.get(metric, metric.replace("_", " "))


def number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:z,.0f}" if abs(value) >= 1000 else f"{value:z.3f}"


def signed(value: float) -> str:
    return f"{value:+z.3f}"


def interval(ends: Sequence[float] | None) -> str:
    return f"{number(ends[0])} to {number(ends[1])}" if ends else "–"


def public_name(source: str) -> str:
    """A path without the folders that describe its machine. Hub ids and the like stay whole."""
    path = PurePath(source)
    return path.name if path.anchor or source.startswith(("~", "..")) else source


def without_folders(finding: Finding, paths: Sequence[str]) -> Finding:
    """Reports get passed around, and a full path tells of its owner's machine."""
    message = finding.message
    private = {path for path in paths if public_name(path) != path}
    private |= {str(Path(path).expanduser()) for path in private if path.startswith("~/")}
    for path in sorted(private, key=len, reverse=True):
        message = message.replace(path, public_name(path))
    return dataclasses.replace(finding, message=message)
