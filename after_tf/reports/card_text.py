"""The model card as Markdown, to travel with a served version."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from after_tf.evaluation.assessment import Estimate
from after_tf.reports.model_card import Fact, model_card
from after_tf.reports.wording import interval, metric_name, number
from after_tf.tasks import TASK_TYPES


def render_card(
    config: Mapping[str, Any], metrics: Mapping[str, Any], release: Sequence[str] = ()
) -> str:
    """`release` holds sentences on why the model was published."""
    card = model_card(config, metrics)
    sections = {
        "Scores, with 95% intervals": list(_scores(config, metrics)),
        "Release": release,
        "Data": _facts(card.data),
        "Training": _facts(card.settings),
        "Limits": card.limits,
    }
    parts = [f"# Model card: {_plain(config['task'])}"]
    for heading, lines in sections.items():
        if lines:
            parts += [f"## {heading}", "\n".join(f"- {_plain(line)}" for line in lines)]
    return "\n\n".join(parts) + "\n"


def _scores(config: Mapping[str, Any], metrics: Mapping[str, Any]) -> Iterator[str]:
    for split in filter(metrics.get, config["splits"]):
        for metric in config["metrics"]:
            found, rows = Estimate.of(metrics[split], metric), metrics[split]["rows"]
            yield (
                f"{split} {metric_name(metric, TASK_TYPES[config['task_type']])}: "
                f"{number(found.value)} ({interval(found.interval)}) on {rows:,} rows; "
                f"baseline {number(found.baseline)}"
            )


def _facts(facts: Sequence[Fact]) -> list[str]:
    return [f"{name}: {', '.join(values)}" for name, values in facts]


def _plain(text: str) -> str:
    """Labels and column names are the user's, and must not become mark-up."""
    return re.sub(r"[\\`*\[\]<>&~|$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
