"""The steps of a model over frozen embeddings, each for a process of its own."""

import dataclasses
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.config import RECIPES, Recipe, RunConfig
from after_tf.data.records import read_records
from after_tf.embeddings.cache import EmbeddingCache
from after_tf.embeddings.sources import Source
from after_tf.evaluation.predictions import write_predictions
from after_tf.runs import storage
from after_tf.training import hardware
from after_tf.training.frozen import Examples, FrozenTrainer
from after_tf.training.targets import choose_targets


def weighting(config: RunConfig) -> Recipe:
    """The recipe, for how it treats labels."""
    recipe = RECIPES[config.recipe]
    return recipe if config.balance is None else dataclasses.replace(recipe, balance=config.balance)


def embed(source: Mapping[str, str], precision: str, words: str, folder: str) -> float:
    """Adds the rows in the file `words` to the cache. Returns the share of words that are known."""
    rows, cache = storage.read_json(Path(words)), EmbeddingCache(Path(folder))
    cache.add(rows, Source(**source).load(hardware.choose_precision(precision)))
    return float(np.concatenate([row.any(1) for row in cache.read(rows).rows]).mean())


def predict(
    fields: dict[str, Any], records: str, words: str, caches: Sequence[str], large: bool, file: str
) -> dict[str, float]:
    """Writes the predictions for `test`, and returns the seconds taken, embedding included."""
    config, data = RunConfig(**fields), read_records(Path(records)).labelled
    task, examples, embedding = data.task, {}, {}
    for name, rows in storage.read_json(Path(words)).items():
        parts = [EmbeddingCache(Path(folder)).read(rows) for folder in caches]
        examples[name] = Examples([part.rows for part in parts], data.splits[name].labels)
        embedding[name] = sum(part.seconds for part in parts)

    paper, select_by = config.recipe == "paper", "loss"
    if config.select_by != "loss":  # The thesis chose by micro-F1, which is accuracy.
        select_by = "accuracy" if paper and task.task_type == "classification" else task.metrics[0]
    targets = choose_targets(task, data.splits["train"], weighting(config))
    width = sum(part[0].shape[1] for part in examples["train"].parts)
    trainer = FrozenTrainer(task, targets, width, paper=paper, seed=config.seed)
    started = time.perf_counter()
    trainer.fit(examples["train"], examples.get("dev"), select_by=select_by, large=large)
    trained = time.perf_counter()
    predictions = trainer.predict(examples["test"])
    predict_seconds = time.perf_counter() - trained + embedding.pop("test")
    if not np.isfinite(predictions.values).all():
        return {}
    write_predictions(Path(file), data.splits["test"], predictions)
    train_seconds = trained - started + sum(embedding.values())
    return {"train_seconds": train_seconds, "predict_seconds": predict_seconds}
