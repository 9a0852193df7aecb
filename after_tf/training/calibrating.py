"""Makes a trained model's probabilities mean what they say, and sets its threshold."""

import dataclasses

import numpy as np

from after_tf.evaluation.acceptance import Outcomes, acceptance_entries, fit_acceptance
from after_tf.evaluation.calibration import Calibration, calibrate, with_cap
from after_tf.inference.keras_predictor import KerasPredictor
from after_tf.tasks.sureness import matching_scale
from after_tf.training.plan import RunPlan
from after_tf.training.starting_point import StartingPoint

_COMPARED_ROWS = 200
_SAMPLED_ROWS = 1000


def calibrated(
    plan: RunPlan, trained: KerasPredictor, start: StartingPoint | None
) -> KerasPredictor:
    """Changes the model's bias and temperature. The result's task has the rest."""
    task, weights, tune = plan.data.task, plan.targets.class_weights, plan.settings.tune_thresholds
    if not task.task_type.has_classes:
        return trained
    if dev := plan.data.splits.get("dev"):
        outputs = trained.outputs(trained.tokenize(dev.texts))
        found = calibrate(task, outputs, dev.labels, weights, tune_thresholds=tune)
        unseen = found.apply(outputs)
    elif plan.teacher and plan.unlabelled:  # It has learnt probabilities that were calibrated.
        found = Calibration.of_weights(task, weights, temperature=1.0)
        if tune and plan.teacher.thresholds:
            found = dataclasses.replace(found, thresholds=plan.teacher.thresholds)
        sample = plan.unlabelled_sample(_SAMPLED_ROWS)
        unseen = found.apply(trained.outputs(trained.tokenize(sample)))
    elif start:
        temperature = _sharpening(plan, trained, start)
        # As much of log(weight) as the start had in its bias is taken out again.
        share = plan.settings.head_scale / temperature
        found = Calibration.of_weights(task, weights, temperature, share)
        if tune:
            labels = plan.data.splits["train"].labels[start.rows]
            cuts = calibrate(task, start.out_of_fold, labels, None, tune_thresholds=True).thresholds
            found = dataclasses.replace(found, thresholds=cuts)
        unseen = start.out_of_fold
    else:
        return trained
    model = trained.model
    model.task_head.bias.assign_sub(np.array(found.shift, np.float32))
    model.temperature = found.temperature
    task = with_cap(task, plan.data.splits["train"].labels, unseen)
    return KerasPredictor(model, dataclasses.replace(task, thresholds=found.thresholds))


def with_threshold(plan: RunPlan, trained: KerasPredictor) -> KerasPredictor:
    """Records the threshold that dev supports in config.json. The result's task has it."""
    found = None
    if plan.config.min_precision:
        dev = plan.data.splits["dev"]
        outcomes = Outcomes.of(trained(dev.texts), dev.labels, dev.groups)
        found = fit_acceptance(outcomes, plan.config.min_precision)
    plan.folder.update_config(acceptance_entries(found, on_dev=True))
    return KerasPredictor(trained.model, found.applied_to(trained.task)) if found else trained


def _sharpening(plan: RunPlan, trained: KerasPredictor, start: StartingPoint) -> float:
    """The starting point was calibrated by cross-validation, and the logits have since changed
    their spread. Those of new rows change by about the square root of what the model's own do.

    A model that ends part of the way back to a softened head is less sure than that would say.
    However little such a head has grown back, it is made as sure of its own rows as the start was.
    """
    chosen = np.random.default_rng(0).permutation(len(start.rows))[:_COMPARED_ROWS]
    texts = plan.data.splits["train"].take(start.rows[chosen]).texts
    before, after = start.fitted[chosen], trained.outputs(trained.tokenize(texts))
    ratio = _spread(after) / max(_spread(before), 1e-6)
    scale, kept = plan.settings.head_scale, plan.settings.keep_start
    temperature = float(np.sqrt(np.clip(ratio, scale, 16) * (1 - kept * (1 - scale))))
    if scale == 1:
        return temperature
    task_type = plan.data.task.task_type
    at_start = task_type.values(before + np.log(plan.targets.class_weights or 1))
    return min(temperature, 1 / matching_scale(task_type, after, at_start))


def _spread(logits: np.ndarray) -> float:
    """Of what depends on the row, less what every class shares."""
    varying = logits - logits.mean(0)
    return float((varying - varying.mean(1, keepdims=True)).std())
