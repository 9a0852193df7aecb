"""The pages of `compare`, `tune`, `domains` and `curve`, from the summaries that they print."""

from collections.abc import Mapping, Sequence
from typing import Any

from after_tf.data.findings import Finding
from after_tf.data.task import Task
from after_tf.reports import plots
from after_tf.reports.page import render_page
from after_tf.reports.wording import metric_name, public_name, without_folders

Summary = Mapping[str, Any]


def render_comparison(summary: Summary, task: Task, findings: Sequence[Finding]) -> str:
    return _render_arms("comparison.html", summary, task, findings)


def render_tuning(summary: Summary, task: Task, findings: Sequence[Finding]) -> str:
    trials = [trial for trial in summary["trials"].values() if trial["dev"]]
    label = f"dev {metric_name(task.metrics[0], task.task_type)}"
    figures = {
        corpus: plots.score_by_lambda([t for t in trials if t["auxiliary"] in (corpus, "")], label)
        for corpus in sorted({trial["auxiliary"] for trial in trials} - {""})
    }
    return _render_arms("tuning.html", summary, task, findings, figures=figures)


def render_curve(summary: Summary, task: Task, findings: Sequence[Finding]) -> str:
    styles = plots.line_styles(list(summary["models"]), baseline="majority")
    lines = [(styles[name], entries) for name, entries in summary["models"].items()]
    figures = {
        metric: plots.score_by_labels(lines, metric, metric_name(metric, task.task_type))
        for metric in summary["metrics"]
    }
    return _render("curve.html", summary, task, findings, styles=styles, figures=figures)


def render_domains(summary: Summary) -> str:
    return render_page("domains.html", title="Domains", summary=summary)


def _render_arms(
    template: str, summary: Summary, task: Task, findings: Sequence[Finding], **more: Any
) -> str:
    effects = [e for arm in summary["arms"].values() for e in arm.get("effects", {}).values()]
    ends = [abs(end) for e in effects for end in e["interval"] or [e["gain"]]]
    more |= {"backbone": public_name(summary["backbone"]), "reach": max(ends, default=0) or 1}
    return _render(template, summary, task, findings, **more)


def _render(
    template: str, summary: Summary, task: Task, findings: Sequence[Finding], **more: Any
) -> str:
    paths = [finding.source for finding in findings]
    return render_page(
        template,
        title=task.name,
        task=task,
        summary=summary,
        findings=[without_folders(finding, paths) for finding in findings],
        **more,
    )
