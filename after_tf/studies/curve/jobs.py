"""One model of a learning curve on one budget of labels: its rows and its settings."""

import dataclasses

from after_tf.config.recipes import MAX_LENGTH
from after_tf.data.run_data import RunData, add_texts
from after_tf.data.subsets import MOST_CHOOSING_ROWS, nested_subset, set_aside
from after_tf.data.task import Task, TaskData
from after_tf.storage import digests
from after_tf.studies.curve.models import MAJORITY, ModelSpec, selection
from after_tf.studies.engine.control import control
from after_tf.studies.engine.runner import Job
from after_tf.studies.engine.trial import keeping_dev, run_fingerprint
from after_tf.training.plan import settle

_CHOOSING_SHARE = 5


def make_job(model: ModelSpec, size: int, seed: int, whole: TaskData) -> Job:
    """Rows that choose a checkpoint come out of the budget, except under the recipe `paper`."""
    config = dataclasses.replace(model.config, seed=seed, select_by=selection(model.config))
    task, given = whole.task, whole.splits
    splits = {"train": nested_subset(task, given["train"], size, seed)}
    if config.select_by != "last" and (model.sources or model.backbone):
        if config.recipe == "paper":
            splits["dev"] = given["dev"]
        else:
            choosing = min(max(size // _CHOOSING_SHARE, 1), MOST_CHOOSING_ROWS)
            splits["train"], splits["dev"] = set_aside(task, splits["train"], choosing)
    data = RunData(dataclasses.replace(whole, splits=splits | {"test": given["test"]}))
    if model.backbone:
        checkpoint = model.checkpoint(data.labelled)
        config = dataclasses.replace(config, backbone=checkpoint.folder.absolute())
        if model.name.startswith("finetune:"):
            config = control(config, checkpoint)
        data = add_texts(data.labelled, config)
        return Job(model.name, config, data, run_fingerprint(config, data, checkpoint), size)
    shared = [] if model.name == MAJORITY else [word_limit(model, task), config.balance]
    own = [[source.fingerprint, config.select_by] for source in model.sources]
    digest = digests.of_value([digests.of_data(data), shared, own])
    return Job(model.name, config, data, f"run-{digest[:10]}", size)


def word_limit(model: ModelSpec, task: Task) -> int:
    """A bag of words can take a whole text, unless it has to find an entity in it."""
    if not (model.sources or task.has_entity):
        return 2**31 - 1
    return model.config.max_length or MAX_LENGTH


def length_read(model: ModelSpec, job: Job) -> int:
    """The most words or tokens of a row."""
    data = job.data.labelled
    if not model.backbone:
        return word_limit(model, data.task)
    return settle(keeping_dev(job.config), job.data, model.checkpoint(data)).max_length
