"""Runs the pipeline once, here. Prints what each step did, and the version served, as JSON."""

import dataclasses
import sys
from typing import Any

from after_tf.config.option import option
from after_tf.storage import locations
from pipelines.command import PipelineFlags, pipeline_command
from pipelines.config import PipelineConfig
from pipelines.definition import define
from pipelines.execution import execute_all
from pipelines.outcome import reported, summarise
from pipelines.store import Store, new_run_id


@locations.downloads()
def run_pipeline(config: PipelineConfig, run_id: str | None = None) -> dict[str, Any]:
    steps, run_id = define(config), run_id or new_run_id()
    with Store(config.root).locked():
        execute_all(steps.values(), config, run_id, {})
    return summarise(config, run_id)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Flags(PipelineFlags):
    """Running."""

    accept_drift: bool = option(
        False, "Accepts the data, however it has changed. The gate still applies."
    )


def main(config: PipelineConfig, flags: Flags) -> None:
    if flags.accept_drift:
        config = dataclasses.replace(config, validator=None)
    with reported(config) as run_id:
        run_pipeline(config, run_id)


COMMAND = pipeline_command("run", __doc__, Flags, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
