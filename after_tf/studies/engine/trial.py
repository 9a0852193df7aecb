"""One fine-tuning run in a process of its own, for its scores alone."""

import contextlib
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.config.run_config import RunConfig
from after_tf.config.settings import NEUTRAL_ENTRIES
from after_tf.data.records import read_records, write_records
from after_tf.data.run_data import RunData
from after_tf.data.task import Split
from after_tf.errors import DivergedError
from after_tf.reports.method_notes import late_domain_accuracy
from after_tf.storage import digests, disk
from after_tf.studies.engine.isolation import call_apart
from after_tf.studies.engine.scoring import Outcome, Scores, score_split
from after_tf.training.plan import RunPlan, identify, plan_run, settle

_ALWAYS_HASHED = {"recipe", "seed", "domain_weight", "balance", "dropout", "weight_decay"}
_ALWAYS_HASHED |= {"adam_epsilon", "clip_norm"}
_RECORDED = ("domain_weight", "learning_rate", "batch_size", "steps", "precision")


def run_fingerprint(config: RunConfig, data: RunData, checkpoint: Checkpoint) -> str:
    """Rows of results.csv hold this and not their settings, so a new option must not change it."""
    settings = settle(keeping_dev(config), data, checkpoint)
    identity = identify(settings, data, checkpoint, config.teacher)
    hashed = [
        (name, value)
        for name, value in sorted(identity.items())
        if name in _ALWAYS_HASHED or (name, value) not in NEUTRAL_ENTRIES.items()
    ]
    return f"run-{digests.of_columns([hashed])[:10]}"


def keeping_dev(config: RunConfig) -> RunConfig:
    """A study says itself which rows train, and scores the others."""
    return dataclasses.replace(config, train_on="train")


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

    With `file`, the one split's predictions are written there. A finished trial is not run again
    and a killed one resumes. Its weights are not kept.
    """
    stored = call_apart(_trial, folder, config, records, folder, scored, file)
    disk.remove(folder / "run")
    return Outcome.from_json(stored)


def _trial(
    fields: dict[str, Any], records: str, folder: str, scored: list[str], file: str | None
) -> Outcome:
    from after_tf.training.fine_tuning import train
    from after_tf.training.progress import Progress

    config = dataclasses.replace(keeping_dev(RunConfig(**fields)), output_dir=Path(folder, "run"))
    data = read_records(Path(records))
    if not config.auxiliary_sources:
        data = RunData(data.labelled, unlabelled=data.unlabelled)
    plan = plan_run(config, data, keep_seen=True)

    def score(split: Split) -> Scores:
        return score_split(lambda n: predict([column[:n] for column in split.texts]), split, file)

    course, scores = {}, {}
    with plan.folder.claim(plan.identity), contextlib.suppress(DivergedError):
        predict = train(plan, Progress(bar_only=True))
        scores = {name: score(plan.data.splits[name]) for name in scored}
        course = _course(plan)
    stored = plan.folder.read_config()
    return Outcome({name: stored[name] for name in _RECORDED} | course, scores)


def _course(plan: RunPlan) -> dict[str, Any]:
    from after_tf.training.resuming import Checkpoints

    state = Checkpoints(plan.folder.checkpoints).state()
    figures = {"selected_step": state.best_step, "train_seconds": round(state.seconds, 2)}
    if plan.auxiliary:
        figures["domain_accuracy"] = late_domain_accuracy(plan.folder.read_history())
    if verdict := plan.folder.read_config().get("self_training"):
        figures["train_seconds"] = round(state.seconds + verdict["seconds"], 2)
        figures["unlabelled_used"] = int(verdict["used"])
    return figures
