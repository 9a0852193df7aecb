"""The training rows that are nearest a text, as the trained encoder sees them."""

import dataclasses
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from after_tf.data.findings import shortened
from after_tf.data.subsets import nested_subset
from after_tf.data.task import Split, Task
from after_tf.evaluation.explanation import Neighbour
from after_tf.evaluation.predictions import spell
from after_tf.storage import disk

if TYPE_CHECKING:
    from after_tf.models.after_model import AfterModel

Texts = Sequence[Sequence[str]]
Summarize = Callable[[Texts], np.ndarray]

_SHOWN_ROWS = 3
_FEWEST_KEPT, _MOST_KEPT = 2000, 50_000
_MEND = "Restore it from a copy, or delete it to have words alone."


@dataclasses.dataclass(frozen=True, eq=False)
class TrainingRows:
    """Those that a run keeps, to show beside its answers.

    Attributes:
        rows: With the start of each text.
        vectors: The direction of each row's summary, from the `centre` of them all.
    """

    rows: Split
    vectors: np.ndarray
    centre: np.ndarray

    @classmethod
    def of(cls, task: Task, train: Split, summarize: Summarize, rows_seen: int) -> Self:
        """A sample, if all would take long beside a training that has had `rows_seen`."""
        rows = nested_subset(task, train, int(np.clip(rows_seen // 2, _FEWEST_KEPT, _MOST_KEPT)), 0)
        summaries = _unit(summarize(rows.texts))
        centre, texts = summaries.mean(0), tuple(list(map(shortened, c)) for c in rows.texts)
        vectors = _unit(summaries - centre).astype(np.float16).astype(np.float32)  # As stored.
        return cls(dataclasses.replace(rows, texts=texts), vectors, centre)

    @classmethod
    def read(cls, path: Path) -> Self:
        with disk.reading(path, _MEND), path.open("rb") as file:
            stored = np.load(file, allow_pickle=False)
            texts = tuple(json.loads(stored["texts"].tobytes()))
            rows = Split(texts, stored["labels"], path.name, stored["row_numbers"])
            return cls(rows, stored["vectors"].astype(np.float32), stored["centre"])

    def write(self, path: Path) -> None:
        labels = self.rows.labels
        with disk.staged(path) as partial, partial.open("wb") as file:
            np.savez(
                file,
                texts=np.frombuffer(json.dumps(self.rows.texts).encode(), np.uint8),
                labels=labels > 0 if labels.ndim == 2 else labels,
                row_numbers=self.rows.row_numbers,
                vectors=self.vectors.astype(np.float16),
                centre=self.centre,
            )

    def nearest(
        self, task: Task, summaries: np.ndarray, label_values: Sequence[Any] | None = None
    ) -> list[list[Neighbour]]:
        """For each summary, the nearest first."""
        found = []
        for cosines in _unit(_unit(summaries) - self.centre) @ self.vectors.T:
            places = np.argpartition(-cosines, min(_SHOWN_ROWS, len(cosines)) - 1)[:_SHOWN_ROWS]
            places = places[np.argsort(-cosines[places])]
            rows = self.rows.take(places)
            texts = (dict(zip(task.inputs, x, strict=True)) for x in zip(*rows.texts, strict=True))
            labels = spell(task, rows.labels, label_values)
            similarities = cosines[places].astype(float).round(3).tolist()
            found.append(
                list(map(Neighbour, rows.row_numbers.tolist(), texts, labels, similarities))
            )
        return found


def summarizer(model: "AfterModel") -> Summarize:
    from after_tf.data.batches import tokenize
    from after_tf.inference.keras_predictor import Forward

    forward = Forward(model.encoder, model.encoder.width)
    return lambda texts: forward(tokenize(model.tokenizer.encode, texts))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
