"""One fine-tuning run in a process of its own, for its scores or its predictions alone."""

import dataclasses
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.config.run_config import RunConfig
from after_tf.config.settings import NEUTRAL
from after_tf.data.records import read_records, write_records
from after_tf.data.run_data import RunData
from after_tf.errors import DivergedError
from after_tf.evaluation.predictions import write_predictions
from after_tf.storage import digests, disk
from after_tf.studies.engine.isolation import call_apart
from after_tf.training.plan import RunPlan, identify, plan_run, settle

_ALWAYS_HASHED = {"recipe", "seed", "domain_weight", "balance", "dropout", "weight_decay"}
_ALWAYS_HASHED |= {"adam_epsilon", "clip_norm"}
_RECORDED = ("domain_weight", "learning_rate", "batch_size", "steps", "precision")


@dataclasses.dataclass(frozen=True)
class Outcome:
    """As in a study's `Result`. A run that diverged has no scores and no blocks."""

    figures: dict[str, Any]
    blocks: dict[str, list[float]]


def run_fingerprint(config: RunConfig, data: RunData, checkpoint: Checkpoint) -> str:
    """Rows of results.csv hold this and not their settings, so a new option must not change it."""
    identity = identify(settle(config, data.labelled, checkpoint), data, checkpoint)
    neutral = NEUTRAL | {"has_entity": False, "normalize_tweets": False}
    hashed = [
        (name, value)
        for name, value in sorted(identity.items())
        if name in _ALWAYS_HASHED or (name, value) not in neutral.items()
    ]
    return f"run-{digests.of_columns([hashed])[:10]}"


def stored_records(data: RunData, folder: Path) -> Path:
    if not (records := folder / "examples").exists():
        with disk.staged(records) as partial:
            partial.mkdir()
            write_records(data, partial)
    return records


def run_trial(
    config: RunConfig, records: Path, folder: Path, scored: Sequence[str], file: Path | None = None
) -> Outcome:
    """Trains on the records, and scores the selected checkpoint on the splits in `scored`.

    With `file`, the one split's predictions are written there, and timed as `predict_seconds`.
    A finished trial is not run again and a killed one resumes. Its weights are not kept.
    """
    outcome = call_apart(_trial, folder, dataclasses.asdict(config), records, folder, scored, file)
    disk.remove(folder / "run")
    return Outcome(**outcome)


def _trial(
    fields: dict[str, Any], records: str, folder: str, scored: list[str], file: str | None
) -> dict[str, Any]:
    from after_tf.evaluation.effects import pseudo_values, row_blocks
    from after_tf.evaluation.metrics import score
    from after_tf.training.fine_tuning import train
    from after_tf.training.progress import Progress

    config = dataclasses.replace(RunConfig(**fields), output_dir=Path(folder, "run"))
    plan = plan_run(config, read_records(Path(records)))
    with plan.folder.claim(plan.identity):
        try:
            predict = train(plan, Progress(bar_only=True))
        except DivergedError:
            predict = None
    stored, metrics = plan.folder.read_config(), plan.data.task.metrics
    diverged = {"figures": {name: stored[name] for name in _RECORDED}, "blocks": {}}
    if predict is None:
        return diverged
    figures, blocks = diverged["figures"] | _course(plan), {}
    for name in scored:
        split = plan.data.splits[name]
        if file:
            predict([column[:1] for column in split.texts])  # Traces.
        started = time.perf_counter()
        predictions = predict(split.texts)
        seconds = time.perf_counter() - started
        if not np.isfinite(predictions.values).all():
            return diverged
        if file:
            figures["predict_seconds"] = seconds
            write_predictions(Path(file), split, predictions)
        scores = score(predictions, split.labels)
        figures |= {f"{name}_{metric}": round(scores[metric], 6) for metric in metrics}
        values = pseudo_values(predictions, split.labels, row_blocks(split), metrics[0])
        blocks[name] = values.round(4).tolist()
    return {"figures": figures, "blocks": blocks}


def _course(plan: RunPlan) -> dict[str, Any]:
    from after_tf.training.resuming import Checkpoints

    state = Checkpoints(plan.folder.checkpoints).state()
    figures = {"selected_step": state.best_step, "train_seconds": round(state.seconds, 2)}
    if plan.auxiliary:
        history = plan.folder.read_history()
        late = (record["domain_accuracy"] for record in history[len(history) // 2 :])
        figures["domain_accuracy"] = round(statistics.mean(late), 4)
    return figures
