"""One step as a task of Kubeflow Pipelines or Vertex AI: what runs inside its container."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from after_tf.cli.command import as_command
from after_tf.errors import InputError
from pipelines.config import PipelineConfig
from pipelines.definition import define
from pipelines.execution import execute
from pipelines.outcome import advising
from pipelines.store import Store, new_run_id


def run_task(
    name: str, config: str, accept_drift: bool, inputs: Mapping[str, Any], output: Any
) -> None:
    """`inputs` and `output` are KFP's artifacts. A failure exits as the commands do."""
    with as_command():
        settings = PipelineConfig.from_json(config)
        if accept_drift:
            settings = dataclasses.replace(settings, validator=None)
        _run(name, settings, inputs, output)


def _run(name: str, config: PipelineConfig, inputs: Mapping[str, Any], output: Any) -> None:
    steps = define(config)
    if name not in steps or set(steps[name].inputs) != set(inputs):
        raise InputError("The image has another version of after_tf. Compile again with that one.")
    step = steps[name]
    # The first step names the run, and its artifact carries the name on. KFP's placeholder for the
    # run's id is left unreplaced by servers before 2.4, which would make every run the same one.
    run_id = next((given.metadata["run"] for given in inputs.values()), None) or new_run_id()
    artifacts = {
        argument: steps[source].component.OUTPUT(inputs[argument].metadata["folder"])
        for argument, source in step.inputs.items()
    }
    with Store(config.root).locked(), advising(config, run_id):
        made = execute(step, config, run_id, artifacts)
    folder = str(made.uri)
    output.metadata.update(
        run=run_id, folder=folder, kind=type(made).__name__, description=made.description
    )
    if config.kubeflow and config.kubeflow.on_vertex:
        output.uri = folder
    else:
        # KFP's launcher fails a task whose output is in a bucket but outside the run's own prefix,
        # and one whose input has a plain path for a URI. So the URI stays as the launcher gave it.
        Path(output.path).write_text(f"{folder}\n", encoding="utf-8")
