"""One update, on any number of replicas."""

import dataclasses
import math
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import numpy as np
import tensorflow as tf

from after_tf.backbones.encoder import Encoder
from after_tf.backbones.packed.rewrites import in_fixed_order, without_rewrites, without_slow_fusion
from after_tf.backbones.tracing import release_gradients
from after_tf.models.objectives.objective import Objective, Tensors, WeightedSum
from after_tf.training.distribution.shards import Sharder
from after_tf.training.optimizer import AdamW

Gradients = tuple[list[tf.Tensor], tf.Tensor]


class Trainable(Protocol):
    """A model. It is called with a batch, `training`, `seed` and its objectives' arguments."""

    encoder: Encoder
    objectives: Sequence[Objective]
    trainable_variables: Sequence[Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Tensors: ...


@dataclasses.dataclass(frozen=True)
class StepResult:
    """`figures` are the objectives', by name. `examples` counts the leading stream's rows."""

    figures: dict[str, float]
    examples: int
    finite: bool


@dataclasses.dataclass(frozen=True)
class Dealt:
    """A batch that is ready for the step. `names` are those of its objectives' figures."""

    shards: Tensors
    names: Sequence[str]
    examples: int


class TrainStep:
    """Sums the model's objectives over a batch, and updates.

    The batch is cut into `accumulation_steps` shards a replica, whose gradients are added.

    Args:
        static_width: With the longest that a row can be, shapes are static and XLA compiles each
            shard's whole forward and backward pass, and the whole update, as GPUs prefer and TPUs
            require.
    """

    def __init__(
        self,
        model: Trainable,
        optimizer: AdamW,
        strategy: tf.distribute.Strategy,
        *,
        seed: int,
        accumulation_steps: int = 1,
        static_width: int | None = None,
    ) -> None:
        self._model, self._optimizer, self._strategy, self._seed = model, optimizer, strategy, seed
        self._turns, self._static = accumulation_steps, bool(static_width)
        self._shards = strategy.num_replicas_in_sync * accumulation_steps
        self._shard = Sharder(self._shards, static_width, model.encoder.windows)
        self._gradients: Callable[..., Gradients] = self._shard_gradients
        if static_width:
            self._gradients = tf.function(self._shard_gradients, jit_compile=True, autograph=False)
        self._update = tf.function(self._distributed_update, autograph=False)
        self._traces: dict[str, Any] = {}

    def __call__(self, batch: Tensors | Dealt, step: int, rate: float) -> StepResult:
        dealt = batch if isinstance(batch, Dealt) else self._deal(batch)
        scalars = tf.constant(step, tf.int32), tf.constant(rate, tf.float32)
        is_short = not self._model.encoder.fuses_kernels
        with without_rewrites() if is_short else in_fixed_order(), without_slow_fusion():
            *figures, finite = self._trace(dealt.shards)(dealt.shards, *scalars).numpy().tolist()
        return StepResult(
            dict(zip(dealt.names, figures, strict=True)),
            examples=dealt.examples,
            finite=bool(finite) and math.isfinite(sum(figures)),
        )

    def deal_ahead(self, batches: Iterable[Tensors]) -> Generator[Dealt, None, None]:
        """Deals each batch in another thread, while the one before it is being trained on."""
        dealt = map(self._deal, batches)
        with ThreadPoolExecutor(1) as dealer:
            coming = dealer.submit(next, dealt, None)
            while ready := coming.result():
                coming = dealer.submit(next, dealt, None)
                yield ready

    def _deal(self, batch: Tensors) -> Dealt:
        with tf.device("CPU"):  # So that nothing here waits for an accelerator.
            loss = WeightedSum(self._model.objectives, batch)
            shards = tf.nest.map_structure(tf.constant, self._shard(batch))
        leading = np.asarray(batch[loss.objectives[0].streams[0]])
        return Dealt(shards, loss.names, int(leading.reshape(len(leading), -1).any(1).sum()))

    def _trace(self, batch: Tensors) -> Any:
        """One for all batches or, with static shapes, one for each time that they grow."""
        specs = tf.nest.map_structure(
            lambda x: tf.TensorSpec(x.shape if self._static else [None] * x.ndim, x.dtype), batch
        )
        if (key := str(specs)) not in self._traces:
            scalars = tf.TensorSpec([], tf.int32), tf.TensorSpec([])
            self._traces[key] = self._update.get_concrete_function(specs, *scalars)
            release_gradients(self._traces[key])
        return self._traces[key]

    def _distributed_update(self, batch: Tensors, step: tf.Tensor, rate: tf.Tensor) -> tf.Tensor:
        update = tf.autograph.experimental.do_not_convert(self._replica_update)
        totals = self._strategy.run(update, (batch, step, rate))
        return self._strategy.reduce(tf.distribute.ReduceOp.SUM, totals, axis=None)

    def _replica_update(self, batch: Tensors, step: tf.Tensor, rate: tf.Tensor) -> tf.Tensor:
        replica = tf.distribute.get_replica_context()
        first = tf.cast(replica.replica_id_in_sync_group, tf.int32) * self._turns
        loss = WeightedSum(self._model.objectives, batch)
        whole = batch, loss.shares(batch)

        def of_shard(turn: tf.Tensor | int) -> Gradients:
            shard, shares = tf.nest.map_structure(lambda x: tf.gather(x, first + turn), whole)
            seed = tf.stack([self._seed, step * self._shards + first + turn])
            return self._gradients(shard, shares, seed, step)

        def accumulate(turn: tf.Tensor, sums: Gradients) -> tuple[tf.Tensor, Gradients]:
            return turn + 1, tf.nest.map_structure(tf.add, sums, of_shard(turn))

        if self._turns == 1:
            gradients, totals = of_shard(0)
        else:  # One turn at a time, so that only one shard's activations are held.
            zeros = [tf.zeros(w.shape) for w in self._optimizer.weights], tf.zeros(len(loss.names))
            _, (gradients, totals) = tf.while_loop(
                lambda turn, _: turn < self._turns, accumulate, (0, zeros), parallel_iterations=1
            )
        # Inside the replicas' computation, so that on a TPU the update never leaves the device.
        apply = tf.autograph.experimental.do_not_convert(
            lambda _, gradients, rate: self._optimizer.apply(gradients, rate, as_one=self._static)
        )
        finite = replica.merge_call(apply, (gradients, rate))
        return tf.concat([totals, [tf.cast(finite, tf.float32)]], 0)

    def _shard_gradients(
        self, shard: Tensors, shares: Sequence[tf.Tensor], seed: tf.Tensor, step: tf.Tensor
    ) -> Gradients:
        weighted_sum = WeightedSum(self._model.objectives, shard)
        arguments: dict[str, tf.Tensor] = {}
        for objective in weighted_sum.objectives:
            arguments |= objective.model_arguments(step)
        with tf.GradientTape() as tape:
            outputs = self._model(shard, training=True, seed=seed, **arguments)
            loss, figures = weighted_sum(outputs, shard, shares)
            scaled = loss * self._optimizer.loss_scale
        gradients = tape.gradient(scaled, self._optimizer.weights, unconnected_gradients="zero")
        if self._shards == 1:
            gradients = list(map(_before_widening, gradients))
        return gradients, tf.stack(figures)


def _before_widening(gradient: tf.Tensor) -> tf.Tensor:
    """A kernel's gradient in the 16 bits that its matrix product gave, if it was then only cast.

    The optimiser casts as it reads, which spares a pass over memory. A sum of shards needs float32.
    """
    op = gradient.op.inputs[0].op if gradient.op.type == "Reshape" else gradient.op
    return tf.reshape(op.inputs[0], gradient.shape) if op.type == "Cast" else gradient
