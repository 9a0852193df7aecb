"""A teacher's answers as what a student learns from (Hinton, Vinyals and Dean, 2015)."""

import dataclasses

import numpy as np

from after_tf.data.batches import Stream, tokenize
from after_tf.inference.keras_predictor import KerasPredictor, load_model
from after_tf.storage import disk
from after_tf.tokenizers.tokenizer import Tokenizer
from after_tf.training.distribution.workers import Workers
from after_tf.training.long_pass import in_parts
from after_tf.training.plan import RunPlan
from after_tf.training.progress import Progress
from after_tf.training.teacher import Teacher

_MOST_WEIGHT = 20


def ask_teacher(plan: RunPlan, teacher: Teacher, progress: Progress) -> None:
    """Stores its probabilities or scores for the training rows, and then the unlabelled ones."""
    progress.say("Asking the teacher for its answers.")
    columns, parts = plan.data.splits["train"].texts, plan.folder.checkpoints / "teacher"
    if plan.unlabelled:
        columns = tuple(a + b for a, b in zip(columns, plan.unlabelled, strict=True))
    predict = KerasPredictor(load_model(teacher.folder), teacher.task)
    answers = in_parts(lambda rows: predict(rows).values, columns, parts, progress)
    answers = answers[:, teacher.places] if teacher.task.label_names else answers
    disk.save_array(plan.folder.teacher_answers, answers.astype(np.float32))
    disk.remove(parts)


def teacher_answers(plan: RunPlan, workers: Workers) -> np.ndarray:
    """Those that the chief has stored."""
    if workers.is_chief:
        return workers.array_from_chief(plan.folder.read_teacher_answers())
    task, rows = plan.data.task, len(plan.data.splits["train"])
    rows += len(plan.unlabelled[0]) if plan.unlabelled else 0
    shape = [rows, task.num_outputs] if task.label_names else [rows]
    return workers.array_from_chief(np.zeros(shape, np.float32))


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
