"""How numbers, metrics and files are written in reports."""

from collections.abc import Sequence
from pathlib import PurePath

from after_tf.data.task import TaskType

_METRICS = {
    "macro_f1": "macro-F1",
    "micro_f1": "micro-F1",
    "f1": "F1",
    "mcc": "MCC",
    "mae": "mean absolute error",
    "pearson": "Pearson correlation",
    "spearman": "Spearman correlation",
}
_TASK_METRICS = {
    ("regression", "loss"): "mean squared error",
    ("multi_label", "accuracy"): "exact match",
}


def metric_name(metric: str, task_type: TaskType) -> str:
    return _TASK_METRICS.get((task_type, metric)) or _METRICS.get(metric, metric.replace("_", " "))


def number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:z,.0f}" if abs(value) >= 1000 else f"{value:z.3f}"


def interval(ends: Sequence[float] | None) -> str:
    return f"{number(ends[0])} to {number(ends[1])}" if ends else "–"


def public_name(source: str) -> str:
    """A path without the folders that describe its machine. Hub ids and the like stay whole."""
    path = PurePath(source)
    return path.name if path.anchor or source.startswith(("~", "..")) else source
