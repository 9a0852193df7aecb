"""A run's starting point: the frozen backbone under a head that is fitted to the data."""

import dataclasses
import re

import numpy as np
import tensorflow as tf

from after_tf.data.batches import tokenize
from after_tf.data.near_copies import find_near_copies
from after_tf.data.subsets import nested_subset
from after_tf.data.task import TaskData
from after_tf.data.text_hashes import unit_hashes
from after_tf.inference.keras_predictor import Forward
from after_tf.models.after_model import AfterModel
from after_tf.models.head_start import fit_head
from after_tf.training.plan import RunPlan

_MOST_ROWS, _MOST_ROWS_A_CLASS = 2500, 20
_NAME_FORMS = ("{}", "This is about {}.", "It is {}.")


@dataclasses.dataclass(frozen=True, eq=False)
class StartingPoint:
    """Its outputs, in the task's units and free of class weights, for some of the training rows.

    Attributes:
        fitted, out_of_fold: From the head that saw each row, and from one that did not.
    """

    rows: np.ndarray
    fitted: np.ndarray
    out_of_fold: np.ndarray


def start_from_data(model: AfterModel, plan: RunPlan) -> StartingPoint:
    """Sets the model's centre and its task head."""
    task, train, targets = plan.data.task, plan.data.splits["train"], plan.targets
    size = max(_MOST_ROWS, _MOST_ROWS_A_CLASS * task.num_outputs)
    numbered = dataclasses.replace(train, row_numbers=np.arange(len(train)))
    sample = nested_subset(task, numbered, size, plan.settings.seed)
    if len(sample.texts) == 1:  # A near-copy in another fold would give a row's answer away.
        repeats = find_near_copies(sample.texts[0], np.arange(len(sample)))
        if task.task_type.has_classes:
            repeats[np.unique(sample.label_ids(), return_index=True)[1]] = False
        sample = sample.take(np.flatnonzero(~repeats))
    names = _names(plan.data)

    forward = Forward(model.encoder, model.encoder.width)
    summaries = forward(tokenize(model.tokenizer.encode, sample.texts))
    model.centring.centre.assign(tf.reduce_mean(tf.math.l2_normalize(summaries, -1), 0))

    def features(summaries: np.ndarray) -> np.ndarray:
        return model.centring(summaries).numpy() / model.centring.length

    of_rows, of_names = features(summaries), None
    if names:
        embedded = features(forward(tokenize(model.tokenizer.encode, [names])))
        of_names = embedded.reshape(task.num_outputs, len(_NAME_FORMS), -1).mean(1)
    units = unit_hashes(task, sample) if sample.groups is None else sample.groups
    labels = targets.encode(sample.labels)
    head = fit_head(task.task_type, of_rows, labels, units, task.num_outputs, of_names)

    weighted = head.bias + np.log(targets.class_weights or 1)  # Where the weighted loss is least.
    weights = head.kernel / model.centring.length, weighted
    model.task_head.set_weights([plan.settings.head_scale * each for each in weights])
    fitted = of_rows @ head.kernel + head.bias
    scored = sample.may_be_scored()
    if not scored.any():  # Dev was given, so these outputs will not stand in for it.
        scored = ~scored
    outputs = (targets.decode(each[scored]) for each in (fitted, head.out_of_fold))
    return StartingPoint(sample.row_numbers[scored], *outputs)


def _names(data: TaskData) -> list[str]:
    """Some wordings of each label. A label of a pair or an entity is not like the text itself."""
    if len(data.task.text_columns) > 1:
        return []
    return [
        data.label_descriptions.get(name) or form.format(_as_words(name))
        for name in data.task.label_names
        for form in _NAME_FORMS
    ]


def _as_words(name: str) -> str:
    return re.sub(r"[_/]+|(?<=[a-z])(?=[A-Z])", " ", name)
