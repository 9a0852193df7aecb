"""Runs the pipeline once, here. Prints what each step did, and the version served, as JSON."""

import dataclasses
import json
import sys
from typing import Any

from absl import flags

from components.artifacts import Artifact, PushedModel
from components.deployment import Deployment
from pipelines.command import pipeline_command
from pipelines.config import PipelineConfig
from pipelines.definition import define
from pipelines.execution import execute
from pipelines.store import Store, new_run_id


def run_pipeline(config: PipelineConfig) -> dict[str, Any]:
    steps, store, run_id = define(config), Store(config.root), new_run_id()
    made: dict[str, Artifact] = {}
    with store.locked():
        for step in steps:
            inputs = {argument: made[source] for argument, source in step.inputs.items()}
            made[step.name] = execute(step, config, run_id, inputs)
    return {
        "run": run_id,
        "steps": {execution.step: execution.status for execution in store.executions(run_id)},
        "pushed": PushedModel(made["pusher"].uri).version,
        "served": Deployment(config.serving_dir).served_number,
        "report": f"{made['trainer'].uri}/run/report.html",
    }


def define_flags(values: flags.FlagValues) -> None:
    described = "Accepts the data, however it has changed. The gate still applies."
    flags.DEFINE_bool("accept_drift", False, described, flag_values=values)


def main(config: PipelineConfig, values: flags.FlagValues) -> None:
    if values.accept_drift:
        config = dataclasses.replace(config, validator=None)
    print(json.dumps(run_pipeline(config), indent=2, ensure_ascii=False))


COMMAND = pipeline_command(__doc__, main, define_flags)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
