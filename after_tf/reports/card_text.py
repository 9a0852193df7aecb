"""The model card as Markdown, to travel with a served version."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from after_tf.evaluation.assessment import Estimate
from after_tf.reports.model_card import Fact, model_card
from after_tf.reports.wording import (
    acceptance_sentence,
    accepted_phrase,
    interval,
    lead_first,
    metric_name,
    number,
    scored_splits,
)
from after_tf.tasks import TASK_TYPES


def render_card(
    config: Mapping[str, Any], metrics: Mapping[str, Any], release: Sequence[str] = ()
) -> str:
    """`release` holds sentences on why the model was published."""
    card = model_card(config, metrics)
    sections = {
        "Warnings": [f"{w['message']} {w['advice']}" for w in metrics.get("warnings", ())],
        "Scores, with 95% intervals": list(_scores(config, metrics)),
        "Release": release,
        "Data": _facts(card.data),
        "Training": _facts(card.settings),
        "Limits": card.limits,
    }
    parts = [f"# Model card: {_plain(config['task'])}"]
    for heading, lines in sections.items():
        if lines:
            items = (f"- {_plain(_without_paths(line, config))}" for line in lines)
            parts += [f"## {heading}", "\n".join(items)]
    return "\n\n".join(parts) + "\n"


def _scores(config: Mapping[str, Any], metrics: Mapping[str, Any]) -> Iterator[str]:
    for split in scored_splits(config, metrics):
        entry = metrics[split]
        whose = " (the starting point, by cross-validation)" if entry.get("cross_validated") else ""
        for metric in lead_first(entry, config["metrics"]):
            found, rows = Estimate.of(entry, metric), entry["rows"]
            tfidf = f", TF-IDF {number(entry['tfidf'][metric])}" if "tfidf" in entry else ""
            yield (
                f"{split} {metric_name(metric, TASK_TYPES[config['task_type']])}{whose}: "
                f"{number(found.value)} ({interval(found.interval)}) on {rows:,} rows; "
                f"baseline {number(found.baseline)}{tfidf}"
            )
        if "accepted" in entry:
            yield f"{split}: {accepted_phrase(entry['accepted'])}"
    if config.get("min_confidence") is not None:
        yield acceptance_sentence(config["acceptance"])


def _facts(facts: Sequence[Fact]) -> list[str]:
    return [f"{name}: {', '.join(values)}" for name, values in facts]


def _without_paths(line: str, config: Mapping[str, Any]) -> str:
    """Even a relative path or a bucket's name tells of the model's owner."""
    sources = config["sources"]
    paths = {config["backbone"], *config["auxiliary"], *sources, *sources.values()}
    paths |= {config.get(name) or "" for name in ("unlabelled", "teacher")}
    for path in sorted((path for path in paths if "/" in path), key=len, reverse=True):
        line = line.replace(path, PurePath(path).name)
    return line


def _plain(text: str) -> str:
    """Labels and column names are the user's, and must not become mark-up."""
    return re.sub(r"[\\`*\[\]<>&~|$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
