"""What became of a run, for the program that started it and for the person who reads its log."""

import contextlib
from collections.abc import Iterator
from typing import Any

from after_tf.cli.command import print_json
from after_tf.errors import RefusedError
from components.artifacts import Model, PushedModel, Verdict
from components.deployment import Deployment
from pipelines.config import PipelineConfig
from pipelines.definition import define
from pipelines.store import Store, new_run_id


def summarise(config: PipelineConfig, run_id: str) -> dict[str, Any]:
    """Of a run that has ended, or was refused."""
    store, deployment = Store(config.root), Deployment(config.serving_dir)
    executions = store.executions(run_id)
    made = {
        each.step: store.root / each.artifact
        for each in executions
        if each.artifact and store.record(each.artifact)
    }
    last, reasons = executions[-1], []
    if last.status == "refused":
        kind = define(config)[last.step].component.OUTPUT
        verdict = kind(made[last.step]) if last.step in made else None
        reasons = verdict.objections if isinstance(verdict, Verdict) else [last.message]
    return {
        "run": run_id,
        "steps": {each.step: each.status for each in executions},
        "pushed": PushedModel(made["pusher"]).version if "pusher" in made else None,
        "served": deployment.served_number,
        "held": deployment.held,
        "reasons": reasons,
        "report": f"{made['trainer']}/{Model.RUN}/report.html" if "trainer" in made else None,
    }


@contextlib.contextmanager
def advising(config: PipelineConfig, run_id: str) -> Iterator[None]:
    """Adds to a refusal where the model's report is, and what a person can do."""
    try:
        yield
    except RefusedError as error:
        summary, lines = summarise(config, run_id), [str(error)]
        if summary["report"]:
            lines.append(f"The model's report: {summary['report']}")
        if list(summary["steps"])[-1] == "evaluator" and summary["reasons"] != [str(error)]:
            lines.append("To push it all the same, this once, run `after-tf-pipeline override`.")
        raise RefusedError("\n".join(lines)) from error


@contextlib.contextmanager
def reported(config: PipelineConfig) -> Iterator[str]:
    """Yields a new run's id, and prints that run's JSON once it has ended or been refused."""
    run_id = new_run_id()
    try:
        with advising(config, run_id):
            yield run_id
    except RefusedError:
        print_json(summarise(config, run_id))
        raise
    print_json(summarise(config, run_id))
