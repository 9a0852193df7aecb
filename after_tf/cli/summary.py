"""Scores in a line that a person can read."""

from collections.abc import Mapping
from typing import Any

from after_tf.cli.command import print_json, tell
from after_tf.data.task import Task
from after_tf.reports.wording import accepted_phrase, lead_first


def score_line(name: str, entry: Mapping[str, Any], task: Task) -> str:
    parts = []
    for metric in lead_first(entry, task.metrics):
        low, high = entry["intervals"][metric]
        rivals = f"baseline {entry['baseline'][metric]:.3f}"
        if "tfidf" in entry:
            rivals += f", TF-IDF {entry['tfidf'][metric]:.3f}"
        parts.append(f"{metric} {entry[metric]:.3f} ({low:.3f} to {high:.3f}; {rivals})")
    if "drop" in entry:
        parts.append("drop in {metric} from {from} {value:.3f}".format(**entry["drop"]))
    accepted = f"; {accepted_phrase(entry['accepted'])}" if "accepted" in entry else ""
    caveat = ", chose the checkpoint" if entry["chose_checkpoint"] else ""
    if entry.get("cross_validated"):
        caveat = ", the starting point by cross-validation"
    return f"{name} ({entry['rows']:,} rows{caveat}): {', '.join(parts)}{accepted}"


def arm_lines(summary: Mapping[str, Any]) -> list[str]:
    """Each arm's score, and then the verdicts."""
    arms, split, metric = summary["arms"], summary["judged_on"], summary["metric"]
    width, lines = max(map(len, arms), default=0), []
    for name, arm in arms.items():
        if score := arm["scores"].get(split, {}).get(metric):
            spread = "" if score["sd"] is None else f" ± {score['sd']:.3f}"
            cost = f"{arm['train_seconds']:,.0f} s a run"
            lines.append(f"{name:{width}}  {split} {metric} {score['mean']:.3f}{spread}  {cost}")
    return lines + [arm["sentence"] for arm in arms.values() if "sentence" in arm]


def tuning_lines(summary: Mapping[str, Any]) -> list[str]:
    winner = f"Best on dev: {summary['winner']}. On new seeds:"
    return [winner, *arm_lines(summary), f"To train it: {summary['command']}"]


def curve_lines(summary: Mapping[str, Any]) -> list[str]:
    """The best model at each budget, and then what the target takes."""
    lines = []
    for choice in summary["choices"]:
        size, model = choice["size"], choice["model"]
        if choice["trained_on"] < size:
            model += f" on {choice['trained_on']:,}"
        lines.append(f"{size:>7,} labels: {summary['metric']} {choice['score']:.3f}, {model}")
    return [*lines, summary["target"]["sentence"]]


def show_study(summary: Mapping[str, Any], lines: list[str], *, dry_run: bool) -> None:
    print_json(summary)
    if not dry_run:
        lines = [*lines, f"Report: {summary['study_dir']}/report.html"]
    if lines:
        tell(*lines)
