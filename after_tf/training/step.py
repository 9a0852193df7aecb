"""One update, on any number of replicas."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import tensorflow as tf

from after_tf.models.after_model import AfterModel
from after_tf.models.losses import MAIN_DOMAIN, domain_losses, task_losses
from after_tf.training.optimizer import AdamW

Tensors = Mapping[str, tf.Tensor]


@dataclasses.dataclass(frozen=True)
class StepResult:
    task_loss: float
    domain_loss: float
    domain_accuracy: float
    examples: int
    finite: bool


class TrainStep:
    """Every replica is handed the whole batch and takes its share of the rows.

    Losses are divided by the whole batch's counts, so the summed gradient is the same however
    many replicas there are.
    """

    def __init__(
        self,
        model: AfterModel,
        optimizer: AdamW,
        strategy: tf.distribute.Strategy,
        batch_spec: tuple[Mapping[str, tf.TensorSpec], Mapping[str, tf.TensorSpec]],
        *,
        adversarial: bool,
        seed: int,
        class_weights: Sequence[float] | None = None,
    ) -> None:
        self._model, self._optimizer, self._strategy = model, optimizer, strategy
        self._adversarial, self._seed, self._class_weights = adversarial, seed, class_weights
        signature = [*batch_spec, tf.TensorSpec([], tf.int32), tf.TensorSpec([])]
        self._step = tf.function(self._update, input_signature=signature, autograph=False)

    def __call__(self, inputs: Tensors, targets: Tensors, step: int, rate: float) -> StepResult:
        *totals, examples, finite = self._step(inputs, targets, step, rate).numpy().tolist()
        task_loss, domain_loss, accuracy = totals
        finite = bool(finite) and math.isfinite(task_loss + domain_loss)
        return StepResult(task_loss, domain_loss, accuracy, round(examples), finite)

    def _update(
        self, inputs: Tensors, targets: Tensors, step: tf.Tensor, rate: tf.Tensor
    ) -> tf.Tensor:
        share = tf.autograph.experimental.do_not_convert(self._replica_gradients)
        gradients, totals = self._strategy.run(share, (inputs, targets, step))
        finite = self._optimizer.apply(gradients, rate)
        totals = self._strategy.reduce(tf.distribute.ReduceOp.SUM, totals, axis=None)
        return tf.concat([totals, [tf.cast(finite, tf.float32)]], 0)

    def _replica_gradients(
        self, inputs: Tensors, targets: Tensors, step: tf.Tensor
    ) -> tuple[list[tf.Tensor], tf.Tensor]:
        context = tf.distribute.get_replica_context()
        replica, replicas = context.replica_id_in_sync_group, context.num_replicas_in_sync
        count = tf.size(targets["domain"])
        labelled = tf.reduce_sum(tf.cast(targets["domain"] == MAIN_DOMAIN, tf.float32))

        # A replica that would be left empty gets a row of weight zero, as an empty mean is NaN.
        rows = tf.range(replica, tf.maximum(count, replicas), replicas)
        present = tf.cast(rows < count, tf.float32)
        inputs, targets = tf.nest.map_structure(
            lambda x: tf.gather(x, rows % count), (inputs, targets)
        )
        main = present * tf.cast(targets["domain"] == MAIN_DOMAIN, tf.float32)
        domain_shares = present * float(self._adversarial) / tf.cast(count, tf.float32)

        with tf.GradientTape() as tape:
            seed = tf.stack([self._seed, step * replicas + replica])
            outputs = self._model(inputs, training=True, seed=seed)
            task_rows = task_losses(
                self._model.task_type, outputs["task"], targets["task"], self._class_weights
            )
            task_loss = tf.reduce_sum(task_rows * main) / labelled
            domain_rows = domain_losses(outputs["domain"], targets["domain"])
            domain_loss = tf.reduce_sum(domain_rows * domain_shares)
            loss = (task_loss + domain_loss) * self._optimizer.loss_scale
        gradients = tape.gradient(loss, self._optimizer.weights)

        guessed = tf.argmax(outputs["domain"], -1, tf.int32) == targets["domain"]
        accuracy = tf.reduce_sum(tf.cast(guessed, tf.float32) * domain_shares)
        return gradients, tf.stack([task_loss, domain_loss, accuracy, tf.reduce_sum(main)])
