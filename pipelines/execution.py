"""Runs one step, or finds that it has been run. Both runners come through here."""

import contextlib
import dataclasses
import functools
import importlib.metadata
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import after_tf
import components
from after_tf.errors import RefusedError
from after_tf.runtime import file_errors
from after_tf.serving.release import timestamp
from after_tf.storage import digests, locations
from components.artifacts import Artifact, Verdict
from pipelines.config import PipelineConfig
from pipelines.definition import Scene, Step
from pipelines.store import KEY_LENGTH, Execution, Store

_LIBRARIES = ("tensorflow", "tensorflow-text", "keras", "keras-nlp", "numpy", "chardet")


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
            arguments = {**inputs, **step.look_up(Scene(config, run_id, inputs, scratch, made))}
            recipe = _recipe(step, arguments, run_id)
            name = f"artifacts/{step.name}/{digests.of_value(recipe)[:KEY_LENGTH]}"
            artifact = step.component.OUTPUT(store.root / name)
            cached = store.is_whole(name) and not _worth_retrying(artifact)
            if not cached:
                log(artifact=name)
                artifact = _make(step, arguments, store, name)
                origins = {argument: made.get(source) for argument, source in step.inputs.items()}
                made_by = {"run": run_id, "created": timestamp(), "input_artifacts": origins}
                store.commit(name, {"type": type(artifact).__name__, **recipe, **made_by})
            execution = dataclasses.replace(execution, artifact=name)
            if isinstance(artifact, Verdict):
                artifact.require()
            log(status="cached" if cached else "done", message=artifact.describe())
    except Exception as error:
        with contextlib.suppress(OSError):  # The disk may be what failed.
            log(
                status="refused" if isinstance(error, RefusedError) else "failed",
                message=str(error),
            )
        raise
    print(f"{step.name:18} {execution.status:7} {execution.message}", file=sys.stderr)
    return artifact


def _make(step: Step, arguments: Mapping[str, Any], store: Store, name: str) -> Artifact:
    if store.record(name) or not step.component.RESUMES or locations.is_remote(store.root):
        store.discard(name)
    with locations.writing(store.root / name) as folder:
        step.component.run(**arguments, output=folder)
    return step.component.OUTPUT(store.root / name)


def _worth_retrying(artifact: Artifact) -> bool:
    """An export can fail to load for want of memory or disk, which says nothing of tomorrow."""
    return isinstance(artifact, components.InfraValidator.OUTPUT) and bool(artifact.objections)


def _recipe(step: Step, arguments: Mapping[str, Any], run_id: str) -> dict[str, Any]:
    """All that decides the artifact. Its digest is the cache key."""
    recipe = {
        "step": step.name,
        "parameters": step.component.parameters(),
        "inputs": {name: v.digest for name, v in arguments.items() if hasattr(v, "digest")},
        "code": _code(),
    }
    return recipe if step.cached else recipe | {"run": run_id}


@functools.cache
def _code() -> dict[str, str]:
    folders = (Path(package.__path__[0]) for package in (after_tf, components))
    return {
        **{folder.name: digests.of_folder(folder, without=["__pycache__"]) for folder in folders},
        **{name: importlib.metadata.version(name) for name in _LIBRARIES},
    }
