"""Trains models on more and more of the labels, and scores them all on the same rows."""

import dataclasses
import functools
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.config.option import PathLike
from after_tf.config.recipes import MAX_LENGTH
from after_tf.config.run_config import RunConfig
from after_tf.data.checks import check_data, require_variety
from after_tf.data.findings import Finding, about_rows, counted
from after_tf.data.run_data import RunData
from after_tf.data.task import TaskData
from after_tf.errors import InputError
from after_tf.evaluation.effects import pseudo_values, row_blocks
from after_tf.evaluation.metrics import score
from after_tf.evaluation.predictions import read_predictions
from after_tf.reports.study_report import render_curve
from after_tf.storage import digests, disk
from after_tf.studies.curve import models as lineup
from after_tf.studies.curve.advice import Point, advise
from after_tf.studies.curve.budgets import Budget, fill_cache
from after_tf.studies.engine.options import StudyOptions
from after_tf.studies.engine.runner import Runner
from after_tf.studies.engine.splits import load_splits
from after_tf.training.progress import Progress

PUBLISHED_SIZES = (100, 200, 500, 1000, 3000, 7000)
_CACHES = "embeddings"


@dataclasses.dataclass(frozen=True, kw_only=True)
class CurveOptions:
    """The flags of the same names. `sizes` holds numbers and `all`."""

    models: Sequence[str]
    seeds: int
    sizes: Sequence[str | int] = ()
    score_on: str = "test"
    metric: str | None = None
    target: float | None = None
    test_file: PathLike | None = None

    def __post_init__(self) -> None:
        lineup.check_names(self.models)
        for size in map(str, self.sizes):
            if size != "all" and not (re.fullmatch("[1-9][0-9]{0,9}", size) and int(size) > 1):
                raise InputError(
                    f"--sizes has {size!r}. Give numbers above 1, or all: 100,3000,all."
                )
        if self.score_on not in ("test", "dev"):
            raise InputError(f"--score_on is test or dev, not {self.score_on}.")
        if self.target is not None and not (math.isfinite(self.target) and self.target <= 1):
            raise InputError(f"--target is a score of at most 1, such as 0.9, not {self.target}.")


def curve(config: RunConfig, options: CurveOptions, *, dry_run: bool = False) -> dict[str, Any]:
    """The summary covers every row in the folder. A dry run only lists what is `pending`."""
    lineup.check_flags(options.models, config)
    progress, data = Progress(), _load(config, options)
    task, metrics = data.task, data.task.task_type.curve_metrics
    metric = options.metric or next(name for name in task.metrics + metrics if name in metrics)
    if metric not in metrics:
        raise InputError(f"--metric is {' or '.join(metrics)} for this task, not {metric}.")
    reading = [task.task_type.name, task.label_names, task.has_entity, task.normalize_tweets]
    shared = [digests.of_data(RunData(data)), reading, config.recipe]
    name = f"curve-{digests.of_value(shared)[:10]}"
    folder = disk.local_path(config.output_dir or Path("studies", f"{task.name}-{name}"))
    runner = Runner(folder, name, Point, progress)

    sizes, models = _sizes(options, data), lineup.find_models(options.models, config)
    seeds = range(config.seed, config.seed + options.seeds)
    wanted = [Budget(m, size, seed, data) for size in sizes for seed in seeds for m in models]
    for budget in wanted[: len(seeds) * len(models)]:
        require_variety(task, budget.data().labelled.splits["train"])
    findings = _check(data, wanted[-len(models) :])
    progress.list_findings(f for f in findings if f.severity != "note" or f.check == "held_out")
    # A model's earlier rows join the same line, so they must have had the same settings.
    named = {model.name: model for model in models}
    earlier = [
        Budget(named[row.arm], row.size, row.seed, data)
        for row in runner.ledger.read()
        if row.arm in named
    ]
    every = {budget.key: budget for budget in (*earlier, *wanted)}
    keys = set(runner.pending({key: budget.fingerprint() for key, budget in every.items()}))
    pending = [budget for budget in wanted if budget.key in keys]
    if not dry_run:
        progress.say(f"{len(pending)} of {len(wanted)} runs are left to do, in {folder}.")
        _embed(runner, pending, progress)
        runner.run({b.key: functools.partial(_train, runner, b, progress) for b in pending})

    summary = {
        "study_dir": str(folder),
        "recipe": config.recipe,
        "scored_on": options.score_on,
        "rows": {name: len(split) for name, split in data.splits.items()},
        **advise(runner.ledger.read(), task, metric, options.target),
    }
    if dry_run:
        names = ("model", "size", "seed")
        return summary | {"pending": [dict(zip(names, b.key, strict=True)) for b in pending]}
    runner.write_report(render_curve(summary, task, findings))
    return summary


