"""AdamW with global clipping and optional bias correction, and its schedule.

Keras's Adam cannot turn bias correction off, which the published recipe needs, and it clips and
checks for overflow on each replica, before the gradients are summed.
"""

from collections.abc import Sequence

import keras
import tensorflow as tf

from after_tf.config.settings import Settings

HEADS = -1
_BETA_1, _BETA_2 = 0.9, 0.999
_FIRST_LOSS_SCALE, _LOSS_SCALE_PATIENCE = 2.0**15, 1000
_SLANTED_RATIO = 32


def learning_rate(settings: Settings, step: int) -> float:
    """The rate of the update that follows `step` others: up from 0, then down to 0, linearly.

    The slanted triangle of Howard and Ruder (2018) has a floor in place of 0.
    """
    if step < settings.warmup_steps:
        rate = settings.learning_rate * step / settings.warmup_steps
    else:
        remaining = (settings.steps - step) / (settings.steps - settings.warmup_steps)
        rate = settings.learning_rate * remaining
    if settings.slanted_schedule:
        rate += (settings.learning_rate - rate) / _SLANTED_RATIO
    return rate


class AdamW:
    """`p -= rate * (m / (sqrt(v) + epsilon) + decay * p)`, in compiled passes.

    Create it in the strategy's scope. With `scale_loss`, for float16, gradients arrive multiplied
    by `loss_scale`, which halves on overflow and doubles after a long stretch without one.

    `depths` has `HEADS`, or how many layers each weight lies below them, for Howard and Ruder's
    (2018) layer-wise rates and gradual unfreezing. A frozen weight's moments are kept up all the
    same, so that its first step is like any other.
    """

    def __init__(
        self,
        weights: Sequence[keras.Variable],
        settings: Settings,
        scale_loss: bool = False,
        depths: Sequence[int] | None = None,
    ) -> None:
        self._depths = depths or [0] * len(weights)
        self._settings, self._scale_loss = settings, scale_loss
        self._strategy = tf.distribute.get_strategy()
        self.weights = [weight.value for weight in weights]
        self._decays = [
            0.0 if weight.name in ("bias", "gamma", "beta") else settings.weight_decay
            for weight in weights
        ]
        self._means = [tf.Variable(tf.zeros(w.shape), trainable=False) for w in weights]
        self._squares = [tf.Variable(tf.zeros(w.shape), trainable=False) for w in weights]
        self._updates = tf.Variable(0, dtype=tf.int64, trainable=False)
        self.loss_scale = tf.Variable(_FIRST_LOSS_SCALE if scale_loss else 1.0, trainable=False)

    @property
    def checkpointed(self) -> list[tf.Variable]:
        """In the order that checkpoints store them."""
        return [*self.weights, *self._means, *self._squares, self._updates, self.loss_scale]

    def apply(
        self, replica_gradients: Sequence[tf.Tensor], rate: tf.Tensor, *, as_one: bool = False
    ) -> tf.Tensor:
        """Sums the replicas' gradients and updates; returns whether training can go on.

        Call it across replicas. Gradients that are not finite change no weight. `as_one` compiles
        all the weights' updates together, as each launch keeps an accelerator waiting. Otherwise
        only one weight of each shape is compiled, which a CPU finishes far sooner.
        """
        settings, extended = self._settings, self._strategy.extended
        pairs = list(zip(replica_gradients, self.weights, strict=True))
        gradients = extended.batch_reduce_to(tf.distribute.ReduceOp.SUM, pairs)
        local = [self._strategy.experimental_local_results(g)[0] for g in gradients]
        loss_scale = tf.identity(self.loss_scale)
        squares = _compiled_squares(*local) if as_one else list(map(_sum_of_squares, local))
        norm = tf.sqrt(tf.reduce_sum(squares)) / loss_scale
        finite = tf.math.is_finite(norm)
        scale = settings.clip_norm / tf.maximum(norm, settings.clip_norm) / loss_scale

        rates = {depth: self._rate_at(depth, rate) for depth in set(self._depths)}
        updates = self._updates + tf.cast(finite, tf.int64)
        self._updates.assign(updates)
        corrections = tf.ones([2])
        if settings.bias_correction:
            powers = tf.constant([_BETA_1, _BETA_2], tf.float64) ** tf.cast(updates, tf.float64)
            corrections = tf.cast(1 / (1 - powers), tf.float32)
        shared = (finite, scale, corrections, tf.constant(settings.adam_epsilon))
        decays = {decay: tf.constant(decay) for decay in self._decays}
        states = zip(self.weights, self._means, self._squares, gradients, strict=True)
        parts = [
            (*state, decays[decay], rates[depth])
            for state, decay, depth in zip(states, self._decays, self._depths, strict=True)
        ]
        for together in [parts] if as_one else [[part] for part in parts]:
            extended.update(self._updates, _update, (together, *shared), group=False)

        if not self._scale_loss:
            return finite
        growth = tf.where(updates % _LOSS_SCALE_PATIENCE == 0, 2.0, 1.0)
        self.loss_scale.assign(loss_scale * tf.where(finite, growth, 0.5))
        return finite | (loss_scale > 1)

    def _rate_at(self, depth: int, rate: tf.Tensor) -> tf.Tensor:
        """The top layer learns with the heads, from the start and at the full rate."""
        settings, below = self._settings, max(depth - 1, 0)
        if depth == HEADS and settings.head_learning_rate:
            return rate * (settings.head_learning_rate / settings.learning_rate)
        rate *= settings.layer_decay**below
        if not (settings.gradual_unfreezing and below):
            return rate
        thaw = below * settings.steps // (2 * (max(self._depths) - 1))
        return tf.where(self._updates < thaw, 0.0, rate)


