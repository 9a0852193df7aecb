"""What a model was trained on and how, and where its scores stop applying."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from after_tf.config.settings import variations
from after_tf.data.task import headline_split
from after_tf.evaluation.assessment import Estimate
from after_tf.reports.method_notes import unlabelled_refused
from after_tf.reports.wording import (
    CROSS_VALIDATED,
    interval,
    leading,
    metric_name,
    number,
    public_name,
    tfidf_sample,
)
from after_tf.tasks import TASK_TYPES

_FEW_ROWS = 200
_FEW_CLASS_ROWS = 20
_POOR_CALIBRATION = 0.1

Fact = tuple[str, tuple[str, ...]]


@dataclasses.dataclass(frozen=True)
class ModelCard:
    """Plain text, to be escaped by whatever shows it. It holds no row's text and no full path.

    Attributes:
        data, settings: Pairs of a heading and its values.
        limits: Sentences.
    """

    data: tuple[Fact, ...]
    settings: tuple[Fact, ...]
    limits: tuple[str, ...]


def model_card(config: Mapping[str, Any], metrics: Mapping[str, Any]) -> ModelCard:
    """From the contents of config.json and metrics.json."""
    return ModelCard(
        _facts(_data(config)), _facts(_settings(config, metrics)), tuple(_limits(config, metrics))
    )


def _facts(entries: Mapping[str, Any]) -> tuple[Fact, ...]:
    return tuple(
        (name, tuple(value) if isinstance(value, list | tuple) else (str(value),))
        for name, value in entries.items()
        if value
    )


def _data(config: Mapping[str, Any]) -> dict[str, Any]:
    sources = config["sources"]
    corpora = ", ".join(map(public_name, config["auxiliary"]))
    unlabelled = config.get("unlabelled")
    unused = ", not learnt from" if unlabelled_refused(config) else ""
    return {
        "Task type": config["task_type"].replace("_", "-"),
        "Text and entity" if config["has_entity"] else "Text columns": config["text_columns"],
        "Label column": config["label_column"],
        "Labels": config["label_names"],
        **{
            f"Rows in {public_name(name)}": f"{rows:,} from {public_name(sources[name])}"
            for name, rows in config["splits"].items()
        },
        "Split": config["split_method"],
        "Auxiliary texts": f"{config['auxiliary_rows']:,} from {corpora}" if corpora else "none",
        "Unlabelled texts": unlabelled
        and f"{config['unlabelled_rows']:,} from {public_name(unlabelled)}{unused}",
    }


def _settings(config: Mapping[str, Any], metrics: Mapping[str, Any]) -> dict[str, Any]:
    weight, class_weights = config["domain_weight"], config["class_weights"]
    method = "multi-task learning" if weight < 0 else "AFTER"
    teacher = config.get("teacher")
    plain = "distillation" if teacher else "plain fine-tuning"
    method = f"{method}, domain weight {weight:g}" if weight else plain
    if config.get("self_training") and not unlabelled_refused(config):
        method += ", then self-training, whose updates are not counted below"
    chosen_by = "loss" if config["select_by"] == "loss" else config["metrics"][0]
    how = f"by dev {metric_name(chosen_by, TASK_TYPES[config['task_type']])}"
    if config["select_by"] == "last" or "dev" not in config["splits"]:
        how = "the last"
    share = f"{config['auxiliary_ratio']:g} for each labelled row"
    if config["crop_auxiliary"]:
        share += ", cut to its length"
    temperature, speed = metrics["temperature"], metrics["train_examples_per_second"]
    return {
        "Backbone": public_name(config["backbone"]),
        "Revision": (config["backbone_revision"] or "")[:12],
        "Method": method,
        "Teacher": teacher and public_name(teacher),
        "Auxiliary rows": share if config["auxiliary"] else None,
        "Variations": variations(config),
        "LoRA rank": config["lora_rank"],
        "Recipe": config["recipe"],
        "Updates": f"{metrics['steps']:,} of {config['batch_size']:,} labelled rows each",
        "Epochs": f"{config['epochs']:.3g}",
        "Selected": f"update {metrics['selected_step']:,}, {how}",
        "Learning rate": f"{config['learning_rate']:g}",
        "Maximum length": f"{config['max_length']:,} tokens",
        "Class weights": class_weights and f"{min(class_weights):.3g} to {max(class_weights):.3g}",
        "Temperature": temperature and f"{temperature:.3g}",
        "Precision": config["precision"],
        "Seed": str(config["seed"]),
        "Training speed": speed and f"{speed:,.1f} labelled rows a second",
        "Versions": [f"{name} {version}" for name, version in config["versions"].items()],
    }


def _limits(config: Mapping[str, Any], metrics: Mapping[str, Any]) -> Iterator[str]:
    split, task_type = headline_split(metrics), TASK_TYPES[config["task_type"]]
    entry = metrics[split]
    found = Estimate.of(entry, leading(entry, config["metrics"]))
    if metrics["dev"].get("cross_validated"):
        yield CROSS_VALIDATED
    if not found.beats(found.baseline):
        yield (
            f"The model is not clearly better than always giving the same answer: {split} "
            f"{metric_name(found.metric, task_type)} is {number(found.value)} "
            f"({interval(found.interval)}) against {number(found.baseline)}."
        )
    if note := tfidf_sample(config, metrics):
        yield note
    if entry["chose_checkpoint"]:
        yield (
            "There is no test split. Dev chose the checkpoint, so its scores are likely to be "
            "higher than those on new rows."
        )
    if entry["rows"] < _FEW_ROWS:
        yield f"The {split} split is small, so go by the intervals rather than the scores."
    classes = entry.get("per_class", {}).values()
    if rare := sum(scores["support"] < _FEW_CLASS_ROWS for scores in classes):
        yield (
            f"Labels with fewer than {_FEW_CLASS_ROWS} {split} rows, too few to judge them by: "
            f"{rare:,} of {len(classes):,}."
        )
    if missed := sum(scores["support"] > 0 and scores["recall"] == 0 for scores in classes):
        yield f"Labels that occur in {split} and are never found: {missed:,} of {len(classes):,}."
    if classes and (error := entry["calibration"]["error_after"]) > _POOR_CALIBRATION:
        yield f"Probabilities on {split} are off by {error:.2f} on average."
    if config["class_weights"] and not config.get("thresholds"):
        yield "Training gave rare labels more weight, so their probabilities tend to run high."
    if task_type.one_class_a_row:
        yield "Every text gets one of the labels, even a text that none of them fits."
    if config["has_entity"]:
        yield f"Only the {config['max_length']:,} tokens nearest the entity's mentions are read."
    else:
        yield f"Text beyond {config['max_length']:,} tokens is not read."
    yield (
        "The scores hold for text like that scored here. Other sources, periods or languages can "
        "score much lower, and no group of authors or subjects was scored apart. The model repeats "
        "the errors and biases of its labels and its backbone."
    )
    sampled = "groups" if "groups" in entry else "rows"
    yield f"Intervals cover the choice of {sampled}, not the variation between training seeds."
