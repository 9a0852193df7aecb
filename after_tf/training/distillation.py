"""A teacher's answers as what a student learns from (Hinton, Vinyals and Dean, 2015)."""

import dataclasses
import gc

import numpy as np

from after_tf.data.batches import Stream, tokenize
from after_tf.inference.keras_predictor import KerasPredictor, load_model
from after_tf.tokenizers.tokenizer import Tokenizer
from after_tf.training.distribution.workers import Workers
from after_tf.training.plan import RunPlan
from after_tf.training.teacher import Teacher

_MOST_WEIGHT = 20


def teacher_answers(plan: RunPlan, teacher: Teacher, workers: Workers) -> np.ndarray:
    """Probabilities or scores for the training rows, and then for the unlabelled ones."""
    task, columns = plan.data.task, plan.data.splits["train"].texts
    if plan.unlabelled:
        columns = tuple(a + b for a, b in zip(columns, plan.unlabelled, strict=True))
    if not workers.is_chief:
        shape = [len(columns[0]), task.num_outputs] if task.label_names else [len(columns[0])]
        answers = np.zeros(shape, np.float32)
    elif plan.folder.teacher_answers.exists():
        answers = plan.folder.read_teacher_answers()
    else:
        answers = KerasPredictor(load_model(teacher.folder), teacher.task)(columns).values
        answers = answers[:, teacher.places] if task.label_names else answers
        gc.collect()  # The teacher is a cycle of references, and larger than the student.
    return workers.array_from_chief(answers.astype(np.float32))


def taught_streams(
    plan: RunPlan, tokenizer: Tokenizer, labelled: Stream, answers: np.ndarray
) -> dict[str, Stream]:
    """The labelled rows count among the `unlabelled` too, so one pass gives both their losses.

    A loss is a mean over its rows, so the teacher's is weighted up by how many more it has.
    Otherwise a handful of labels, learnt by heart, would outweigh thousands of answers.
    """
    weight = min(len(answers) / len(labelled.tokens), _MOST_WEIGHT)

    def soft(values: np.ndarray) -> dict[str, np.ndarray]:
        return {
            "unlabelled": np.ones(len(values), bool),
            "soft": plan.targets.encode(values),
            "soft_weight": np.full(len(values), weight, np.float32),
        }

    own, rest = map(soft, np.split(answers, [len(labelled.tokens)]))
    found = {"labelled": dataclasses.replace(labelled, targets={**labelled.targets, **own})}
    if plan.unlabelled:
        tokens = tokenize(tokenizer.encode, plan.unlabelled)
        found["unlabelled"] = Stream(tokens, rest, plan.settings.unlabelled_ratio)
    return found
