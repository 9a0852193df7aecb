"""One update, on any number of replicas."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from after_tf.models.after_model import AfterModel
from after_tf.models.losses import MAIN_DOMAIN, domain_losses
from after_tf.training.distribution.shards import Sharder
from after_tf.training.optimizer import AdamW

Tensors = Mapping[str, Any]
Gradients = tuple[list[tf.Tensor], tf.Tensor]


@dataclasses.dataclass(frozen=True)
class StepResult:
    task_loss: float
    domain_loss: float
    domain_accuracy: float
    examples: int
    finite: bool


class TrainStep:
    """A batch is cut into `accumulation_steps` shards a replica, whose gradients are summed.

    Args:
        static_width: With the longest that a row can be, shapes are static and XLA compiles each
            shard's whole forward and backward pass, as GPUs prefer and TPUs require.
        ramp_steps: Lambda rises over this many updates, by Ganin and Lempitsky's (2015) schedule.
    """

    def __init__(
        self,
        model: AfterModel,
        optimizer: AdamW,
        strategy: tf.distribute.Strategy,
        *,
        adversarial: bool,
        seed: int,
        class_weights: Sequence[float] | None = None,
        accumulation_steps: int = 1,
        static_width: int | None = None,
        ramp_steps: int | None = None,
    ) -> None:
        self._model, self._optimizer, self._strategy = model, optimizer, strategy
        self._seed, self._class_weights, self._ramp_steps = seed, class_weights, ramp_steps
        self._turns, self._static = accumulation_steps, bool(static_width)
        self._shards = strategy.num_replicas_in_sync * accumulation_steps
        self._deal = Sharder(self._shards, adversarial=adversarial, width=static_width)
        self._gradients: Callable[..., Gradients] = self._shard_gradients
        if static_width:
            self._gradients = tf.function(self._shard_gradients, jit_compile=True, autograph=False)
        self._update = tf.function(self._distributed_update, autograph=False)
        self._traces: dict[str, Any] = {}

    def __call__(self, inputs: Tensors, targets: Tensors, step: int, rate: float) -> StepResult:
        batch = self._deal(inputs, targets)
        arguments = tf.nest.map_structure(tf.constant, (batch, np.int32(step), np.float32(rate)))
        task_loss, domain_loss, accuracy, finite = self._trace(batch)(*arguments).numpy().tolist()
        finite = bool(finite) and math.isfinite(task_loss + domain_loss)
        examples = int(np.count_nonzero(np.asarray(targets["domain"]) == MAIN_DOMAIN))
        return StepResult(task_loss, domain_loss, accuracy, examples, finite)

    def _trace(self, batch: Tensors) -> Any:
        """One for all batches or, with static shapes, one for each time that they grow."""
        shapes = {name: (None,) * value.ndim for name, value in batch.items() if name != "packing"}
        specs = tf.nest.map_structure(lambda x: tf.TensorSpec(x.shape, x.dtype), batch)
        if not self._static:
            specs = {name: tf.TensorSpec(shapes[name], spec.dtype) for name, spec in specs.items()}
        if (key := str(specs)) not in self._traces:
            scalars = tf.TensorSpec([], tf.int32), tf.TensorSpec([])
            self._traces[key] = self._update.get_concrete_function(specs, *scalars)
        return self._traces[key]

    def _distributed_update(self, batch: Tensors, step: tf.Tensor, rate: tf.Tensor) -> tf.Tensor:
        update = tf.autograph.experimental.do_not_convert(self._replica_update)
        totals = self._strategy.run(update, (batch, step, rate))
        return self._strategy.reduce(tf.distribute.ReduceOp.SUM, totals, axis=None)

    def _replica_update(self, batch: Tensors, step: tf.Tensor, rate: tf.Tensor) -> tf.Tensor:
        context = tf.distribute.get_replica_context()
        first = tf.cast(context.replica_id_in_sync_group, tf.int32) * self._turns

        def of_shard(turn: tf.Tensor | int) -> Gradients:
            shard = tf.nest.map_structure(lambda x: tf.gather(x, first + turn), batch)
            seed = tf.stack([self._seed, step * self._shards + first + turn])
            return self._gradients(shard, seed, step)

        def accumulate(turn: tf.Tensor, sums: Gradients) -> tuple[tf.Tensor, Gradients]:
            return turn + 1, tf.nest.map_structure(tf.add, sums, of_shard(turn))

        if self._turns == 1:
            gradients, totals = of_shard(0)
        else:  # One turn at a time, so that only one shard's activations are held.
            zeros = [tf.zeros(weight.shape) for weight in self._optimizer.weights], tf.zeros([3])
            _, (gradients, totals) = tf.while_loop(
                lambda turn, _: turn < self._turns, accumulate, (0, zeros), parallel_iterations=1
            )
        # Inside the replicas' computation, so that on a TPU the update never leaves the device.
        apply = tf.autograph.experimental.do_not_convert(
            lambda _, gradients, rate: self._optimizer.apply(gradients, rate)
        )
        finite = context.merge_call(apply, (gradients, rate))
        return tf.concat([totals, [tf.cast(finite, tf.float32)]], 0)

    def _shard_gradients(self, shard: Tensors, seed: tf.Tensor, step: tf.Tensor) -> Gradients:
        weights, ramp = self._optimizer.weights, self._ramp_steps
        strength = tf.tanh(5 * tf.cast(step, tf.float32) / ramp) if ramp else 1.0
        with tf.GradientTape() as tape:
            outputs = self._model(shard, training=True, seed=seed, strength=strength)
            task_rows = self._model.task_type.losses(
                outputs["task"], shard["task"], self._class_weights
            )
            task_loss = tf.reduce_sum(task_rows * shard["task_share"])
            domain_rows = domain_losses(outputs["domain"], shard["domain"])
            domain_loss = tf.reduce_sum(domain_rows * shard["domain_share"])
            loss = (task_loss + domain_loss) * self._optimizer.loss_scale
        gradients = tape.gradient(loss, weights)
        if self._shards == 1:
            gradients = list(map(_before_widening, gradients))

        guessed = tf.argmax(outputs["domain"], -1, tf.int32) == shard["domain"]
        accuracy = tf.reduce_sum(tf.cast(guessed, tf.float32) * shard["domain_share"])
        return gradients, tf.stack([task_loss, domain_loss, accuracy])


def _before_widening(gradient: tf.Tensor) -> tf.Tensor:
    """A kernel's gradient in the 16 bits that its matrix product gave, if it was then only cast.

    The optimiser casts as it reads, which spares a pass over memory. A sum of shards needs float32.
    """
    op = gradient.op.inputs[0].op if gradient.op.type == "Reshape" else gradient.op
    return tf.reshape(op.inputs[0], gradient.shape) if op.type == "Cast" else gradient
