"""Stops a run before training if its data is unfit, or has changed more than data does."""

import dataclasses
from pathlib import Path
from typing import Any

from after_tf.data.checks import check_data
from after_tf.data.drift import Drift, DriftLimits, measure_drift
from after_tf.errors import InputError, RefusedError
from after_tf.evaluation.gate import Gate
from after_tf.evaluation.held_out import hold_out
from components.artifacts import Anomalies, Artifact, Examples, Statistics
from components.component import Component
from components.deployment import Deployment
from components.evaluator import objections_before_scoring


@dataclasses.dataclass(frozen=True)
class ExampleValidator(Component):
    """It also applies those rules of the `gate` that need no model, to spare a night's training.

    Attributes:
        limits: None measures drift and accepts it.
    """

    OUTPUT = Anomalies

    limits: DriftLimits | None = dataclasses.field(default_factory=DriftLimits)
    gate: Gate = dataclasses.field(default_factory=Gate)

    def run(
        self,
        *,
        examples: Examples,
        statistics: Statistics,
        output: Path,
        baseline: Statistics | None = None,
        accepted: Statistics | None = None,
        deployment: Deployment | None = None,
        lost_baseline: str | None = None,
    ) -> Anomalies:
        """The data must resemble `baseline`, the served model's, or else the `accepted` data.

        `lost_baseline` is where the served model's statistics should have been.
        """
        data = examples.read()
        try:
            findings, objections = check_data(data.labelled, data.auxiliary_texts), []
        except InputError as error:
            findings, objections = (), [str(error)]

        drifts: list[Drift] = []
        for earlier in filter(None, (baseline, accepted)):
            drifts = list(measure_drift(earlier.profile(), statistics.profile(), data.labelled))
            if not self._excessive(drifts):
                break
        changes = self._excessive(drifts)
        if lost_baseline:
            changes.append(
                f"The data cannot be checked for drift, as {lost_baseline}, which describes the "
                "served model's, is missing or damaged."
            )
        if changes:
            changes[-1] += " If the data is right, run once with --accept_drift."
        objections += changes

        try:
            rivals = deployment.rivals(with_best=self.gate.against_best) if deployment else {}
        except RefusedError as error:
            rivals = {}
            objections.append(str(error))
        held_out = hold_out(data.labelled, [rival.trained_on() for rival in rivals.values()])
        objections += objections_before_scoring(self.gate, data.labelled.task, held_out, rivals)

        warnings = sum(finding.severity == "warning" for finding in findings)
        compared = "compared with earlier data" if baseline else "no drift to measure"
        return Anomalies.write(
            output,
            description=f"{compared}; warnings: {warnings}",
            objections=objections,
            drift=[dataclasses.asdict(drift) for drift in drifts],
            findings=[dataclasses.asdict(finding) for finding in findings],
        )

    def can_reuse(self, made: Artifact, **arguments: Any) -> bool:
        """What was missing from the root or the serving folder may have been restored."""
        return not (made.summary["objections"] or arguments.get("lost_baseline"))

    def _excessive(self, drifts: list[Drift]) -> list[str]:
        return [
            f"{drift.statement} (validator.{drift.kind}: {drift.size:.3f}, against a limit of "
            f"{drift.limit(self.limits):g})."
            for drift in drifts
            if self.limits and drift.exceeds(self.limits)
        ]
