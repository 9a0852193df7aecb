"""Scores a finished run on labelled files, beside its own held-out score."""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.config.in_memory import InMemory
from after_tf.config.option import PathLike
from after_tf.data.checks import overlap_finding
from after_tf.data.own_files import read_labelled
from after_tf.data.own_files.scoring_files import files_in
from after_tf.data.task import Split, Task, headline_split
from after_tf.errors import InputError
from after_tf.evaluation.assessment import assess, drop, lead_metric
from after_tf.evaluation.predictions import Predict, write_predictions
from after_tf.storage import digests, disk


@dataclasses.dataclass(frozen=True)
class TrainingRecord:
    """What a model's folder knows of its training.

    Attributes:
        prior, metrics: `label_prior`, and the entries of held-out splits by name. A served
            version may lack both: the baseline is then a file's own, and there is no drop.
        hashes: Of the training texts. An export has none.
        evaluations: Where predictions go by default. An export has no such place.
    """

    label_values: Sequence[Any] | None
    prior: Sequence[float] | None
    metrics: Mapping[str, Any]
    hashes: np.ndarray | None = None
    evaluations: Path | None = None


def evaluate_files(
    predict: Predict,
    task: Task,
    record: TrainingRecord,
    sources: Sequence[PathLike],
    output_dir: Path | None,
    **reading: Any,
) -> dict[str, dict[str, Any]]:
    """An entry per file. `reading` holds the options of `read_labelled`."""
    task, metrics = with_codes(task, record.label_values), record.metrics
    own, seen = headline_split(metrics), record.hashes
    # Every file is read before any is scored, so that a bad one costs no wait.
    files = {path: read_labelled(path, task, **reading) for path in each_file(sources)}
    if not files:
        raise InputError("--test_file names no file.")

    results, unsaved = {}, []
    output_dir = output_dir or record.evaluations
    if output_dir and output_dir == record.evaluations and not disk.can_write(output_dir):
        unsaved = [f"{output_dir.parent} is read-only. Give --output_dir to keep the predictions."]
        output_dir = None
    for path, (split, findings) in files.items():
        predictions = predict(split.texts)
        saved = output_dir and output_dir / _saved_name(path, split)
        if saved:
            write_predictions(saved, split, predictions)
        prior = record.prior or task.task_type.prior(split.labels, task.num_outputs)
        entry = assess(
            predictions, split.labels, prior=prior, chose_checkpoint=False, groups=split.groups
        )
        if metrics:
            metric = lead_metric(task, metrics[own], entry)
            entry["drop"] = {"from": own, **drop(metrics[own], entry, metric)}
        overlap = None if seen is None else overlap_finding(task, split, seen)
        results[path.name if isinstance(path, InMemory) else str(path)] = entry | {
            "findings": [finding.message for finding in (*findings, overlap) if finding] + unsaved,
            "predictions": saved and str(saved),
        }
    return results


def with_codes(task: Task, values: Sequence[Any] | None) -> Task:
    """The numbers of a ClassLabel stand for its names, also where the names have been lost."""
    codes = tuple(map(str, values or ()))
    if codes and set(codes).isdisjoint(task.label_names):
        return dataclasses.replace(task, label_codes=codes)
    return task


def each_file(sources: Sequence[PathLike]) -> Iterator[InMemory | Path]:
    for source in sources:
        yield from [source] if isinstance(source, InMemory) else files_in([Path(source)])


def _saved_name(source: InMemory | Path, split: Split) -> str:
    """A file is told by its path, and data in memory by its rows."""
    if isinstance(source, InMemory):
        stem = source.name.replace(" ", "_")
        digest = digests.of_columns([*split.texts, split.labels.tolist()])
    else:
        stem = source.name.partition(".")[0]
        digest = hashlib.sha256(bytes(source.resolve())).hexdigest()
    return f"{stem}-{digest[:8]}.csv"
