"""report.html: one run on one offline page."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from after_tf.data.findings import Finding
from after_tf.data.task import Task, headline_split
from after_tf.evaluation.acceptance import Outcomes
from after_tf.evaluation.assessment import Estimate
from after_tf.evaluation.calibration import reliability
from after_tf.reports import plots
from after_tf.reports.handing_over import UNSUPPORTED, with_section
from after_tf.reports.method_notes import method_notes
from after_tf.reports.mistakes import (
    confused_pairs,
    confusion_matrix,
    worst_classes,
    worst_mistakes,
)
from after_tf.reports.model_card import model_card
from after_tf.reports.page import render_page
from after_tf.reports.scored_split import ScoredSplit
from after_tf.reports.wording import (
    CROSS_VALIDATED,
    lead_first,
    leading,
    metric_name,
    public_name,
    tfidf_sample,
    without_folders,
)

__all__ = ["ScoredSplit", "render_run_report"]

_TABULATED_CLASSES = 12
_WEAKEST_CLASSES = 5


def render_run_report(
    config: Mapping[str, Any],
    metrics: Mapping[str, Any],
    history: Sequence[Mapping[str, float]],
    findings: Sequence[Finding],
    scored: Mapping[str, ScoredSplit],
) -> str:
    """The page, to be saved as UTF-8.

    Args:
        config, metrics, history: The contents of the run's files of those names.
        scored: `dev` and any other splits, each of which has an entry of `assess` in `metrics`.
    """
    headline = headline_split(scored)
    task = scored[headline].predictions.task
    names = sorted(scored, key=lambda name: name != headline)
    paths = [
        *config["auxiliary"],
        *config["sources"].values(),
        *(finding.source for finding in findings),
        *(each.split.source for each in scored.values()),
    ]
    page = render_page(
        "run_report.html",
        title=public_name(task.name),
        backbone=public_name(config["backbone"]),
        task=task,
        score=Estimate.of(metrics[headline], leading(metrics[headline], task.metrics)),
        metric_order=lead_first(metrics[headline], task.metrics),
        symptoms=[each for each in metrics["warnings"] if each["name"] != UNSUPPORTED],
        method_notes=method_notes(config, metrics),
        weakest=_weakest(metrics[headline].get("per_class", {})),
        cross_validated=CROSS_VALIDATED if metrics["dev"]["cross_validated"] else None,
        tfidf_sample=tfidf_sample(config, metrics),
        splits=[_section(name, metrics[name], scored[name]) for name in names],
        curves=_curves(task, history, metrics["selected_step"]),
        domain_weight=config["domain_weight"],
        findings=[
            without_folders(finding, paths)
            for finding in sorted(findings, key=lambda finding: finding.severity != "warning")
        ],
        card=model_card(config, metrics),
    )
    if not task.task_type.has_classes:
        return page
    outcomes = {n: Outcomes.of(scored[n].predictions, scored[n].split.labels) for n in names}
    return with_section(page, metrics, outcomes)


def _weakest(per_class: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """A few of the worse half of the classes, to name at the top."""
    judged = [name for name in worst_classes(per_class) if per_class[name]["support"]]
    worse = judged[: min(len(judged) // 2, _WEAKEST_CLASSES)]
    return [name for name in worse if per_class[name]["f1"] < 1]


def _section(name: str, entry: Mapping[str, Any], scored: ScoredSplit) -> dict[str, Any]:
    """What the template shows of one split."""
    predictions, labels = scored.predictions, scored.split.labels
    section = {
        "name": public_name(name),
        "source": public_name(scored.split.source),
        "entry": entry,
        "mistakes": worst_mistakes(scored),
    }
    if not predictions.task.task_type.has_classes:
        return section | {"scatter": plots.scatter(labels, predictions.values)}
    section["classes"] = worst_classes(entry["per_class"])
    before = reliability(scored.uncalibrated, labels) if scored.uncalibrated else None
    section["reliability"] = plots.reliability_plot(reliability(predictions, labels), before)
    if predictions.task.task_type.one_class_a_row:
        counts = confusion_matrix(scored)
        if len(counts) <= _TABULATED_CLASSES:
            section["matrix"] = counts.tolist()
        else:
            section["heat_map"] = plots.heat_map(counts)
            section["pairs"] = confused_pairs(counts, predictions.task.label_names)
    return section


def _curves(task: Task, history: Sequence[Mapping[str, float]], selected: int) -> dict[str, str]:
    """The plots that the history has figures for, by title."""
    metric = task.metrics[0]
    wanted: dict[str, tuple[dict[str, str], float | None]] = {
        "Task loss": ({"task_loss": "train", "dev_loss": "dev"}, None),
        f"Dev {metric_name(metric, task.task_type)}": ({f"dev_{metric}": "dev"}, None),
        "Domain loss": ({"domain_loss": "train"}, math.log(2)),
        "Domain accuracy": ({"domain_accuracy": "train"}, 0.5),
    }
    recorded = {key for record in history for key in record}
    return {
        title: plots.curves(
            history, {k: v for k, v in lines.items() if k in recorded}, selected, chance
        )
        for title, (lines, chance) in wanted.items()
        if recorded & lines.keys()
    }
