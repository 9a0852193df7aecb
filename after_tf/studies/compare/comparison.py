"""Trains arms over the same seeds, and says which of them beat the control."""

from collections.abc import Sequence
from typing import Any

from after_tf.config.option import PathLike
from after_tf.config.run_config import RunConfig
from after_tf.reports.study_report import render_comparison
from after_tf.studies.compare.arms import make_arms
from after_tf.studies.compare.requests import CONTROL, Request
from after_tf.studies.compare.verdicts import describe_arm, judge_arm, judged_split
from after_tf.studies.engine.ledger import Result
from after_tf.studies.engine.options import StudyOptions
from after_tf.studies.engine.study import Study


def compare(
    config: RunConfig,
    options: StudyOptions,
    requests: Sequence[str] = (),
    deployment_file: PathLike | None = None,
    *,
    dry_run: bool = False,
) -> dict[str, Any]:
    """The summary covers every row in the folder, so an arm that lost cannot be forgotten.

    `deployment_file` is the text of the arm `deployment`. A dry run trains and writes nothing, and
    lists what is `pending`.
    """
    overrides = (Request.parse(text).overrides for text in requests)
    backbones = [each["backbone"] for each in overrides if "backbone" in each]
    # The published protocol reports on the dev rows that choose the checkpoint.
    study = Study(
        "compare", config, options, hold_out=config.recipe != "paper", backbones=backbones
    )
    arms = make_arms(study, requests, deployment_file)
    jobs = [job for name, arm in arms.items() for job in study.jobs(name, arm, dev_only=False)]
    runner = study.runner
    jobs.sort(key=lambda job: job.config.seed)
    if dry_run:
        pending = [{"arm": job.arm, "seed": job.config.seed} for job in runner.pending(jobs)]
        return summarize(study, list(arms)) | {"pending": pending}
    runner.progress.say(f"{len(arms)} arms on {options.seeds} seeds, in {runner.folder}.")
    study.run(jobs)
    summary = summarize(study, list(arms))
    runner.write_report(render_comparison(summary, study.data.task, runner.findings))
    return summary


def summarize(study: Study, first: Sequence[str]) -> dict[str, Any]:
    runs: dict[str, list[Result]] = {name: [] for name in first}
    for result in study.runner.ledger.read():
        runs.setdefault(result.arm, []).append(result)
    runs = {name: results for name, results in runs.items() if results}
    data, controls = study.data, runs.get(CONTROL, [])
    entries = {name: describe_arm(each, data, study.shifted) for name, each in runs.items()}
    rivals = [name for name in runs if name != CONTROL]
    for name in rivals:
        entries[name] |= judge_arm(name, runs[name], controls, data, study.shifted, len(rivals))
    return {**study.outline(), "judged_on": judged_split(data), "arms": entries}
