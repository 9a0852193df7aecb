"""Scores a finished run on labelled files, beside its own held-out score."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from after_tf.data.checks import overlap_finding
from after_tf.data.own_files import read_labelled
from after_tf.data.own_files.scoring_files import files_in
from after_tf.data.task import headline_split
from after_tf.errors import InputError
from after_tf.evaluation.assessment import assess, drop, lead_metric
from after_tf.evaluation.predictions import Predict, write_predictions
from after_tf.storage import disk
from after_tf.storage.run_folder import RunFolder


def evaluate_files(
    predict: Predict, folder: RunFolder, paths: Sequence[Path], output_dir: Path, **reading: Any
) -> dict[str, dict[str, Any]]:
    """An entry per file. `reading` holds the options of `read_labelled`."""
    task, prior = folder.read_task(), folder.read_config()["label_prior"]
    metrics = folder.read_metrics()
    own = headline_split(metrics)
    seen = folder.read_training_hashes()
    # Every file is read before any is scored, so that a bad one costs no wait.
    files = {path: read_labelled(path, task, **reading) for path in files_in(paths)}
    if not files:
        raise InputError("--test_file names no file.")

    results, unsaved = {}, []
    if output_dir == folder.evaluations and not disk.can_write(output_dir):
        unsaved = [f"{folder.path} is read-only. Give --output_dir to keep the predictions."]
    for path, (split, findings) in files.items():
        predictions = predict(split.texts)
        place = hashlib.sha256(bytes(path.resolve())).hexdigest()[:8]
        saved = output_dir / f"{path.name.partition('.')[0]}-{place}.csv"
        if not unsaved:
            write_predictions(saved, split, predictions)
        entry = assess(
            predictions, split.labels, prior=prior, chose_checkpoint=False, groups=split.groups
        )
        metric = lead_metric(task, metrics[own], entry)
        overlap = overlap_finding(task, split, seen)
        results[str(path)] = entry | {
            "drop": {"from": own, **drop(metrics[own], entry, metric)},
            "findings": [finding.message for finding in (*findings, overlap) if finding] + unsaved,
            "predictions": None if unsaved else str(saved),
        }
    return results
