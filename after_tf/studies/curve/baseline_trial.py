"""Trains a curve's models that read words: the linear ones, and the LSTM over frozen embeddings.

No TensorFlow op runs in the caller's process, where the first would claim the GPU's memory.
"""

import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from after_tf.baselines import linear
from after_tf.data.task import Task
from after_tf.runtime import import_tensorflow
from after_tf.storage import disk
from after_tf.studies.curve.jobs import word_limit
from after_tf.studies.curve.models import MAJORITY, ModelSpec, targets
from after_tf.studies.engine.isolation import call_apart
from after_tf.studies.engine.runner import Job, Runner
from after_tf.studies.engine.scoring import Outcome, score_split
from after_tf.studies.engine.trial import stored_records


class Baseline:
    """Splits the rows that a model's `jobs` need into words, and embeds any that a cache lacks.

    The jobs are in order of size.
    """

    def __init__(self, model: ModelSpec, jobs: Sequence[Job], runner: Runner) -> None:
        self._model = model
        self._caches = [runner.folder / "embeddings" / s.fingerprint[:16] for s in model.sources]
        largest = {job.config.seed: job.data.labelled for job in jobs}  # It holds the smaller.
        splits = (split for data in largest.values() for split in data.splits.values())
        rows = list(dict.fromkeys(row for s in splits for row in zip(*s.texts, strict=True)))
        task, words = jobs[0].data.labelled.task, [()] * len(rows)
        if model.name != MAJORITY:
            words = _call_with(rows, _split_words, task.to_json(), word_limit(model, task))
        self._words = dict(zip(rows, words, strict=True))
        for source, cache in zip(model.sources, self._caches, strict=True):
            import_tensorflow()
            from after_tf.baselines.embeddings.cache import EmbeddingCache
            from after_tf.studies.curve.frozen_trial import embed

            runner.progress.say(f"Embedding the rows for {model.name}.")
            with runner.lock(source.fingerprint):
                if missing := EmbeddingCache(cache).missing(words):
                    note = _call_with(missing, embed, source, model.config.precision, cache)
                    runner.progress.say(f"  {note}")

    def run_trial(self, job: Job, work: Path, file: Path) -> Outcome:
        """Writes the predictions for `test` to `file`."""
        data = job.data.labelled
        words = {
            name: [self._words[row] for row in zip(*split.texts, strict=True)]
            for name, split in data.splits.items()
        }
        if sources := self._model.sources:
            from after_tf.studies.curve.frozen_trial import train

            large = any(source.kind != "vectors" for source in sources)
            records = stored_records(job.data, work)
            stored = _call_with(words, train, job.config, records, self._caches, large, file)
            return Outcome.from_json(stored)
        fit = linear.fit_majority if job.arm == MAJORITY else linear.fit_tfidf
        labels, started = data.splits["train"].labels, time.perf_counter()
        predict = fit(data.task, words["train"], labels, targets(data, job.config))
        figures = {"train_seconds": time.perf_counter() - started}
        scores = score_split(lambda n: predict(words["test"][:n]), data.splits["test"], file)
        return Outcome(figures, {"test": scores})


def _call_with(rows: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    """The rows are too many for a command line, so the function gets a file of them."""
    with tempfile.TemporaryDirectory() as scratch:
        disk.write_json(file := Path(scratch, "rows.json"), rows)
        return call_apart(function, Path(scratch), file, *arguments)


def _split_words(file: str, task: dict[str, Any], limit: int) -> list[list[str]]:
    import tensorflow as tf

    from after_tf.baselines.embeddings.words import split_words

    tf.config.set_visible_devices([], "GPU")  # Another of the study's processes may be training.
    columns = list(zip(*disk.read_json(Path(file)), strict=True))
    return split_words(Task.from_json(task), columns, limit)
