"""Examples to a run folder, through the same trainer as `after-tf train`."""

import dataclasses
from pathlib import Path
from typing import Any

from after_tf.config.run_config import RunConfig
from after_tf.serving.release import model_digest
from after_tf.storage import digests
from after_tf.training.launch import launch
from after_tf.training.plan import plan_run
from components.artifacts import Examples, Hyperparameters, Model
from components.component import Component, training_options, with_test_rows
from components.sources import Backbone


@dataclasses.dataclass(frozen=True)
class Trainer(Component):
    """`config.strategy` chooses the devices."""

    OUTPUT, RESUMES = Model, True

    config: RunConfig

    def parameters(self) -> dict[str, Any]:
        return training_options(self.config)

    def run(
        self,
        *,
        examples: Examples,
        output: Path,
        hyperparameters: Hyperparameters | None = None,
        backbone: Backbone | None = None,
    ) -> Model:
        backbone = backbone or Backbone.find(self.config, examples)
        tuned = hyperparameters.best if hyperparameters else {}
        config = dataclasses.replace(self.config, output_dir=output / Model.RUN, **tuned)
        config = dataclasses.replace(with_test_rows(config), teacher=backbone.teacher)
        plan = plan_run(config, examples.read(), backbone.checkpoint)
        launch(plan)
        metric, metrics = plan.data.task.metrics[0], plan.folder.read_metrics()
        return Model.write(
            output,
            description=f"{metrics['steps']:,} updates, dev {metric} {metrics['dev'][metric]:.3f}",
            digest=model_digest(plan.folder.saved_model),
            origin=digests.of_value([examples.digest, backbone.digest, training_options(config)]),
            examples=examples.digest,
        )
