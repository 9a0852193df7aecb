"""Trains one model of a learning curve on one budget of labels, and saves its predictions."""

import contextlib
import dataclasses
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from after_tf.baselines.embeddings.sources import Source
from after_tf.config.recipes import MAX_LENGTH
from after_tf.config.run_config import RunConfig
from after_tf.data.run_data import RunData, add_auxiliary
from after_tf.data.subsets import nested_subset, set_aside
from after_tf.data.task import Split, TaskData
from after_tf.evaluation.predictions import write_predictions
from after_tf.runtime import import_tensorflow
from after_tf.storage import digests, disk
from after_tf.studies.curve.models import MAJORITY, Model
from after_tf.studies.engine.isolation import call_apart
from after_tf.studies.engine.ledger import Key
from after_tf.studies.engine.splits import MOST_CHOOSING_ROWS
from after_tf.studies.engine.trial import run_fingerprint, run_trial, stored_records

_CHOOSING_SHARE = 5


@dataclasses.dataclass(frozen=True)
class Budget:
    """A model and its labels. `whole` has `train`, `test` and perhaps `dev`."""

    model: Model
    size: int
    seed: int
    whole: TaskData

    @property
    def key(self) -> Key:
        return self.model.name, self.size, self.seed

    @property
    def config(self) -> RunConfig:
        config = self.model.config
        select_by = config.select_by or (None if config.recipe == "paper" else "last")
        return dataclasses.replace(config, seed=self.seed, select_by=select_by)

    def data(self) -> RunData:
        """Rows that choose a checkpoint come out of the budget, except under the recipe `paper`."""
        config, task, given = self.config, self.whole.task, self.whole.splits
        splits = {"train": nested_subset(task, given["train"], self.size, self.seed)}
        if config.select_by != "last" and (self.model.sources or self.model.checkpoint):
            if config.recipe == "paper":
                splits["dev"] = given["dev"]
            else:
                size = min(max(self.size // _CHOOSING_SHARE, 1), MOST_CHOOSING_ROWS)
                splits["train"], splits["dev"] = set_aside(task, splits["train"], size)
        data = dataclasses.replace(self.whole, splits=splits | {"test": given["test"]})
        return add_auxiliary(data, config) if self.model.checkpoint else RunData(data)

    def fingerprint(self) -> str:
        config, data, checkpoint = self.config, self.data(), self.model.checkpoint
        if checkpoint:
            return run_fingerprint(config, data, checkpoint)
        shared = [self.word_limit, config.balance] * (self.model.name != MAJORITY)
        own = [[source.fingerprint, config.select_by] for source in self.model.sources]
        return f"run-{digests.of_value([digests.of_data(data), shared, own])[:10]}"

    @property
    def word_limit(self) -> int:
        """A bag of words can take a whole text, unless it has to find an entity in it."""
        if not (self.model.sources or self.whole.task.has_entity):
            return 2**31 - 1
        return self.config.max_length or MAX_LENGTH

    def words(self, split: Split) -> Sequence[Sequence[str]]:
        if self.model.name == MAJORITY:
            return [()] * len(split)
        import_tensorflow()
        import tensorflow as tf

        from after_tf.baselines.embeddings.words import split_words

        with contextlib.suppress(RuntimeError):  # Leaves any GPU to the processes that train.
            tf.config.set_visible_devices([], "GPU")
        return split_words(self.whole.task, split.texts, self.word_limit)

    def predict(self, work: Path, caches: Path, file: Path) -> dict[str, float]:
        """Returns the seconds that training and prediction took; nothing, if training diverged."""
        config, data = self.config, self.data()
        if self.model.checkpoint:
            outcome = run_trial(config, stored_records(data, work), work, ["test"], file)
            timed = ("train_seconds", "predict_seconds") if outcome.blocks else ()
            return {name: outcome.figures[name] for name in timed}
        words = {name: self.words(split) for name, split in data.labelled.splits.items()}
        import_tensorflow()
        from after_tf.baselines import linear
        from after_tf.studies.curve import frozen_trial

        if sources := self.model.sources:
            disk.write_json(work / "words.json", words)
            folders = [cache_of(source, caches) for source in sources]
            large = any(source.kind != "vectors" for source in sources)
            inputs = dataclasses.asdict(config), stored_records(data, work), work / "words.json"
            return call_apart(frozen_trial.predict, work, *inputs, folders, large, file)

        task, splits = data.labelled.task, data.labelled.splits
        targets = frozen_trial.targets(data.labelled, config)
        fit = linear.fit_majority if self.model.name == MAJORITY else linear.fit_tfidf
        started = time.perf_counter()
        predict = fit(task, words["train"], splits["train"].labels, targets)
        trained = time.perf_counter()
        predictions = predict(words["test"])
        seconds = {"train_seconds": trained - started}
        seconds["predict_seconds"] = time.perf_counter() - trained
        write_predictions(file, splits["test"], predictions)
        return seconds


def cache_of(source: Source, caches: Path) -> Path:
    return caches / source.fingerprint[:16]


def fill_cache(source: Source, budgets: Sequence[Budget], caches: Path) -> str | None:
    """Embeds the rows that these runs need and the cache lacks. Returns a note, if any were.

    The caller holds the cache's lock.
    """
    import_tensorflow()
    from after_tf.baselines.embeddings.cache import EmbeddingCache
    from after_tf.studies.curve import frozen_trial

    cache = EmbeddingCache(cache_of(source, caches))
    if not (missing := cache.missing(list(_rows_needed(budgets)))):
        return None
    with tempfile.TemporaryDirectory() as scratch:
        disk.write_json(words := Path(scratch, "words.json"), missing)
        inputs = dataclasses.asdict(source), budgets[0].config.precision, words, cache.folder
        return call_apart(frozen_trial.embed, Path(scratch), *inputs)


def _rows_needed(budgets: Sequence[Budget]) -> Iterable[Sequence[str]]:
    """A seed's largest budget holds its others."""
    for budget in {each.seed: each for each in sorted(budgets, key=lambda b: b.size)}.values():
        for split in budget.data().labelled.splits.values():
            yield from budget.words(split)
