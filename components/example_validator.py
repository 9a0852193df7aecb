"""Stops a run before training if its data is unfit, or has changed more than data does."""

import dataclasses
from pathlib import Path

from after_tf.data.checks import check_data
from after_tf.data.drift import Drift, DriftLimits, measure_drift
from after_tf.errors import InputError
from after_tf.evaluation.gate import Gate, hold_out
from components.artifacts import Anomalies, Examples, Statistics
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
    ) -> Anomalies:
        """The data must resemble `baseline`, the served model's, or else the `accepted` data."""
        data = examples.read()
        try:
            findings, objections = check_data(data.labelled, data.auxiliary_texts), []
        except InputError as error:
            findings, objections = (), [str(error)]

        drifts = list(measure_drift(baseline.profile(), statistics.profile())) if baseline else []
        if accepted and self._excessive(drifts):
            drifts = list(measure_drift(accepted.profile(), statistics.profile()))
        if excessive := self._excessive(drifts):
            objections += [*excessive, "If the data is right, run once with --accept_drift."]
        rivals = deployment.rivals(with_best=self.gate.against_best) if deployment else {}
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

    def _excessive(self, drifts: list[Drift]) -> list[str]:
        return [
            f"{drift.statement} (validator.{drift.kind}: {drift.size:.3f}, against a limit of "
            f"{getattr(self.limits, drift.kind):g})."
            for drift in drifts
            if self.limits and drift.exceeds(self.limits)
        ]