def _sum_of_squares(gradient: tf.Tensor) -> tf.Tensor:
    if gradient.dtype == tf.float32:
        return 2 * tf.nn.l2_loss(gradient)
    return _compiled_squares(gradient)


@tf.function(jit_compile=True, autograph=False)
def _compiled_squares(*gradients: tf.Tensor) -> tf.Tensor:
    return sum(tf.reduce_sum(tf.square(tf.cast(each, tf.float32))) for each in gradients)


def _update(_: tf.Variable, parts: Sequence[Sequence[tf.Tensor]], *shared: tf.Tensor) -> None:
    """On one device. A part is a weight, its two moments, its gradient, its decay and its rate."""
    # Given a distributed variable, tf.function goes on using the first that it met of that shape.
    _compiled_update([(w.handle, m.handle, v.handle, *rest) for w, m, v, *rest in parts], *shared)


@tf.function(jit_compile=True, autograph=False)
def _compiled_update(parts: Sequence[Sequence[tf.Tensor]], *shared: tf.Tensor) -> None:
    for part in parts:
        _update_in_place(*part, *shared)


def _update_in_place(
    weight_handle: tf.Tensor,
    mean_handle: tf.Tensor,
    square_handle: tf.Tensor,
    gradient: tf.Tensor,
    decay: tf.Tensor,
    rate: tf.Tensor,
    finite: tf.Tensor,
    scale: tf.Tensor,
    corrections: tf.Tensor,
    epsilon: tf.Tensor,
) -> None:
    handles = weight_handle, mean_handle, square_handle
    weight, mean, square = (
        tf.raw_ops.ReadVariableOp(resource=h, dtype=tf.float32) for h in handles
    )
    gradient = tf.cast(gradient, tf.float32) * scale
    m = tf.where(finite, _BETA_1 * mean + (1 - _BETA_1) * gradient, mean)
    v = tf.where(finite, _BETA_2 * square + (1 - _BETA_2) * tf.square(gradient), square)
    direction = m * corrections[0] / (tf.sqrt(v * corrections[1]) + epsilon) + decay * weight
    weight = tf.where(finite, weight - rate * direction, weight)
    for handle, value in zip(handles, (weight, m, v), strict=True):
        tf.raw_ops.AssignVariableOp(resource=handle, value=value)
