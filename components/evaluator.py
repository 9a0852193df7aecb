"""Scores the candidate, the served model and the best so far on the same unseen rows."""

import dataclasses
from pathlib import Path
from typing import Any

from after_tf.data.task import Split, Task
from after_tf.errors import InputError, RefusedError
from after_tf.evaluation.assessment import assess
from after_tf.evaluation.contest import Rival, contest
from after_tf.evaluation.gate import Gate
from after_tf.evaluation.held_out import HeldOut, hold_out
from after_tf.evaluation.paired import chance_score
from after_tf.evaluation.predictions import Predictions, write_predictions
from after_tf.runtime import import_tensorflow
from after_tf.storage import locations
from components.artifacts import Blessing, Examples, Model
from components.component import Component
from components.deployment import Contender, Deployment
from components.lineage import Lineage


@dataclasses.dataclass(frozen=True)
class Evaluator(Component):
    OUTPUT = Blessing

    gate: Gate = dataclasses.field(default_factory=Gate)

    def run(
        self, *, examples: Examples, model: Model, deployment: Deployment, output: Path
    ) -> Blessing:
        if reason := _nothing_new(model, deployment):
            verdict = {"description": reason, "objections": [], "push": False}
        else:
            verdict = self._judge(examples, model, deployment, output)
            verdict["push"] = not verdict["objections"]
        return Blessing.write(output, **verdict, model=model.digest, deployment=deployment.digest)

    def _judge(
        self, examples: Examples, model: Model, deployment: Deployment, output: Path
    ) -> dict[str, Any]:
        gate, data = self.gate, examples.read().labelled
        candidate = Contender.of_model("the candidate", model)
        task, earlier = candidate.task, deployment.rivals(with_best=gate.against_best)
        if (data.task.label_names, data.task.inputs) != (task.label_names, task.inputs):
            raise InputError(f"{examples.uri} has other labels or texts than {model.uri} takes.")
        held_out = hold_out(data, [each.trained_on() for each in (candidate, *earlier.values())])
        if objections := objections_before_scoring(gate, task, held_out, earlier):
            return {"description": "not scored", "objections": objections}

        rows, prior = held_out.split, model.run.read_config()["label_prior"]
        answers = _predict(candidate, rows)
        write_predictions(output / "candidate.csv", rows, answers)
        entry = assess(
            answers, rows.labels, prior=prior, chose_checkpoint=False, groups=rows.groups
        )
        gate = gate.suited_to(task, entry)
        metric = gate.metric_for(task)
        objections += gate.check_scores(task, entry, chance_score(answers, rows.labels, metric))
        rivals = {
            role: Rival(each.name, _predict(each, rows), each.luck)
            for role, each in earlier.items()
        }
        standing = contest(gate, answers, rivals, rows.labels, rows.groups)
        said = [f"{metric} {entry[metric]:.3f} on {held_out.describe()}"]
        if (accepted := entry.get("accepted")) and accepted["rows"]:
            said.append(
                "accepts {share:.3f} of them, with precision {precision:.3f}".format(**accepted)
            )
        for role, found in standing.comparisons.items():
            ends = "{:+.3f} to {:+.3f}".format(*found.interval)
            said.append(f"{found.gain:+.3f} ({ends}) against {rivals[role].name}")
        return {
            "description": "; ".join(said),
            "objections": objections + standing.objections,
            "metric": metric,
            "split": "test",
            "scores": entry,
            "comparisons": {k: dataclasses.asdict(v) for k, v in standing.comparisons.items()},
            "lead": standing.lead,
            "best": standing.best if gate.against_best else "candidate",
        }


def objections_before_scoring(
    gate: Gate, task: Task, held_out: HeldOut, rivals: dict[str, Contender]
) -> list[str]:
    """Those of the gate's rules that need no trained model."""
    changes = list(gate.check_interface(task, rivals["served"].task)) if rivals else []
    if not changes:  # They would explain why the settings no longer suit the task.
        gate.metric_for(task)
    return [*changes, *gate.check_rows(held_out, task)]


def _nothing_new(model: Model, deployment: Deployment) -> str | None:
    served, lineage = deployment.served, deployment.lineage
    if served is None:
        return None
    if served.record and served.record["model"] == model.digest:
        return f"this model is served already, as version {served.number}"
    if model.origin in lineage.withdrawn or model.digest in lineage.withdrawn:
        return "this model was rolled back, and its data and settings have not changed"
    if model.origin == lineage.origin and not Lineage.of(served).by_pipeline:
        return f"this model was pushed, and then replaced by hand with version {served.number}"
    return None


def _predict(contender: Contender, rows: Split) -> Predictions:
    import_tensorflow()
    from after_tf.inference.predictor import Predictor

    try:
        export = locations.fetch(contender.saved_model)
        predictor = Predictor(export, contender.task, contender.max_length)
    except InputError as error:
        raise RefusedError(
            f"The export of {contender.name}, {contender.saved_model}, does not load, so it cannot "
            "be scored. Restore it or, if it is served, roll back."
        ) from error
    return predictor(rows.texts)
