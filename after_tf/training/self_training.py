"""--unlabelled: a run on the labels alone, and then a second stage that learns from the rest too.

The first stage is the run that there would be without the file, so a guard can fall back on it.
"""

import dataclasses
import time
from typing import Any

import numpy as np

from after_tf.config.recipes import FEWEST_STEPS
from after_tf.data.batches import Stream, tokenize
from after_tf.data.subsets import nested_subset
from after_tf.data.task import Split
from after_tf.evaluation.calibration import fit_temperature, with_cap
from after_tf.evaluation.metrics import score
from after_tf.evaluation.predictions import Predictions
from after_tf.inference.keras_predictor import Forward, KerasPredictor
from after_tf.models.pseudo_labels import Proposal, propose
from after_tf.storage import disk
from after_tf.storage.run_folder import RunFolder
from after_tf.tasks.sureness import matching_scale
from after_tf.tasks.targets import Targets
from after_tf.training.distribution.workers import Workers
from after_tf.training.long_pass import in_parts
from after_tf.training.plan import RunPlan
from after_tf.training.progress import Progress
from after_tf.training.trainer import Trainer

_LEAST_RECOVERED = 0.9
_LABELLED_ROWS, _COMPARED_ROWS = 10_000, 300
_TOKEN_DROPOUT = 0.15
_KEEP_START = 0.5  # Or rare classes, which few unlabelled rows are given, lose ground to the rest.


def self_trained(
    plan: RunPlan, trainer: Trainer, plain: KerasPredictor, workers: Workers, progress: Progress
) -> KerasPredictor:
    """`plain`, which is calibrated, or what it becomes. config.json records which, and why.

    Where dev is large enough to choose by, it chooses. Otherwise the unlabelled rows must be able
    to teach the labelled ones back, which is reverse validation (Zhong et al., 2010).
    """
    started, model, task = time.monotonic(), plain.model, plain.task
    progress.say(f"Answering the {len(plan.unlabelled[0]):,} unlabelled rows.")
    labelled = nested_subset(task, plan.data.splits["train"], _LABELLED_ROWS, plan.settings.seed)
    proposal = _proposal(plan, plain, labelled, progress)
    dev = plan.data.splits.get("dev") if plan.settings.select_by != "last" else None
    if dev:
        metric = task.metrics[0]
        bar = score(plain(dev.texts), dev.labels)[metric]
        first = [weight.numpy() for weight in model.trainable_weights], model.temperature
    else:
        metric = "macro_f1"  # By accuracy, a head that gives every row the commonest class passes.
        bar = _LEAST_RECOVERED * score(plain(labelled.texts), labelled.labels)[metric]
        recovered = Predictions.from_outputs(plan.data.task, proposal.recovered)
        found = score(recovered, labelled.labels)[metric]

    result = plain
    if workers.from_chief(bool(dev or found >= bar)):
        progress.say("Learning from those answers and the labels.")
        result = _second_stage(plan, trainer, plain, proposal, workers, progress)
    if dev and (found := score(result(dev.texts), dev.labels)[metric]) < bar:
        for weight, value in zip(model.trainable_weights, first[0], strict=True):
            weight.assign(value)
        model.temperature, result = first[1], plain
    verdict: dict[str, Any] = {
        "used": result is not plain,
        "judged_by": "dev" if dev else "labelled rows",
        "metric": metric,
        "score": found,
        "needed": bar,
        "seconds": round(time.monotonic() - started, 2),
    }
    plan.folder.update_config({"self_training": verdict})
    return result


def follow(plan: RunPlan, trainer: Trainer, workers: Workers) -> None:
    """Another worker's part in `self_trained`."""
    if workers.from_chief(None):
        unknown = np.zeros((len(plan.unlabelled[0]), plan.data.task.num_outputs), np.float32)
        _carry_on(plan, trainer, unknown, workers)
        trainer.loop.follow()


def _stage_folder(plan: RunPlan) -> RunFolder:
    """Among the checkpoints, so that it goes when they do."""
    return RunFolder(plan.folder.checkpoints / "self_training")


def _proposal(
    plan: RunPlan, plain: KerasPredictor, labelled: Split, progress: Progress
) -> Proposal:
    """It is kept, so that a resumed run learns from the same answers on any machine."""
    file, model = _stage_folder(plan).path / "proposal.npz", plain.model
    if not file.exists():
        forward = Forward(model.encoder, model.encoder.width, model.features_of)
        known, parts = forward(plain.tokenize(labelled.texts)), file.with_name("features")
        length = np.linalg.norm(known, axis=1).mean()
        rest = in_parts(
            lambda rows: forward(plain.tokenize(rows)) / length, plan.unlabelled, parts, progress
        )
        kernel, bias = (weight / model.temperature for weight in model.task_head.get_weights())
        head = kernel * length, bias
        found = propose(plain.task.task_type, head, known / length, labelled.labels, rest)
        with disk.staged(file) as partial, partial.open("wb") as opened:
            np.savez(opened, **vars(dataclasses.replace(found, kernel=found.kernel / length)))
        disk.remove(parts)
    with disk.reading(file, f"Delete {file.parent}."), np.load(file, allow_pickle=False) as stored:
        return Proposal(**stored)


def _second_stage(
    plan: RunPlan,
    trainer: Trainer,
    plain: KerasPredictor,
    proposal: Proposal,
    workers: Workers,
    progress: Progress,
) -> KerasPredictor:
    """Without dev rows, the result is made as sure of unlabelled rows as `plain` was."""
    model, task, dev = plain.model, plain.task, plan.data.splits.get("dev")
    texts = dev.texts if dev else plan.unlabelled_sample(_COMPARED_ROWS)
    before = None if dev else plain(texts).values
    model.task_head.set_weights([proposal.kernel, proposal.bias])
    with_thresholds = dataclasses.replace(plan, data=dataclasses.replace(plan.data, task=task))
    _carry_on(with_thresholds, trainer, proposal.soft, workers)
    trained = KerasPredictor(trainer.fit(progress), task)
    outputs = trained.outputs(trained.tokenize(texts))
    if dev:
        model.temperature = fit_temperature(task.task_type, outputs, dev.labels)
    elif before is not None:
        model.temperature = 1 / matching_scale(task.task_type, outputs, before)
    labels = plan.data.splits["train"].labels
    return KerasPredictor(model, with_cap(task, labels, outputs / model.temperature))


def _carry_on(plan: RunPlan, trainer: Trainer, soft: np.ndarray, workers: Workers) -> None:
    """The answers are calibrated, so no class is weighted up: the thresholds see to rare ones."""
    first, steps = plan.settings, max(plan.settings.steps, FEWEST_STEPS)
    settings = dataclasses.replace(
        first,
        steps=steps,
        warmup_steps=steps // 10,
        batch_size=-(-first.batch_size // 2),
        token_dropout=first.token_dropout or (_TOKEN_DROPOUT if len(plan.unlabelled) == 1 else 0.0),
        keep_start=_KEEP_START if first.select_by == "last" else 0.0,
    )
    trainer.model.temperature = 1.0
    workers.copy_from_chief([weight.value for weight in trainer.model.trainable_weights])
    targets = {"soft": workers.array_from_chief(soft), "soft_weight": np.ones(len(soft), "float32")}
    tokens = tokenize(trainer.model.tokenizer.encode, plan.unlabelled)
    trainer.carry_on(
        dataclasses.replace(plan, settings=settings, targets=Targets(), folder=_stage_folder(plan)),
        unlabelled=Stream(tokens, targets, first.unlabelled_ratio),
    )
