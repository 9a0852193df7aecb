"""The pipeline's steps and what flows between them. Both runners follow this list."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import components
from components.artifacts import Artifact
from components.component import Component
from components.deployment import Deployment
from components.sources import Backbone, Sources
from pipelines.baselines import baselines
from pipelines.config import PipelineConfig


@dataclasses.dataclass(frozen=True)
class Scene:
    """What a step can see as it starts."""

    config: PipelineConfig
    run_id: str
    inputs: Mapping[str, Artifact]
    scratch: Path
    made: Mapping[str, str]

    @property
    def deployment(self) -> Deployment:
        return Deployment(self.config.serving_dir, self.config.root)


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
    look_up: Callable[[Scene], Mapping[str, Any]] = lambda _: {}
    after: tuple[str, ...] = ()
    cached: bool = True
    trains: bool = False


def define(config: PipelineConfig) -> list[Step]:
    """The steps, in an order that they can run in."""
    examples, model = {"examples": "example_gen"}, {"model": "trainer"}

    def training(name: str, component: Component, **inputs: str) -> Step:
        return Step(
            name, component, examples | inputs, _backbone, ("example_validator",), trains=True
        )

    trainer = components.Trainer(config.train)
    if config.tuner is None:
        fitting = [training("trainer", trainer)]
    else:
        fitting = [
            training("tuner", components.Tuner(config.train, config.tuner)),
            training("trainer", trainer, hyperparameters="tuner"),
        ]
    return [
        Step("example_gen", components.ExampleGen(config.train), look_up=_sources),
        Step("statistics_gen", components.StatisticsGen(), examples),
        Step(
            "example_validator",
            components.ExampleValidator(config.validator, config.gate),
            examples | {"statistics": "statistics_gen"},
            _baselines,
        ),
        *fitting,
        Step("evaluator", components.Evaluator(config.gate), examples | model, _deployment),
        Step("infra_validator", components.InfraValidator(), model, after=("evaluator",)),
        Step(
            "pusher",
            components.Pusher(config.serving_dir),
            model | {"blessing": "evaluator", "infra_blessing": "infra_validator"},
            _provenance,
            cached=False,
        ),
    ]


def _sources(scene: Scene) -> dict[str, Any]:
    return {"sources": Sources.collect(scene.config.train, scene.scratch)}


def _backbone(scene: Scene) -> dict[str, Any]:
    return {"backbone": Backbone.find(scene.config.train)}


def _deployment(scene: Scene) -> dict[str, Any]:
    deployment = scene.deployment
    deployment.require_whole()
    return {"deployment": deployment}


def _baselines(scene: Scene) -> dict[str, Any]:
    return baselines(
        scene.config, scene.deployment, scene.inputs["examples"], scene.made["statistics_gen"]
    )


def _provenance(scene: Scene) -> dict[str, Any]:
    examples = components.ExampleGen.OUTPUT(f"{scene.config.root}/{scene.made['example_gen']}")
    entries = {"run": scene.run_id, "files": examples.summary["files"], "artifacts": scene.made}
    return {"provenance": entries}
