"""What a study keeps of a trained model, of whatever kind."""

import dataclasses
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np

from after_tf.config.option import PathLike
from after_tf.data.task import Split
from after_tf.errors import DivergedError
from after_tf.evaluation.effects import pseudo_values, row_blocks
from after_tf.evaluation.metrics import score
from after_tf.evaluation.predictions import Predictions, write_predictions


@dataclasses.dataclass(frozen=True)
class Scores:
    """On one split: each metric's value and pseudo-values, and the seconds that predicting took."""

    values: dict[str, float]
    blocks: dict[str, list[float]]
    seconds: float


@dataclasses.dataclass(frozen=True)
class Outcome:
    """A run's settings and costs, and its scores by split. One that diverged has no scores."""

    figures: dict[str, Any]
    scores: dict[str, Scores]

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(stored["figures"], {name: Scores(**s) for name, s in stored["scores"].items()})


def score_split(
    predict: Callable[[int], Predictions], split: Split, file: PathLike | None
) -> Scores:
    """`predict` answers that many of the split's rows. Its answers to all are written to `file`."""
    if file:
        predict(1)  # A curve reports the seconds, which must not include tracing.
    started = time.perf_counter()
    predictions = predict(len(split))
    seconds = time.perf_counter() - started
    if not np.isfinite(predictions.values).all():
        raise DivergedError("The model's answers are not finite.")
    if file:
        write_predictions(Path(file), split, predictions)
    task, values, units = predictions.task, score(predictions, split.labels), row_blocks(split)
    metrics = dict.fromkeys(task.metrics + task.task_type.curve_metrics)
    return Scores(
        {name: round(values[name], 6) for name in metrics},
        {m: pseudo_values(predictions, split.labels, units, m).round(4).tolist() for m in metrics},
        seconds,
    )


def spread(values: list[float]) -> dict[str, float | None]:
    """Of a score over seeds."""
    deviation = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return {"mean": float(np.mean(values)), "sd": deviation}
