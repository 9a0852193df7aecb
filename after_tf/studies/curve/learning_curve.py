"""Trains models on more and more of the labels, and scores them all on the same rows."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.config.run_config import RunConfig
from after_tf.data.checks import check_data, require_variety
from after_tf.data.findings import Finding, about_rows, counted
from after_tf.data.run_data import RunData
from after_tf.data.task import TaskData
from after_tf.errors import InputError
from after_tf.reports.study_report import render_curve
from after_tf.storage import digests
from after_tf.studies.curve.advice import advise
from after_tf.studies.curve.baseline_trial import Baseline
from after_tf.studies.curve.jobs import length_read, make_job
from after_tf.studies.curve.models import MAJORITY, ModelSpec, check_flags, find_models
from after_tf.studies.curve.options import PUBLISHED_SIZES, CurveOptions, stacked
from after_tf.studies.engine.options import StudyOptions
from after_tf.studies.engine.runner import Job, Runner, as_begun
from after_tf.studies.engine.splits import load_splits
from after_tf.studies.engine.trial import run_trial, stored_records
from after_tf.training.progress import Progress
from after_tf.training.seen import leave_out_seen
from after_tf.training.teacher import find_teacher


def curve(config: RunConfig, options: CurveOptions, *, dry_run: bool = False) -> dict[str, Any]:
    """The summary covers every row in the folder. A dry run only lists what is `pending`."""
    given, config = config, as_begun(config)
    if config is not given and options.models == CurveOptions.models:  # A study of format 1.
        options = dataclasses.replace(options, models=("tfidf", "finetune:minilm"))
    data = _load(config, options)
    check_flags(options.models, given, data.task)
    task, metrics = data.task, data.task.task_type.curve_metrics
    metric = options.metric or next(name for name in task.metrics + metrics if name in metrics)
    if metric not in metrics:
        raise InputError(f"--metric is {' or '.join(metrics)} for this task, not {metric}.")
    reading = [task.task_type.name, task.label_names, task.has_entity, task.normalize_tweets]
    shared = digests.of_value([digests.of_data(RunData(data)), reading, config.recipe])
    runner = Runner(config.output_dir, task.name, f"curve-{shared[:10]}")

    sizes, models = _sizes(options, data), find_models(options.models, config)
    seeds = range(config.seed, config.seed + options.seeds)
    jobs = [make_job(m, n, seed, data) for n in sizes for seed in seeds for m in models.values()]
    for job in jobs[: len(seeds) * len(models)]:
        require_variety(task, job.data.labelled.splits["train"])
    runner.note(_check(data, models, jobs[-len(models) :]))
    # A model's earlier rows join the same line, so they must have had the same settings.
    asked = {job.key for job in jobs}
    earlier = (row for row in runner.ledger.read() if row.arm in models and row.key not in asked)
    runner.pending([make_job(models[row.arm], row.size or 0, row.seed, data) for row in earlier])
    pending = runner.pending(jobs)
    if not dry_run:
        runner.progress.say(
            f"{len(pending)} of {len(jobs)} runs are left to do, in {runner.folder}."
        )
        _run(runner, models, pending)

    summary = {
        "study_dir": str(runner.folder),
        "recipe": config.recipe,
        "scored_on": options.score_on,
        "rows": {name: len(split) for name, split in data.splits.items()},
        **advise(runner.ledger.read(), task, metric, options.target),
    }
    if dry_run:
        names = ("model", "size", "seed")
        return summary | {"pending": [dict(zip(names, job.key, strict=True)) for job in pending]}
    runner.write_report(render_curve(summary, task, runner.findings))
    return summary


def _load(config: RunConfig, options: CurveOptions) -> TaskData:
    """`test` is what is scored. With --score_on=dev, the test rows are dropped here."""
    data, _ = load_splits(config, StudyOptions(test_file=options.test_file), hold_out=True)
    names = (part.partition(":")[2] for model in options.models for part in stacked(model))
    data = leave_out_seen(data, filter(None, names), find_teacher(config.teacher, data))
    splits = {"train": data.splits["train"], "test": data.splits[options.score_on]}
    if config.recipe == "paper" and config.select_by != "last":
        if options.score_on == "dev":
            raise InputError("With --recipe=paper, dev chooses checkpoints and cannot be scored.")
        splits["dev"] = data.splits["dev"]
    return dataclasses.replace(data, splits=splits)


def _check(
    data: TaskData, models: Mapping[str, ModelSpec], largest: Sequence[Job]
) -> list[Finding]:
    auxiliary = (text for job in largest for text in job.data.auxiliary_texts)
    train, limit = data.splits["train"], min(length_read(models[job.arm], job) for job in largest)
    words = np.sum([[len(text.split()) for text in column] for column in train.texts], 0)
    findings = list(check_data(data, list(auxiliary)))
    of_texts = (each for job in largest for each in job.data.labelled.findings)
    findings += [each for each in dict.fromkeys(of_texts) if each not in findings]
    if len(rows := train.row_numbers[words > limit]):
        statement = (
            f"{counted(len(rows), 'row has', 'rows have')} more words than the --max_length of "
            f"{limit}, at which a model cuts a text"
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


def _run(runner: Runner, models: Mapping[str, ModelSpec], jobs: Sequence[Job]) -> None:
    baselines = {
        name: Baseline(model, own, runner)
        for name, model in models.items()
        if not model.backbone and (own := [job for job in jobs if job.arm == name])
    }

    def train(job: Job, work: Path) -> tuple[dict[str, Any], dict[str, list[float]]]:
        plain, seed = re.sub(r"[^\w.+-]", "_", job.arm)[:60], job.config.seed
        file = runner.folder / f"predictions/{plain}-{job.size}-{seed}-{job.fingerprint[-6:]}.csv"
        say = Progress(quiet=job.arm == MAJORITY).say
        say(f"Training {job.arm} on {job.size:,} labels, seed {seed}.")
        if job.arm in baselines:
            outcome = baselines[job.arm].run_trial(job, work, file)
        else:
            outcome = run_trial(job.config, stored_records(job.data, work), work, ["test"], file)
        if not outcome.scores:
            say("  It diverged.")
            return {}, {}
        scores, metrics = outcome.scores["test"], job.data.labelled.task.task_type.curve_metrics
        figures = {name: scores.values[name] for name in metrics}
        say("  " + ", ".join(f"{name} {value:.3f}" for name, value in figures.items()))
        figures["train_seconds"] = round(outcome.figures["train_seconds"], 3)
        figures["predict_seconds"] = round(scores.seconds, 3)
        return figures, {name: scores.blocks[name] for name in metrics}

    runner.run(jobs, train)
