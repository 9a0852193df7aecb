"""The pages of `compare`, `tune` and `domains`, from the summaries that those commands print."""

from collections.abc import Mapping, Sequence
from typing import Any

from after_tf.data.findings import Finding
from after_tf.data.task import Task
from after_tf.reports import plots
from after_tf.reports.page import render_page
from after_tf.reports.wording import metric_name, public_name, without_folders

Summary = Mapping[str, Any]


def render_comparison(summary: Summary, task: Task, findings: Sequence[Finding]) -> str:
    return _render("comparison.html", summary, task, findings)


def render_tuning(summary: Summary, task: Task, findings: Sequence[Finding]) -> str:
    trials = [trial for trial in summary["trials"].values() if trial["dev"]]
    label = f"dev {metric_name(task.metrics[0], task.task_type)}"
    figures = {
        corpus: plots.score_by_lambda([t for t in trials if t["auxiliary"] in (corpus, "")], label)
        for corpus in sorted({trial["auxiliary"] for trial in trials} - {""})
    }
    return _render("tuning.html", summary, task, findings, figures=figures)


def render_domains(summary: Summary) -> str:
    return render_page("domains.html", title="Domains", summary=summary)


def _render(
    template: str, summary: Summary, task: Task, findings: Sequence[Finding], **more: Any
) -> str:
    effects = [e for arm in summary["arms"].values() for e in arm.get("effects", {}).values()]
    ends = [abs(end) for e in effects for end in e["interval"] or [e["gain"]]]
    paths = [finding.source for finding in findings]
    return render_page(
        template,
        title=task.name,
        task=task,
        summary=summary,
        backbone=public_name(summary["backbone"]),
        findings=[without_folders(finding, paths) for finding in findings],
        reach=max(ends, default=0) or 1,
        **more,
    )
