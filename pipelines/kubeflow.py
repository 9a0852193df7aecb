"""Compiles the pipeline's definition with the `kfp` SDK."""

import importlib
import os
import runpy
import tempfile
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

from after_tf.errors import InputError
from after_tf.runtime import ACCELERATOR_VARIABLE
from after_tf.storage import locations
from components import artifacts
from pipelines.cluster import Cluster
from pipelines.config import PipelineConfig
from pipelines.definition import Step, define

# Vertex AI knows KFP's own types only. Any other artifact is a plain `Artifact`.
_TYPES = {artifacts.Examples: "Dataset", artifacts.Model: "Model"}

# KFP takes a component's inputs from a function's signature, and ships that function's source.
_COMPONENT = """
from kfp.dsl import Artifact, Dataset, Input, Model, Output

def {name}(config: str, accept_drift: bool, {parameters}):
    from pipelines.task import run_task

    run_task("{name}", config, accept_drift, dict({inputs}), output)
"""


def require(module: str, extra: str) -> ModuleType:
    """Imports a module that an extra brings."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This command needs {module}. In a clone of after_tf, run: pip install '.[{extra}]'"
        ) from error


def cluster_of(config: PipelineConfig) -> Cluster:
    if config.kubeflow is None:
        raise InputError("The config has no kubeflow section. Add one, with at least an image.")
    return config.kubeflow


def compile_pipeline(config: PipelineConfig) -> str:
    """The pipeline as KFP's YAML. It holds the configuration, so a change means compiling again."""
    kfp, cluster = require("kfp", "kubeflow"), cluster_of(config)
    _check_shared(config, cluster)
    steps = define(config)
    with tempfile.TemporaryDirectory() as scratch:

        def pipeline(accept_drift: bool = False) -> None:
            tasks: dict[str, Any] = {}
            for name, step in steps.items():
                component = kfp.dsl.component(
                    _function(step, steps, Path(scratch)),
                    base_image=cluster.image,
                    install_kfp_package=False,
                )
                given = {key: tasks[source].output for key, source in step.inputs.items()}
                task = component(config=config.to_json(), accept_drift=accept_drift, **given)
                task.after(*(tasks[earlier] for earlier in step.after))
                # KFP cannot see the data files or the serving folder change. The store can.
                task.set_caching_options(False)
                _equip(task, step, cluster)
                tasks[name] = task

        target = Path(scratch, "pipeline.yaml")
        root = vertex_root(config) if cluster.on_vertex else None
        graph = kfp.dsl.pipeline(pipeline, name=cluster.name, pipeline_root=root)
        kfp.compiler.Compiler().compile(graph, str(target))
        return target.read_text(encoding="utf-8")


def vertex_root(config: PipelineConfig) -> str:
    """Where Vertex AI keeps its own files."""
    return f"{config.root.rstrip('/')}/vertex"


def _function(step: Step, steps: dict[str, Step], scratch: Path) -> Any:
    def kind(name: str) -> str:
        return _TYPES.get(steps[name].component.OUTPUT, "Artifact")

    parameters = [f"{key}: Input[{kind(source)}]" for key, source in step.inputs.items()]
    source = _COMPONENT.format(
        name=step.name,
        parameters=", ".join([*parameters, f"output: Output[{kind(step.name)}]"]),
        inputs=", ".join(f"{key}={key}" for key in step.inputs),
    )
    (path := scratch / f"{step.name}.py").write_text(source, encoding="utf-8")
    return runpy.run_path(str(path))[step.name]


def _equip(task: Any, step: Step, cluster: Cluster) -> None:
    for claim, path in (cluster.volumes or {}).items():
        require("kfp.kubernetes", "kubeflow").mount_pvc(task, claim, path)
    if not step.trains:
        return
    if cluster.accelerator:
        task.set_accelerator_type(cluster.accelerator)
        task.set_accelerator_limit(cluster.accelerator_count)
        task.set_env_variable(ACCELERATOR_VARIABLE, cluster.accelerator)
    # Vertex AI picks a machine by the limits, and Kubernetes requests as much as they allow.
    if cluster.cpu:
        task.set_cpu_limit(cluster.cpu)
    if cluster.memory:
        task.set_memory_limit(cluster.memory)


def _check_shared(config: PipelineConfig, cluster: Cluster) -> None:
    """A model pushed to a container's own disk would vanish, from a run that had succeeded."""
    mounts = (cluster.volumes or {}).values()
    for key in ("root", "serving_dir"):
        path = getattr(config, key)
        mounted = any(map(PurePosixPath(os.path.normpath(path)).is_relative_to, mounts))
        if not (locations.is_remote(path) or mounted):
            other = "" if cluster.on_vertex else ", or one under a mount of kubeflow.volumes"
            raise InputError(
                f"{key} is {path}, which would be lost with each step's container. Give a gs:// "
                f"path{other}."
            )
