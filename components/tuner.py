"""Chooses lambda and the learning rate on dev, against the control. Test is left for the gate."""

import dataclasses
import sys
from pathlib import Path
from typing import Any

from after_tf.config.run_config import RunConfig
from after_tf.errors import InputError
from after_tf.storage import digests
from after_tf.studies.engine.trial import run_trial
from after_tf.studies.search import SearchSpace, search
from after_tf.training.plan import plan_run
from components.artifacts import Examples, Hyperparameters
from components.component import Component, training_options, with_test_rows
from components.sources import Backbone


@dataclasses.dataclass(frozen=True)
class Tuner(Component):
    OUTPUT, RESUMES = Hyperparameters, True

    config: RunConfig
    space: SearchSpace = dataclasses.field(default_factory=SearchSpace)

    def __post_init__(self) -> None:
        if self.space.domain_weights and not self.config.auxiliary_sources:
            raise InputError("tuner.domain_weights does nothing without train.auxiliary text.")

    def parameters(self) -> dict[str, Any]:
        return {**training_options(self.config), **dataclasses.asdict(self.space)}

    def run(
        self, *, examples: Examples, output: Path, backbone: Backbone | None = None
    ) -> Hyperparameters:
        backbone = backbone or Backbone.find(self.config, examples)
        start = dataclasses.replace(with_test_rows(self.config), teacher=backbone.teacher)
        plan = plan_run(start, examples.read(), backbone.checkpoint)
        metric = plan.data.task.metrics[0]

        def score(tried: RunConfig) -> float | None:
            config = dataclasses.replace(tried, backbone=backbone.checkpoint.folder)
            name = digests.of_value([training_options(config), examples.digest, backbone.digest])
            outcome = run_trial(config, examples.folder, output / "trials" / name[:16], ["dev"])
            found = outcome.scores["dev"].values[metric] if outcome.scores else None
            result = "diverged" if found is None else f"dev {metric} {found:.3f}"
            print(f"Trial with {_spell(tried)}: {result}", file=sys.stderr)
            return found

        values = self.space.values(self.config, plan.settings.learning_rate)
        trials = search(start, backbone.checkpoint, values, score, self.space.max_trials)
        return Hyperparameters.write(
            output,
            description=f"{_spell(trials[0].config)}, the best of {len(trials)}",
            best=trials[0].choice,
            metric=metric,
            trials=[{"choice": trial.choice, "score": trial.score} for trial in trials],
        )


def _spell(config: RunConfig) -> str:
    return f"learning_rate {config.learning_rate:g}, domain_weight {config.domain_weight or 0:g}"
