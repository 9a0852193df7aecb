"""One fine-tuning run in a process of its own, for its scores or its predictions alone."""

import contextlib
import dataclasses
import json
import statistics
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.config import RunConfig
from after_tf.data.records import read_records, write_records
from after_tf.data.run_data import RunData
from after_tf.errors import DivergedError
from after_tf.evaluation.predictions import Predictions, write_predictions
from after_tf.storage import disk
from after_tf.studies.engine.isolation import call_apart
from after_tf.training.plan import RunPlan, fingerprint, identify, plan_run, settle

if TYPE_CHECKING:
    from after_tf.training.trainer import Trainer


@dataclasses.dataclass(frozen=True)
class Outcome:
    """As in a study's `Result`. A run that diverged has no scores and no blocks."""

    figures: dict[str, Any]
    blocks: dict[str, list[float]]


def run_fingerprint(config: RunConfig, data: RunData, checkpoint: Checkpoint) -> str:
    settings = settle(config, data.labelled, checkpoint)
    return f"run-{fingerprint(identify(settings, data, checkpoint))}"


def stored_records(data: RunData, folder: Path) -> Path:
    if not (records := folder / "examples").exists():
        with disk.staged(records) as partial:
            partial.mkdir()
            write_records(data, partial)
    return records


def run_trial(config: RunConfig, records: Path, folder: Path, scored: Sequence[str]) -> Outcome:
    """Trains on the records, and scores the selected checkpoint on the splits in `scored`.

    A finished trial is not run again and a killed one resumes. Its weights are not kept.
    """
    outcome = call_apart(_scores, folder, dataclasses.asdict(config), records, folder, scored)
    disk.remove(folder / "run")
    return Outcome(**outcome)


def predict_trial(config: RunConfig, records: Path, folder: Path, file: Path) -> dict[str, float]:
    """Writes the predictions for `test` and returns the seconds taken, unless training diverges."""
    return call_apart(_predictions, folder, dataclasses.asdict(config), records, folder, file)


@contextlib.contextmanager
def _started(
    fields: dict[str, Any], records: str, folder: str
) -> Iterator[tuple[RunPlan, "Trainer"]]:
    from after_tf.training.fine_tuning import start_trainer
    from after_tf.training.progress import Progress

    config = dataclasses.replace(RunConfig(**fields), output_dir=Path(folder, "run"))
    plan = plan_run(config, read_records(Path(records)))
    with plan.folder.claim(plan.identity):
        yield plan, start_trainer(plan, Progress(bar_only=True))


def _scores(fields: dict[str, Any], records: str, folder: str, scored: list[str]) -> dict[str, Any]:
    with _started(fields, records, folder) as (plan, trainer):
        stored = plan.folder.read_config()
        names = ("domain_weight", "learning_rate", "batch_size", "steps", "precision")
        outcome = Outcome({name: stored[name] for name in names}, {})
        with contextlib.suppress(DivergedError):
            trainer.fit()
            outcome.figures.update(_course(plan))
            for name in scored:
                scores, outcome.blocks[name] = _score(plan, trainer, name)
                outcome.figures.update(scores)
        return dataclasses.asdict(outcome)


def _predictions(fields: dict[str, Any], records: str, folder: str, file: str) -> dict[str, float]:
    from after_tf.data.batches import tokenize
    from after_tf.training.inference import Inference

    with _started(fields, records, folder) as (plan, trainer):
        try:
            model = trainer.fit()
        except DivergedError:
            return {}
        test, infer = plan.data.splits["test"], Inference(model)
        infer(tokenize(model.tokenizer.encode, [column[:1] for column in test.texts]))  # Traces.
        started = time.perf_counter()
        outputs = infer(tokenize(model.tokenizer.encode, test.texts))
        seconds = time.perf_counter() - started
        if not np.isfinite(outputs).all():
            return {}
        write_predictions(Path(file), test, Predictions.from_outputs(plan.data.task, outputs))
        return {"train_seconds": _course(plan)["train_seconds"], "predict_seconds": seconds}


def _course(plan: RunPlan) -> dict[str, Any]:
    from after_tf.training.resuming import Checkpoints

    state = Checkpoints(plan.folder.checkpoints).state()
    figures = {"selected_step": state.best_step, "train_seconds": round(state.seconds, 2)}
    if plan.auxiliary:
        lines = plan.folder.history.read_bytes().splitlines()
        late = (json.loads(line)["domain_accuracy"] for line in lines[len(lines) // 2 :])
        figures["domain_accuracy"] = round(statistics.mean(late), 4)
    return figures


def _score(plan: RunPlan, trainer: "Trainer", name: str) -> tuple[dict[str, float], list[float]]:
    from after_tf.evaluation.effects import pseudo_values, row_blocks
    from after_tf.evaluation.metrics import score
    from after_tf.training.inference import Inference

    task, split = plan.data.task, plan.data.splits[name]
    predictions = Predictions.from_outputs(task, Inference(trainer.model)(trainer.tokens[name]))
    scores = score(predictions, split.labels)
    blocks = pseudo_values(predictions, split.labels, row_blocks(split), task.metrics[0])
    return {f"{name}_{m}": round(scores[m], 6) for m in task.metrics}, blocks.round(4).tolist()
