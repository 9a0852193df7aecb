"""The training loop, for any model and its objectives."""

import contextlib
from collections.abc import Callable, Iterable

import tensorflow as tf

from after_tf.config.run_config import HardwareOptions
from after_tf.config.settings import Settings
from after_tf.errors import DivergedError
from after_tf.models.objectives.objective import Tensors
from after_tf.storage.run_folder import RunFolder
from after_tf.training import costs
from after_tf.training.distribution.workers import Workers
from after_tf.training.interruption import HeldSignals
from after_tf.training.optimizer import HEADS, AdamW, learning_rate
from after_tf.training.progress import Progress
from after_tf.training.resuming import TrainingState
from after_tf.training.step import StepResult, Trainable, TrainStep
from after_tf.training.supervisor import Supervisor, Validation


class Loop:
    """Make it in the strategy's scope.

    Args:
        batches: Gives the batches from an update's number on.
        static_width: See `TrainStep`.
    """

    def __init__(
        self,
        model: Trainable,
        batches: Callable[[int], Iterable[Tensors]],
        settings: Settings,
        hardware: HardwareOptions,
        precision: str,
        static_width: int | None = None,
    ) -> None:
        self.batches, self._settings, self._hardware = batches, settings, hardware
        strategy, weights = tf.distribute.get_strategy(), model.trainable_variables
        self._encoder, self._workers = model.encoder, Workers(strategy)
        self._encoder.dtype_policy = precision
        scale_loss = precision == "mixed_float16"
        own = dict(
            zip(
                map(id, model.encoder.weights),
                model.encoder.depths(model.encoder.weights),
                strict=True,
            )
        )
        depths = [own.get(id(weight), HEADS) for weight in weights]
        self.optimizer = AdamW(weights, settings, scale_loss, depths)
        self.step = TrainStep(
            model,
            self.optimizer,
            strategy,
            seed=settings.seed,
            accumulation_steps=hardware.batch_parts(settings),
            static_width=static_width,
        )

    @costs.memory_errors()
    def fit(
        self, folder: RunFolder, progress: Progress, dev: Validation | None = None
    ) -> TrainingState:
        """Trains from wherever the folder left off, and leaves the selected model in float32."""
        keep, weights = self._settings.keep_start, self.optimizer.weights
        at_start = [weight.numpy() for weight in weights] if keep else []
        supervisor = Supervisor(
            folder, self._settings, self.optimizer, progress, dev, self._hardware.checkpoint_steps
        )
        if (start := self._agree_on_start(supervisor.state.step)) < self._settings.steps:
            with supervisor:
                self._run(start, supervisor.after_update, supervisor.save_now)
        supervisor.restore_best()
        for weight, first in zip(weights, at_start, strict=False):  # As Wortsman et al. (2022).
            weight.assign(keep * first + (1 - keep) * weight.numpy())
        self._encoder.dtype_policy = "float32"
        return supervisor.state

    @costs.memory_errors()
    def follow(self) -> None:
        """Takes its share of each update of the chief's `fit`, and writes nothing."""

        def require_finite(result: StepResult, _: float) -> None:
            if not result.finite:
                raise DivergedError("The loss was not finite. The chief's output says more.")

        self._run(self._agree_on_start(0), require_finite, save=lambda: None)

    def _agree_on_start(self, step: int) -> int:
        if step := self._workers.from_chief(step):
            self._workers.copy_from_chief(self.optimizer.checkpointed)
        return step

    def _run(
        self, start: int, after: Callable[[StepResult, float], None], save: Callable[[], None]
    ) -> None:
        """A signal to any worker waits for the end of the update, and for the chief to `save`."""
        if start >= self._settings.steps:
            return
        steps = range(start, self._settings.steps)
        batches = self.step.deal_ahead(self.batches(start))
        with HeldSignals() as signals, contextlib.closing(batches):
            for step, batch in zip(steps, batches, strict=False):
                rate = learning_rate(self._settings, step)
                after(self.step(batch, step, rate), rate)
                if not self._workers.all_agree(not signals.held):
                    save()
                    self._workers.from_chief(None)
                    signals.deliver()
