"""What became of a run's unlabelled text, in a sentence for each use of it."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from after_tf.reports.wording import metric_name, number
from after_tf.tasks import TASK_TYPES

_SWAPPED, _APART = 0.35, 0.8


def late_domain_accuracy(history: Sequence[Mapping[str, float]]) -> float | None:
    """Over the second half of training. None without a domain head."""
    late = [each.get("domain_accuracy") for each in history[len(history) // 2 :]]
    known = [value for value in late if value is not None]
    return round(statistics.mean(known), 4) if known else None


def unlabelled_refused(config: Mapping[str, Any]) -> bool:
    """Whether self-training's guard kept the model that had learnt from the labels alone."""
    verdict = config.get("self_training")
    return bool(verdict and not verdict["used"])


def method_notes(config: Mapping[str, Any], metrics: Mapping[str, Any]) -> list[str]:
    notes = _adversary(config, metrics.get("domain_accuracy")), self_training_note(config)
    return [note for note in notes if note]


def _adversary(config: Mapping[str, Any], accuracy: float | None) -> str | None:
    if accuracy is None or config["domain_weight"] <= 0 or _SWAPPED <= accuracy <= _APART:
        return None
    said = f"The domain head ended with an accuracy of {number(accuracy)}, far from chance"
    if accuracy > _APART:
        return f"{said}: the domains were not mixed. Whether AFTER helped, compare can tell."
    mend = "a lower --domain_weight" if config["domain_confusion"] else "--domain_confusion"
    return f"{said}: the domains traded places, which can cost accuracy. Try {mend}."


def self_training_note(config: Mapping[str, Any]) -> str | None:
    if not (verdict := config.get("self_training")):
        return None
    metric = metric_name(verdict["metric"], TASK_TYPES[config["task_type"]])
    found, needed = number(verdict["score"]), number(verdict["needed"])
    rows = f"the {config['unlabelled_rows']:,} unlabelled rows"
    if verdict["judged_by"] == "dev":
        reason = f"dev {metric} was {found} with them and {needed} without"
    else:
        reason = (
            f"a head that saw only them had {metric} {found} on the labelled rows, and needed "
            f"{needed}"
        )
    if verdict["used"]:
        return f"The model learnt from {rows} too: {reason}."
    return (
        f"The model learnt from the labels alone, and not from {rows}: {reason}. They may be too "
        "few, or of another kind than the labelled ones."
    )
