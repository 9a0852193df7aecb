"""Chooses lambda, the corpus and the learning rate on dev, then scores the winner on test."""

import dataclasses
import shlex
from typing import Any

from after_tf.config.option import as_list
from after_tf.config.run_config import RunConfig
from after_tf.data.run_data import require_auxiliary
from after_tf.errors import InputError
from after_tf.reports.study_report import render_tuning
from after_tf.studies.compare import arms
from after_tf.studies.compare.verdicts import describe_arm, judge_arm
from after_tf.studies.engine.options import StudyOptions
from after_tf.studies.engine.study import Study
from after_tf.studies.search import Choice, SearchSpace, search
from after_tf.training.plan import settle

# The final runs have seeds of their own: a seed that was lucky on dev is often lucky on test.
_FINAL_SEEDS = 1000


def tune(
    config: RunConfig, options: StudyOptions, space: SearchSpace, *, dry_run: bool = False
) -> dict[str, Any]:
    """No trial is given the test rows. The control competes too, at each learning rate tried."""
    if space.domain_weights and not config.auxiliary_sources:
        raise InputError("--domain_weights does nothing without --auxiliary text. Name some.")
    study = Study("tune", config, options, hold_out=True)
    if config.learning_rate and not space.learning_rates:
        space = dataclasses.replace(space, learning_rates=[config.learning_rate])
    values = space.values(config, settle(config, study.data, study.checkpoint).learning_rate)
    if len(config.auxiliary_sources) > 1 and not config.separate_domains:
        values["auxiliary"] = list(config.auxiliary_sources)
    require_auxiliary(config)
    if dry_run:
        return {**study.outline(), "values": values}

    tuning = _Tuning(study)
    study.progress.say(f"Each trial runs on {options.seeds} seeds, in {study.folder}.")
    tried = search(values, tuning.score, max_trials=space.max_trials, seed=config.seed)
    if config.auxiliary_sources:
        for rate in dict.fromkeys(trial.choice["learning_rate"] for trial in tried):
            tuning.score({"learning_rate": rate, "domain_weight": 0.0})
    summary = tuning.conclude()
    study.runner.write_report(render_tuning(summary, study.data.task, study.findings))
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


class _Tuning:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._configs: dict[str, RunConfig] = {}
        self._trials: dict[str, dict[str, Any]] = {}

    def score(self, choice: Choice) -> float | None:
        study, given = self._study, dict(choice)
        if "auxiliary" in given:
            given["auxiliary"] = [given["auxiliary"]]
        config = dataclasses.replace(study.config, **given)
        settings = settle(config, study.data, study.checkpoint)
        names = arms.corpus_names(study.config.auxiliary_sources)
        corpus = "+".join(name for name in names if names[name] in config.auxiliary_sources)
        name = f"after:{corpus}@{settings.domain_weight:g}"
        if not settings.domain_weight:
            config, corpus, name = arms.control(config, study.checkpoint), "", arms.CONTROL
        name += f" at rate {settings.learning_rate:g}"

        entry = describe_arm(study.run(study.jobs(name, config, ["dev"])), study.data, ())
        dev = None if entry["diverged"] else entry["scores"]["dev"][study.data.task.metrics[0]]
        self._configs[name] = config
        self._trials[name] = {
            "auxiliary": corpus,
            "domain_weight": settings.domain_weight,
            "learning_rate": settings.learning_rate,
            "dev": dev,
        }
        return dev and dev["mean"]

    def conclude(self) -> dict[str, Any]:
        """Trains the winner and the best control again. A tie goes to the control."""
        study, trials = self._study, self._trials
        ranked = sorted(
            (name for name, trial in trials.items() if trial["dev"]),
            key=lambda name: (-trials[name]["dev"]["mean"], abs(trials[name]["domain_weight"])),
        )
        controls = [name for name in ranked if not trials[name]["domain_weight"]]
        winner, scored = ranked[0], [name for name in study.data.splits if name != "train"]
        runs = {
            name: study.run(study.jobs(f"final {name}", self._configs[name], scored, _FINAL_SEEDS))
            for name in dict.fromkeys([winner, *controls[:1]])
        }
        finals = {
            name: describe_arm(each, study.data, study.shifted) for name, each in runs.items()
        }
        if len(runs) > 1:
            finals[winner] |= judge_arm(
                winner, runs[winner], runs[controls[0]], study.data, study.shifted, 1
            )
        return {
            **study.outline(),
            "judged_on": "test",
            "trials": {name: trials[name] for name in dict.fromkeys([*ranked, *trials])},
            "winner": winner,
            "arms": finals,
            "command": train_command(self._configs[winner]),
        }
