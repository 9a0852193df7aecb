"""A whole run, from its plan to a finished folder. Each stage is skipped if it is already done."""

import dataclasses
import gc
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from after_tf.data.batches import truncated_rows
from after_tf.data.checks import truncation_finding
from after_tf.data.findings import Finding
from after_tf.data.task import CALIBRATED_FIELDS
from after_tf.inference.keras_predictor import KerasPredictor
from after_tf.models.after_model import AfterModel
from after_tf.storage import disk
from after_tf.training import costs
from after_tf.training.calibrating import calibrated, with_threshold
from after_tf.training.distillation import ask_teacher
from after_tf.training.distribution import hardware
from after_tf.training.distribution.workers import Workers
from after_tf.training.plan import RunPlan
from after_tf.training.progress import Progress, describe
from after_tf.training.results import Results
from after_tf.training.self_training import self_trained
from after_tf.training.trainer import Trainer


def complete_run(plan: RunPlan, progress: Progress) -> None:
    """The caller holds the folder's lock."""
    folder, model = plan.folder, None
    if not folder.model.exists():
        model = save_model(plan, train(plan, progress))
        gc.collect()
    progress.say("Exporting the selected model, verifying the export and scoring.")
    results = Results(plan, model)
    if not folder.saved_model.exists():
        results.export()
    if not folder.has_results():
        results.report()


def train(plan: RunPlan, progress: Progress) -> KerasPredictor:
    """Says what is to be trained, records it in the folder, trains it and calibrates it."""
    folder = plan.folder
    strategy = hardware.make_strategy(plan.config.strategy)
    device = hardware.device_kind(strategy)
    if folder.config.exists():
        precision = folder.read_config()["precision"]
    else:
        precision = hardware.choose_precision(plan.settings.precision, strategy)
    Workers(strategy).from_chief(precision)
    progress.say(describe(plan, precision, hardware.describe_devices(strategy)))
    progress.list_findings(plan.findings)

    def record() -> None:
        """Not before there is work to keep: until then, the folder is free for other flags."""
        if not folder.config.exists():
            disk.write_json(folder.config, plan.record(precision) | {"device": device})

    if plan.teacher and not folder.teacher_answers.exists():
        record()
        with costs.memory_errors():
            ask_teacher(plan, plan.teacher, progress)
        gc.collect()  # The teacher is a cycle of references, and larger than the student.
    trainer = Trainer(plan, strategy, precision)
    truncation = list(_truncation(plan, trainer))
    progress.list_findings(truncation)
    record()
    disk.write_json(folder.checks, list(map(dataclasses.asdict, (*plan.findings, *truncation))))
    workers = strategy.num_replicas_in_sync if plan.config.strategy == "multi_worker" else 1
    weights = sum(weight.shape.num_elements() for weight in trainer.loop.optimizer.weights)
    dev = trainer.tokens.get("dev")
    if device == "CPU":
        for line in costs.advise(plan, trainer.streams, dev, precision, weights, workers):
            progress.say(line)
    trained = KerasPredictor(trainer.fit(progress), plan.data.task)
    if trainer.start and "dev" not in plan.data.splits:
        with disk.staged(folder.out_of_fold) as partial, partial.open("wb") as file:
            np.savez(file, rows=trainer.start.rows, outputs=trainer.start.out_of_fold)
    trained = calibrated(plan, trained, trainer.start)
    if plan.self_trains:
        trained = self_trained(plan, trainer, trained, Workers(strategy), progress)
    return with_threshold(plan, trained)


def save_model(plan: RunPlan, trained: KerasPredictor) -> AfterModel | None:
    """Returns the model, unless the file has it otherwise: merged, or for a single device."""
    folder = plan.folder
    for outdated in (folder.metrics, folder.saved_model):  # Left if model.keras was deleted.
        disk.remove(outdated)
    folder.update_config({name: getattr(trained.task, name) for name in CALIBRATED_FIELDS})
    with disk.staged(folder.model) as partial:
        trained.model.save(partial)
    distributed = isinstance(trained.model.task_head.bias.value, tf.distribute.DistributedValues)
    return None if distributed or plan.settings.lora_rank else trained.model


def _truncation(plan: RunPlan, trainer: Trainer) -> Iterator[Finding]:
    count_tokens, limit = trainer.model.tokenizer.count_tokens, plan.settings.max_length
    for name, split in plan.data.splits.items():
        cut = truncated_rows(count_tokens, split.texts, trainer.tokens[name], limit)
        if finding := truncation_finding(name, split, cut, limit):
            yield finding
