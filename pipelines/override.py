"""Pushes the model that the gate last refused, this once, and prints the run's JSON."""

import dataclasses
import sys

import components
from after_tf.config.option import option
from after_tf.errors import InputError
from after_tf.serving.release import timestamp
from after_tf.storage import locations
from components.artifacts import Blessing
from components.deployment import Deployment
from pipelines.command import PipelineFlags, pipeline_command
from pipelines.config import PipelineConfig
from pipelines.definition import Step, define
from pipelines.execution import execute_all
from pipelines.outcome import reported
from pipelines.store import Execution, Store


@locations.downloads()
def override(config: PipelineConfig, reason: str, run_id: str) -> None:
    """Carries the refused run on as a new one, so that the model is the one that was looked at."""
    store, steps = Store(config.root), define(config)
    with store.locked():
        refused = _last_refusal(config, store)
        for execution in refused:
            reused = dataclasses.replace(execution, started=timestamp(), seconds=0.0)
            if reused.status == "done":
                reused = dataclasses.replace(reused, status="cached")
            store.log(run_id, reused)
        made = {
            each.step: steps[each.step].component.OUTPUT(store.root / str(each.artifact))
            for each in refused
            if each.step in ("trainer", "evaluator")
        }
        overriding = Step(
            "override", components.Overrider(reason), {"blessing": "evaluator"}, cached=False
        )
        inputs = {**steps["pusher"].inputs, "blessing": "override"}
        steps["pusher"] = dataclasses.replace(steps["pusher"], inputs=inputs)
        rest = list(steps.values())[list(steps).index("evaluator") + 1 :]
        execute_all([overriding, *rest], config, run_id, made)


def _last_refusal(config: PipelineConfig, store: Store) -> list[Execution]:
    """The latest run's steps up to the gate. An override that was cut short can be repeated."""
    latest = next(reversed(store.runs().values()), [])
    places = [n for n, e in enumerate(latest) if (e.step, e.status) == ("evaluator", "refused")]
    if not places or (latest[-1].step, latest[-1].status) == ("pusher", "done"):
        raise InputError(
            "The gate refused no model in the latest run, so there is nothing to override. "
            "`after-tf-pipeline history` shows how that run ended."
        )
    steps, deployment = latest[: places[0] + 1], Deployment(config.serving_dir)
    if not all(each.artifact and store.is_whole(each.artifact) for each in steps):
        raise InputError("The latest run was not judged to the end, or has been pruned. Run again.")
    if Blessing(store.root / str(steps[-1].artifact)).deployment != deployment.digest:
        raise InputError(f"{config.serving_dir} has changed since the latest run. Run again.")
    if deployment.held:
        raise InputError("A rollback holds the pipeline. Run `after-tf-pipeline release` first.")
    return steps


@dataclasses.dataclass(frozen=True, kw_only=True)
class Flags(PipelineFlags):
    """Overriding."""

    reason: str = option(None, "Why. It is recorded with the version.", required=True)


def main(config: PipelineConfig, flags: Flags) -> None:
    with reported(config) as run_id:
        override(config, flags.reason, run_id)


COMMAND = pipeline_command("override", __doc__, Flags, main, '--reason="The labels were mended"')

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
