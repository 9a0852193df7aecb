"""Sets the threshold of a finished run anew, in every file that follows from it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from after_tf.config.option import PathLike
from after_tf.data.checks import seen_rows
from after_tf.data.own_files import read_labelled
from after_tf.data.tables import read_own_table
from after_tf.data.task import Task, headline_split
from after_tf.data.text_hashes import unit_hashes
from after_tf.errors import InputError
from after_tf.evaluation.acceptance import Outcomes, acceptance_entries, fit_acceptance
from after_tf.evaluation.predictions import Predict, read_predictions, rewrite_predictions
from after_tf.inference.file_evaluation import with_codes
from after_tf.reports.handing_over import with_acceptance, with_section
from after_tf.reports.wording import scored_splits
from after_tf.runtime import import_tensorflow
from after_tf.storage import disk
from after_tf.storage.run_folder import RunFolder


def outcomes_of_file(
    predict: Predict, folder: RunFolder, source: PathLike, **reading: Any
) -> tuple[Outcomes, list[str]]:
    """Of the rows that the run was not trained on, and what reading them found."""
    task = with_codes(folder.read_task(), folder.read_config().get("label_values"))
    split, findings = read_labelled(source, task, keep_unknown=True, **reading)
    notes, hashes = [finding.message for finding in findings], unit_hashes(task, split)
    unseen = np.flatnonzero(~seen_rows(task, split, folder.read_training_hashes()))
    if len(unseen) <= len(split) / 2:
        raise InputError(
            f"The run was trained on {len(split) - len(unseen):,} of the {len(split):,} rows of "
            f"{split.source}. Give --dev_file rows that it has not seen."
        )
    if len(unseen) < len(split):
        notes.append(
            f"Rows left out, as the run was trained on them: {len(split) - len(unseen):,}."
        )
    split = split.take(unseen)
    return Outcomes.of(predict(split.texts), split.labels, hashes[unseen]), notes


def set_threshold(
    folder: RunFolder, min_precision: float, outcomes: Outcomes | None = None
) -> dict[str, Any]:
    """From `outcomes`, or else dev's. Returns what is then accepted of each held-out split.

    A `min_precision` of 0 removes it. The caller holds the folder's lock.
    """
    config, metrics, task = folder.read_config(), folder.read_metrics(), folder.read_task()
    first = headline_split(metrics)
    names = sorted(scored_splits(config, metrics), key=lambda name: name != first)
    stored = {name: _stored_outcomes(folder, task, name, metrics[name]) for name in names}
    held_out = [name for name in names if not metrics[name].get("cross_validated")]
    if min_precision and outcomes is None and "dev" not in held_out:
        raise InputError(
            f"The run in {folder.path} held no dev rows out. Give --dev_file some labelled rows "
            "that it has not seen, or train again with --min_precision."
        )
    found = fit_acceptance(outcomes or stored["dev"], min_precision) if min_precision else None
    task = found.applied_to(task) if found else task.without_threshold()
    entries = acceptance_entries(found, on_dev=outcomes is None)
    _export(folder, task, entries)

    for name in held_out:
        rewrite_predictions(folder.predictions / f"{name}.csv", task)
        metrics[name].pop("accepted", None)
        if found:
            metrics[name]["accepted"] = stored[name].accepted(task)
    metrics = with_acceptance(metrics, entries["acceptance"])
    if folder.report.exists():
        page = with_section(folder.report.read_text(encoding="utf-8"), metrics, stored)
        with disk.staged(folder.report) as partial:
            partial.write_text(page, encoding="utf-8")
    disk.write_json(folder.metrics, metrics)
    return {name: metrics[name]["accepted"] for name in held_out if found}


def _export(folder: RunFolder, task: Task, entries: Mapping[str, Any]) -> None:
    """config.json changes while there is no SavedModel, so that the two never disagree."""
    import_tensorflow()
    from after_tf.inference.keras_predictor import KerasPredictor, load_model
    from after_tf.training.exporting import replacing_export

    predict = KerasPredictor(load_model(folder), task)
    with replacing_export(folder, predict, [[] for _ in task.text_columns]):
        folder.update_config(entries)


def _stored_outcomes(
    folder: RunFolder, task: Task, name: str, entry: Mapping[str, Any]
) -> Outcomes:
    path = folder.predictions / f"{name}.csv"
    with disk.reading(path):
        table, confidence = read_own_table(path), read_predictions(path, task).confidence
        right = np.array(table.column("label")) == np.array(table.column("prediction"))
    # Earlier releases did not measure it. At worst a group tells no more than one of its rows.
    effect = entry.get("design_effect", entry["rows"] / entry.get("groups", entry["rows"]))
    return Outcomes(confidence, right, effect)
