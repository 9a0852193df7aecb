"""The steps of a model over frozen embeddings, each for a process of its own."""

import dataclasses
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from after_tf.baselines.embeddings.cache import EmbeddingCache
from after_tf.baselines.embeddings.sources import Source
from after_tf.baselines.lstm_training import Examples, FrozenTrainer
from after_tf.config.run_config import RunConfig
from after_tf.data.records import read_records
from after_tf.errors import DivergedError, InputError
from after_tf.evaluation.predictions import Predictions
from after_tf.storage import disk
from after_tf.studies.curve.models import targets
from after_tf.studies.engine.scoring import Outcome, score_split
from after_tf.training.distribution import hardware

_SAMPLED_ROWS = 1000


def embed(words: str, source: Mapping[str, str], precision: str, folder: str) -> str:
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


def train(
    words: str, fields: dict[str, Any], records: str, caches: Sequence[str], large: bool, file: str
) -> Outcome:
    """Writes the predictions for `test`. The seconds include those that embedding took."""
    config, data = RunConfig(**fields), read_records(Path(records)).labelled
    task, examples, embedding = data.task, {}, {}
    for name, rows in disk.read_json(Path(words)).items():
        parts = [EmbeddingCache(Path(folder)).read(rows) for folder in caches]
        examples[name] = Examples([part.rows for part in parts], data.splits[name].labels)
        embedding[name] = sum(part.seconds for part in parts)
    test, test_seconds = examples["test"], embedding.pop("test")

    paper, select_by = config.recipe == "paper", "loss"
    if config.select_by != "loss":  # Nevalainen chose by micro-F1, which is accuracy.
        select_by = "accuracy" if paper and task.task_type.one_class_a_row else task.metrics[0]
    width = sum(part[0].shape[1] for part in examples["train"].parts)
    keras.utils.set_random_seed(config.seed)
    trainer = FrozenTrainer(task, targets(data, config), width, paper=paper, seed=config.seed)
    started = time.perf_counter()
    trainer.fit(examples["train"], examples.get("dev"), select_by=select_by, large=large)
    figures = {"train_seconds": time.perf_counter() - started + sum(embedding.values())}

    def predict(count: int) -> Predictions:
        return trainer.predict(Examples([part[:count] for part in test.parts], test.labels[:count]))

    try:
        scores = score_split(predict, data.splits["test"], file)
    except DivergedError:
        return Outcome(figures, {})
    scores = dataclasses.replace(scores, seconds=scores.seconds + test_seconds)
    return Outcome(figures, {"test": scores})