def _load(config: RunConfig, options: CurveOptions) -> TaskData:
    """`test` is what is scored. With --score_on=dev, the test rows are dropped here."""
    shared = StudyOptions(seeds=options.seeds, test_file=options.test_file)
    data, _ = load_splits(config, shared, hold_out=True)
    splits = {"train": data.splits["train"], "test": data.splits[options.score_on]}
    if config.recipe == "paper" and config.select_by != "last":
        if options.score_on == "dev":
            raise InputError("With --recipe=paper, dev chooses checkpoints and cannot be scored.")
        splits["dev"] = data.splits["dev"]
    return dataclasses.replace(data, splits=splits)


def _check(data: TaskData, largest: Sequence[Budget]) -> list[Finding]:
    auxiliary = (text for budget in largest for text in budget.data().auxiliary_texts)
    config, train = largest[0].config, data.splits["train"]
    limit = config.max_length or MAX_LENGTH
    words = np.sum([[len(text.split()) for text in column] for column in train.texts], 0)
    findings = list(check_data(data, list(auxiliary)))
    if len(rows := train.row_numbers[words > limit]):
        statement = (
            f"{counted(len(rows), 'row has', 'rows have')} more words than the --max_length of "
            f"{limit}, at which the neural models cut a text"
        )
        findings.append(about_rows("truncated", statement, train.source, rows))
    return findings


def _sizes(options: CurveOptions, data: TaskData) -> list[int]:
    """Each class gets a row before any gets two, so fewer than two a class is no fair sample."""
    task, rows = data.task, len(data.splits["train"])
    least = min(2 * task.num_outputs if task.task_type.one_class_a_row else 2, rows)
    usual = [size for size in PUBLISHED_SIZES if least <= size < rows]
    if len(usual) < 2:
        usual = [size for size in (rows // 4, rows // 2) if size >= least]
    sizes = sorted(
        {rows if size == "all" else int(size) for size in options.sizes or [*usual, rows]}
    )
    if sizes[0] < least:
        raise InputError(f"--sizes has {sizes[0]}, but the task's classes need {least} or more.")
    if sizes[-1] > rows:
        raise InputError(
            f"--sizes has {sizes[-1]}, but only {rows} rows are for training. Use all."
        )
    return sizes


def _embed(runner: Runner[Point], budgets: Sequence[Budget], progress: Progress) -> None:
    for source in dict.fromkeys(source for budget in budgets for source in budget.model.sources):
        users = [budget for budget in budgets if source in budget.model.sources]
        progress.say(f"Embedding the rows for {users[0].model.name}.")
        with runner.lock(source.fingerprint):
            if note := fill_cache(source, users, runner.folder / _CACHES):
                progress.say(f"  {note}")


def _train(runner: Runner[Point], budget: Budget, progress: Progress, work: Path) -> Point:
    model, size, seed, run = budget.model.name, budget.size, budget.seed, budget.fingerprint()
    plain = re.sub(r"[^\w.+-]", "_", model)[:60]
    file = runner.folder / "predictions" / f"{plain}-{size}-{seed}-{run[-6:]}.csv"
    if model != lineup.MAJORITY:
        progress.say(f"Training {model} on {size:,} labels, seed {seed}.")
    seconds = budget.predict(work / run, runner.folder / _CACHES, file)
    if not seconds:
        progress.say("  It diverged.")
        return Point(model, seed, runner.name, run, {}, {}, size)

    task, test = budget.whole.task, budget.whole.splits["test"]
    predictions, metrics = read_predictions(file, task), task.task_type.curve_metrics
    scores, units = score(predictions, test.labels), row_blocks(test)
    figures = {name: round(scores[name], 6) for name in metrics}
    if model != lineup.MAJORITY:
        progress.say("  " + ", ".join(f"{name} {value:.3f}" for name, value in figures.items()))
    figures |= {name: round(value, 3) for name, value in seconds.items()}
    blocks = {
        m: pseudo_values(predictions, test.labels, units, m).round(4).tolist() for m in metrics
    }
    return Point(model, seed, runner.name, run, figures, blocks, size)
