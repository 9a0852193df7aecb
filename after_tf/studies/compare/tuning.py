"""Chooses lambda, the corpus and the learning rate on dev, then scores the winner on test."""

import dataclasses
import shlex
from typing import Any

from after_tf.config.option import as_list
from after_tf.config.run_config import RunConfig
from after_tf.data.run_data import require_auxiliary
from after_tf.errors import InputError
from after_tf.reports.study_report import render_tuning
from after_tf.studies.compare.requests import CONTROL
from after_tf.studies.compare.verdicts import describe_arm, judge_arm
from after_tf.studies.engine.control import control
from after_tf.studies.engine.options import StudyOptions
from after_tf.studies.engine.study import Study, corpus_names
from after_tf.studies.search import SearchSpace, search

# The final runs have seeds of their own: a seed that was lucky on dev is often lucky on test.
_FINAL_SEEDS = 1000


def tune(
    config: RunConfig, options: StudyOptions, space: SearchSpace, *, dry_run: bool = False
) -> dict[str, Any]:
    """No trial is given the test rows. The winner and the best control are trained again."""
    if space.domain_weights and not config.auxiliary_sources:
        raise InputError("--domain_weights does nothing without --auxiliary text. Name some.")
    for name in ("domain_weight", "learning_rate"):
        if getattr(config, name) is not None and getattr(space, f"{name}s"):
            raise InputError(f"--{name} does nothing beside --{name}s. Give one of them.")
    study = Study("tune", config, options, hold_out=True)
    config = study.config  # With the backbone that it chose.
    if config.learning_rate:
        space = dataclasses.replace(space, learning_rates=[config.learning_rate])
    values = space.values(config, study.settle(config).learning_rate)
    if len(config.auxiliary_sources) > 1 and not config.separate_domains:
        values["auxiliary"] = list(config.auxiliary_sources)
    require_auxiliary(config)
    if dry_run:
        return {**study.outline(), "values": values}

    runner, data, entries = study.runner, study.data, {}

    def score(tried: RunConfig) -> float | None:
        name = _name(study, tried)
        arm = describe_arm(study.run(study.jobs(name, tried, dev_only=True)), data, ())
        dev = None if arm["diverged"] else arm["scores"]["dev"][data.task.metrics[0]]
        entries[name] = {
            "auxiliary": _corpus(study, tried),
            "domain_weight": tried.domain_weight or 0.0,
            "learning_rate": tried.learning_rate,
            "dev": dev,
        }
        return dev and dev["mean"]

    runner.progress.say(f"Each trial runs on {options.seeds} seeds, in {runner.folder}.")
    start = config if config.auxiliary_sources else control(config, study.checkpoint)
    trials = search(start, study.checkpoint, values, score, space.max_trials)
    ranked = {_name(study, trial.config): trial.config for trial in trials}
    winner = next(iter(ranked))
    controls = [name for name in ranked if name.startswith(CONTROL) and entries[name]["dev"]]
    runs = {
        name: study.run(
            study.jobs(f"final {name}", ranked[name], dev_only=False, skip=_FINAL_SEEDS)
        )
        for name in dict.fromkeys([winner, *controls[:1]])
    }
    finals = {name: describe_arm(each, data, study.shifted) for name, each in runs.items()}
    if len(runs) > 1:
        finals[winner] |= judge_arm(winner, runs[winner], runs[controls[0]], data, study.shifted, 1)
    summary = {
        **study.outline(),
        "judged_on": "test",
        "trials": {name: entries[name] for name in ranked},
        "winner": winner,
        "arms": finals,
        "command": train_command(ranked[winner]),
    }
    runner.write_report(render_tuning(summary, data.task, runner.findings))
    return summary


def train_command(config: RunConfig) -> str:
    flags = []
    for name, value in dataclasses.replace(config, output_dir=None).given().items():
        if isinstance(value, bool):
            flags.append(f"--{name}" if value else f"--no{name}")
        else:
            flags.append(
                f"--{name}={','.join(as_list(value)) if isinstance(value, list) else value}"
            )
    return shlex.join(["after-tf", "train", *flags])


def _name(study: Study, config: RunConfig) -> str:
    corpus = _corpus(study, config)
    arm = f"after:{corpus}@{config.domain_weight:g}" if corpus else CONTROL
    return f"{arm} at rate {config.learning_rate:g}"


def _corpus(study: Study, config: RunConfig) -> str:
    names = corpus_names(study.config.auxiliary_sources)
    return "+".join(name for name in names if names[name] in config.auxiliary_sources)
