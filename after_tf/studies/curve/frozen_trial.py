"""The steps of a model over frozen embeddings, each for a process of its own."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.baselines.embeddings.cache import EmbeddingCache
from after_tf.baselines.embeddings.sources import Source
from after_tf.baselines.lstm_training import Examples, FrozenTrainer
from after_tf.config.recipes import RECIPES
from after_tf.config.run_config import RunConfig
from after_tf.data.records import read_records
from after_tf.data.task import TaskData
from after_tf.errors import InputError
from after_tf.evaluation.predictions import write_predictions
from after_tf.storage import disk
from after_tf.tasks.targets import Targets
from after_tf.training.distribution import hardware

_SAMPLED_ROWS = 1000


def targets(data: TaskData, config: RunConfig) -> Targets:
    """The labels as the recipe treats them."""
    recipe = RECIPES[config.recipe]
    balance = recipe.get("balance", 0.0) if config.balance is None else config.balance
    return data.targets(balance=balance, standardize=recipe["standardize_scores"])


def embed(source: Mapping[str, str], precision: str, words: str, folder: str) -> str:
    """Adds the rows in the file `words` to the cache, and says how that went."""
    rows, cache = disk.read_json(Path(words)), EmbeddingCache(Path(folder))
    embedder, note = Source(**source).load(hardware.choose_precision(precision)), ""
    if source["kind"] == "vectors":
        known = np.concatenate(embedder(rows[:_SAMPLED_ROWS])).any(1).mean()
        if not (known or cache.size()):
            raise InputError(f"{source['path']} has a vector for none of the task's words.")
        note = f"{known:.0%} of their words have a vector. "
    cache.add(rows, embedder)
    return f"{note}The cache takes {cache.size() / 1e6:,.0f} MB in {cache.folder}."


def predict(
    fields: dict[str, Any], records: str, words: str, caches: Sequence[str], large: bool, file: str
) -> dict[str, float]:
    """Writes the predictions for `test`, and returns the seconds taken, embedding included."""
    config, data = RunConfig(**fields), read_records(Path(records)).labelled
    task, examples, embedding = data.task, {}, {}
    for name, rows in disk.read_json(Path(words)).items():
        parts = [EmbeddingCache(Path(folder)).read(rows) for folder in caches]
        examples[name] = Examples([part.rows for part in parts], data.splits[name].labels)
        embedding[name] = sum(part.seconds for part in parts)

    paper, select_by = config.recipe == "paper", "loss"
    if config.select_by != "loss":  # The thesis chose by micro-F1, which is accuracy.
        select_by = "accuracy" if paper and task.task_type.one_class_a_row else task.metrics[0]
    width = sum(part[0].shape[1] for part in examples["train"].parts)
    trainer = FrozenTrainer(task, targets(data, config), width, paper=paper, seed=config.seed)
    started = time.perf_counter()
    trainer.fit(examples["train"], examples.get("dev"), select_by=select_by, large=large)
    trained = time.perf_counter()
    trainer.predict(Examples([part[:1] for part in examples["test"].parts], np.zeros(1)))  # Traces.
    traced = time.perf_counter()
    predictions = trainer.predict(examples["test"])
    predict_seconds = time.perf_counter() - traced + embedding.pop("test")
    if not np.isfinite(predictions.values).all():
        return {}
    write_predictions(Path(file), data.splits["test"], predictions)
    train_seconds = trained - started + sum(embedding.values())
    return {"train_seconds": train_seconds, "predict_seconds": predict_seconds}
