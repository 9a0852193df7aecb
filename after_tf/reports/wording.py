"""How numbers, metrics, settings and files are written in reports."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from after_tf.data.findings import Finding
from after_tf.tasks import TaskType

CROSS_VALIDATED = (
    "No dev rows were held out. Dev's scores are those of the frozen starting point, before "
    "fine-tuning, by cross-validation on the training rows. They are usually a little under the "
    "model's."
)

_LISTED = 5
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


def scored_splits(config: Mapping[str, Any], metrics: Mapping[str, Any]) -> list[str]:
    """Those with an entry in metrics.json. Cross-validation gives dev one without a split."""
    return [name for name in dict.fromkeys(["dev", *config["splits"]]) if name in metrics]


def leading(entry: Mapping[str, Any], metrics: Sequence[str]) -> str:
    """The metric to show first. Older runs' entries name none, and lead with the task's first."""
    return entry.get("lead_metric", metrics[0])


def lead_first(entry: Mapping[str, Any], metrics: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([leading(entry, metrics), *metrics]))


def tfidf_sample(config: Mapping[str, Any], metrics: Mapping[str, Any]) -> str | None:
    """A sentence, if TF-IDF was fitted on fewer rows than the model."""
    fitted, rows = metrics.get("tfidf_train_rows"), config["splits"]["train"]
    if not fitted or fitted == rows:
        return None
    return f"TF-IDF learnt from {fitted:,} of the {rows:,} training rows, and may do better on all."


def acceptance_sentence(acceptance: Mapping[str, Any]) -> str:
    """Of that entry of metrics.json."""
    rows = f"{acceptance['rows']:,} {'dev' if acceptance['on_dev'] else 'held-out'} rows"
    promise = f"{100 * acceptance['min_precision']:g}% of accepted answers are right"
    if (least := acceptance["min_confidence"]) is not None:
        return f"The threshold is a confidence of {least:.6g}, at which {rows} show that {promise}."
    outlook = "Even the most confident answers are wrong too often for more rows to help."
    if acceptance["rows_needed"]:
        outlook = f"About {acceptance['rows_needed']:,} rows would."
    return f"No answer is accepted: {rows} cannot show that {promise} at any threshold. {outlook}"


def accepted_phrase(accepted: Mapping[str, Any]) -> str:
    """Of that part of a split's entry."""
    if not accepted["rows"]:
        return "none accepted"
    low, high = accepted["intervals"]["precision"]
    right = f"{accepted['precision']:.1%} of them right ({low:.1%} to {high:.1%})"
    return f"{accepted['share']:.1%} accepted, {right}"


def listed(names: Sequence[str]) -> str:
    """The first few labels, quoted."""
    shown, more = ", ".join(map(repr, names[:_LISTED])), len(names) - _LISTED
    return f"{shown} and {more:,} more" if more > 0 else shown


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
