"""The pipeline's steps and what flows between them. Both runners follow this list."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import components
from after_tf.data.own_files.label_cells import label_key
from components.artifacts import Examples, Statistics
from components.component import Component
from components.deployment import Deployment
from components.lineage import Lineage
from components.sources import Backbone, Sources
from pipelines.config import PipelineConfig
from pipelines.store import Store


@dataclasses.dataclass(frozen=True)
class StepContext:
    """What a step can see as it starts. `artifacts` are the earlier steps' folders in `store`."""

    config: PipelineConfig
    store: Store
    run_id: str
    artifacts: Mapping[str, str]
    scratch: Path

    @property
    def deployment(self) -> Deployment:
        return Deployment(self.config.serving_dir, self.config.root)

    @property
    def examples(self) -> Examples:
        return Examples(self.store.root / self.artifacts["example_gen"])


@dataclasses.dataclass(frozen=True)
class Step:
    """A component in its place.

    Attributes:
        inputs: For arguments of the component's `run`, the step whose artifact is passed.
        look_up: Finds its other arguments, in the world outside the pipeline.
        after: Steps that must have passed, though nothing of theirs is used.
        cached: Whether an artifact made from the same inputs, parameters and code will do.
        trains: Whether it has use for accelerators.
    """

    name: str
    component: Component
    inputs: Mapping[str, str] = dataclasses.field(default_factory=dict)
    look_up: Callable[[StepContext], Mapping[str, Any]] = lambda _: {}
    after: tuple[str, ...] = ()
    cached: bool = True
    trains: bool = False


def define(config: PipelineConfig) -> dict[str, Step]:
    """The steps by name, in an order that they can run in."""
    examples, model = {"examples": "example_gen"}, {"model": "trainer"}
    training: dict[str, Any] = {
        "look_up": _backbone,
        "after": ("example_validator",),
        "trains": True,
    }
    tuned = {"hyperparameters": "tuner"} if config.tuner else {}
    steps = [
        Step("example_gen", components.ExampleGen(config.train), look_up=_sources),
        Step("statistics_gen", components.StatisticsGen(), examples),
        Step(
            "example_validator",
            components.ExampleValidator(config.validator, config.gate),
            examples | {"statistics": "statistics_gen"},
            _earlier_data,
        ),
    ]
    if config.tuner:
        tuner = components.Tuner(config.train, config.tuner)
        steps.append(Step("tuner", tuner, examples, **training))
    steps += [
        Step("trainer", components.Trainer(config.train), examples | tuned, **training),
        Step("evaluator", components.Evaluator(config.gate), examples | model, _deployment),
        Step("infra_validator", components.InfraValidator(), model, after=("evaluator",)),
    ]
    pushed = model | {"blessing": "evaluator", "infra_blessing": "infra_validator"}
    if config.onnx:
        exporter = components.OnnxExporter(config.onnx)
        steps.append(Step("onnx_exporter", exporter, model, after=("infra_validator",)))
        pushed["onnx"] = "onnx_exporter"
    pusher = components.Pusher(config.serving_dir)
    steps.append(Step("pusher", pusher, pushed, _provenance, cached=False))
    return {step.name: step for step in steps}


def _sources(context: StepContext) -> dict[str, Any]:
    sources = Sources.collect(context.config.train, context.scratch)
    return {"sources": sources, "spellings": _served_spellings(context)}


def _served_spellings(context: StepContext) -> list[str]:
    """Clients know the labels by these. One may change if the gate lists its new spelling."""
    served = context.deployment.served
    names = served.shipped["task"]["label_names"] if served and served.shipped else []
    changing = {label_key(n) for n in context.config.gate.accept_labels if n not in names}
    return [name for name in names if label_key(name) not in changing]


def _earlier_data(context: StepContext) -> dict[str, Any]:
    """The baseline is the data of the pipeline's newest version, so a rollback takes it back."""
    store, deployment = context.store, context.deployment
    lineage, served = deployment.lineage, deployment.served_number
    if context.examples.digest in (lineage.examples, lineage.last_examples):
        return {}  # Data that was blessed stays so, though it may have been rolled back since.
    arguments: dict[str, Any] = {"deployment": deployment} if deployment.served else {}
    if not (blessed := lineage.artifacts.get("statistics_gen")):
        return arguments
    if context.config.validator is None:
        store.accept(context.artifacts["statistics_gen"], served)
    names = (blessed, store.accepted(served))
    kept = [Statistics(store.root / name) for name in names if name and store.is_whole(name)]
    if not kept:
        return arguments | {"lost_baseline": str(store.root / blessed)}
    return arguments | dict(zip(("baseline", "accepted"), kept, strict=False))


def _backbone(context: StepContext) -> dict[str, Any]:
    served = context.deployment.served
    earlier = served.record["backbone"] if served and served.record else None
    return {"backbone": Backbone.find(context.config.train, context.examples, earlier)}


def _deployment(context: StepContext) -> dict[str, Any]:
    deployment = context.deployment
    deployment.require_whole()
    return {"deployment": deployment}


def _provenance(context: StepContext) -> dict[str, Any]:
    files = context.examples.files
    return {"provenance": Lineage(run=context.run_id, files=files, artifacts=context.artifacts)}
