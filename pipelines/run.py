"""Runs the pipeline once, here. Prints what each step did, and the version served, as JSON."""

import dataclasses
import sys
from typing import Any

from after_tf.cli.command import print_json
from after_tf.config.option import option
from after_tf.storage import locations
from components.artifacts import Artifact, PushedModel
from components.deployment import Deployment
from pipelines.command import PipelineFlags, pipeline_command
from pipelines.config import PipelineConfig
from pipelines.definition import define
from pipelines.execution import execute
from pipelines.store import Store, new_run_id


@locations.downloads()
def run_pipeline(config: PipelineConfig) -> dict[str, Any]:
    steps, store, run_id = define(config), Store(config.root), new_run_id()
    made: dict[str, Artifact] = {}
    with store.locked():
        for step in steps.values():
            inputs = {argument: made[source] for argument, source in step.inputs.items()}
            made[step.name] = execute(step, config, run_id, inputs)
    return {
        "run": run_id,
        "steps": {execution.step: execution.status for execution in store.executions(run_id)},
        "pushed": PushedModel(made["pusher"].uri).version,
        "served": Deployment(config.serving_dir).served_number,
        "report": f"{made['trainer'].uri}/run/report.html",
    }


@dataclasses.dataclass(frozen=True, kw_only=True)
class Flags(PipelineFlags):
    """Running."""

    accept_drift: bool = option(
        False, "Accepts the data, however it has changed. The gate still applies."
    )


def main(config: PipelineConfig, flags: Flags) -> None:
    if flags.accept_drift:
        config = dataclasses.replace(config, validator=None)
    print_json(run_pipeline(config))


COMMAND = pipeline_command("run", __doc__, Flags, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
