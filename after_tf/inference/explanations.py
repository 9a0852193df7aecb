"""Answers' words and nearest training rows, as the cells that `predict --explain` adds."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from after_tf.data.task import Task
from after_tf.evaluation.explanation import Neighbour
from after_tf.evaluation.predictions import Predict
from after_tf.inference.neighbours import Summarize, Texts, TrainingRows, summarizer
from after_tf.inference.words import driving_words
from after_tf.runtime import import_tensorflow
from after_tf.storage.run_folder import RunFolder

_ROWS_AT_ONCE = 128


@dataclasses.dataclass(frozen=True)
class Neighbours:
    """`notes` say why `find` gives none, or that they are from a sample."""

    find: Callable[[Texts], list[list[Neighbour]]]
    notes: list[str]

    @classmethod
    def none(cls, reason: str) -> "Neighbours":
        return cls(lambda texts: [[] for _ in texts[0]], [f"There are no neighbours: {reason}."])


IN_AN_EXPORT = Neighbours.none("an export holds no training texts. Give the run folder for those")


def neighbours_in(folder: RunFolder, label_values: Sequence[Any] | None) -> Neighbours:
    if not folder.training_rows.exists():
        return Neighbours.none(
            f"{folder.training_rows} is missing, as in the runs of earlier releases. A new run "
            "will have it"
        )
    if not folder.model.exists():
        return Neighbours.none(f"{folder.model}, which finds them, has been deleted")
    kept, task = TrainingRows.read(folder.training_rows), folder.read_task()
    count, trained = len(kept.rows), folder.read_config()["splits"]["train"]
    notes = [f"Neighbours are from a sample: {count:,} of {trained:,} training rows."]

    @functools.cache
    def loaded() -> Summarize:
        import_tensorflow()
        from after_tf.inference.keras_predictor import load_model

        return summarizer(load_model(folder))

    return Neighbours(
        lambda texts: kept.nearest(task, loaded()(texts), label_values),
        notes if count < trained else [],
    )


@dataclasses.dataclass(frozen=True)
class Explainer:
    """`as_text` makes each cell a string for people to read, in place of a list of records."""

    predict: Predict
    task: Task
    neighbours: Neighbours
    as_text: bool

    def cells(self, texts: Texts) -> Iterator[list[Any]]:
        """Each row's words, and its neighbours."""
        for start in range(0, len(texts[0]), _ROWS_AT_ONCE):
            some = [column[start : start + _ROWS_AT_ONCE] for column in texts]
            found = driving_words(self.predict, self.task, list(zip(*some, strict=True)))
            for words, rows in zip(found, self.neighbours.find(some), strict=True):
                if self.as_text:
                    yield [", ".join(map(str, words)), "\n".join(map(str, rows))]
                else:
                    yield [list(map(vars, words)), [row.to_json() for row in rows]]
