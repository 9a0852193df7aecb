"""Runs one step, or finds that it has been run. Both runners come through here."""

import contextlib
import dataclasses
import functools
import importlib.metadata
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import after_tf
import components
from after_tf.cli.command import tell
from after_tf.errors import RefusedError
from after_tf.runtime import file_errors
from after_tf.serving.release import timestamp
from after_tf.serving.versions import ServingFolder
from after_tf.storage import digests, locations
from components.artifacts import Artifact, Verdict
from pipelines.config import PipelineConfig
from pipelines.definition import Step, StepContext
from pipelines.store import KEY_LENGTH, ArtifactRecord, Execution, Store

_LIBRARIES = ("tensorflow", "tensorflow-text", "keras", "keras-nlp", "numpy", "chardet")


def execute_all(
    steps: Iterable[Step], config: PipelineConfig, run_id: str, earlier: Mapping[str, Artifact]
) -> None:
    """`earlier` has the artifacts of any steps before these. The caller holds the store's lock."""
    made = dict(earlier)
    for step in steps:
        inputs = {argument: made[source] for argument, source in step.inputs.items()}
        made[step.name] = execute(step, config, run_id, inputs)


@locations.downloads()
def execute(
    step: Step, config: PipelineConfig, run_id: str, inputs: Mapping[str, Artifact]
) -> Artifact:
    """Returns the step's artifact, and records what happened in the run's history.

    Raises:
        RefusedError: The artifact is a verdict with objections.
    """
    store, began = Store(config.root), time.monotonic()
    made = {e.step: e.artifact or "" for e in store.executions(run_id) if e.step != step.name}
    execution = Execution(step.name, len(made), "running", timestamp())

    def log(**changes: Any) -> None:
        nonlocal execution
        seconds = round(time.monotonic() - began, 2)
        execution = dataclasses.replace(execution, seconds=seconds, **changes)
        store.log(run_id, execution)

    try:
        with file_errors(), store.scratch() as scratch:
            if not made:  # Before anything can refuse the run.
                ServingFolder(config.serving_dir).clear_killed_uploads()
            context = StepContext(config, store, run_id, made, scratch)
            arguments = {**inputs, **step.look_up(context)}
            record = _record(step, arguments, context)
            name = f"artifacts/{step.name}/{_cache_key(step, record)}"
            kind, can_reuse = step.component.OUTPUT, step.component.can_reuse
            cached = store.is_whole(name) and can_reuse(kind(store.root / name), **arguments)
            if not cached:
                log(artifact=name)
                _make(step, arguments, store, name)
                store.commit(name, dataclasses.replace(record, created=timestamp()))
            execution = dataclasses.replace(execution, artifact=name)
            artifact = kind(store.root / name)
            if isinstance(artifact, Verdict):
                artifact.require()
            log(status="cached" if cached else "done", message=artifact.description)
    except Exception as error:
        status = "refused" if isinstance(error, RefusedError) else "failed"
        with contextlib.suppress(OSError):  # The disk may be what failed.
            log(status=status, message=str(error))
        raise
    tell(f"{step.name:18} {execution.status:7} {execution.message}")
    return artifact


def _record(step: Step, arguments: Mapping[str, Any], context: StepContext) -> ArtifactRecord:
    return ArtifactRecord(
        type=step.component.OUTPUT.__name__,
        step=step.name,
        parameters=step.component.parameters(),
        inputs={key: value.digest for key, value in arguments.items() if hasattr(value, "digest")},
        code=_code(),
        run=context.run_id,
        input_artifacts={key: context.artifacts.get(source) for key, source in step.inputs.items()},
    )


def _cache_key(step: Step, record: ArtifactRecord) -> str:
    """A digest of all that decides the artifact."""
    deciding = ["step", "parameters", "inputs", "code"] + ([] if step.cached else ["run"])
    return digests.of_value({key: getattr(record, key) for key in deciding})[:KEY_LENGTH]


def _make(step: Step, arguments: Mapping[str, Any], store: Store, name: str) -> None:
    if store.record(name) or not step.component.RESUMES or locations.is_remote(store.root):
        store.discard(name)
    with locations.writing(store.root / name) as folder:
        step.component.run(**arguments, output=folder)


@functools.cache
def _code() -> dict[str, str]:
    folders = (Path(package.__path__[0]) for package in (after_tf, components))
    return {
        **{folder.name: digests.of_folder(folder, without=["__pycache__"]) for folder in folders},
        **{name: importlib.metadata.version(name) for name in _LIBRARIES},
    }
