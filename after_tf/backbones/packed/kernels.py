"""The element-wise stretches between an encoder's matrix products.

Each is written once, in plain TensorFlow, and computes in float32 whatever its inputs' type.
Inference and short runs use it as it is. Long runs use it through `fuse`, which makes fewer passes
over memory. The matrix products stay outside XLA, which is slower at them.
"""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf


def _gelu(x: tf.Tensor) -> tf.Tensor:
    # tf.nn.gelu goes through erfc, which takes twice as long. In this form the graph optimiser
    # also merges it into the matrix product before it.
    return 0.5 * x * (1.0 + tf.math.erf(x * 0.7071067811865476))


ACTIVATIONS: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
    "gelu": _gelu,
    "gelu_tanh": functools.partial(tf.nn.gelu, approximate=True),
    "relu": tf.nn.relu,
}

_MASKED = -1e9


def dropout(x: tf.Tensor, key: tf.Tensor | None, rate: float) -> tf.Tensor:
    """Dropout whose mask is a hash of `key` (two uint32) and each element's index.

    A few integer operations an element cost far less than TensorFlow's generators, and the
    backward pass recomputes the mask instead of storing it. The multipliers are those of
    Chris Wellons's `lowbias32`.
    """
    if key is None or rate == 0:
        return x
    columns = tf.shape(x)[-1]
    starts = tf.cast(tf.range(tf.size(x) // columns) * columns, tf.uint32) + key[0]
    bits = tf.reshape(starts[:, None] + tf.cast(tf.range(columns), tf.uint32), tf.shape(x))
    bits = (bits ^ tf.bitwise.right_shift(bits, 16) ^ key[1]) * 0x7FEB352D
    bits = (bits ^ tf.bitwise.right_shift(bits, 15)) * 0x846CA68B
    kept = tf.cast(tf.bitwise.right_shift(bits, 8), tf.int32) >= round(rate * 2**24)
    return x * (tf.cast(kept, x.dtype) / (1 - rate))


def layer_norm(x: tf.Tensor, scale: tf.Tensor, offset: tf.Tensor, epsilon: float) -> tf.Tensor:
    centred = x - tf.reduce_mean(x, -1, keepdims=True)
    variance = tf.reduce_mean(tf.square(centred), -1, keepdims=True)
    return centred * tf.math.rsqrt(variance + epsilon) * scale + offset


def _float32(x: tf.Tensor) -> tf.Tensor:
    return tf.cast(x, tf.float32)


def normalize_embeddings(
    x: tf.Tensor,
    scale: tf.Tensor,
    offset: tf.Tensor,
    key: tf.Tensor | None,
    *,
    rate: float,
    epsilon: float,
    dtype: str,
) -> tf.Tensor:
    return tf.cast(dropout(layer_norm(x, scale, offset, epsilon), key, rate), dtype)


def add_and_normalize(
    x: tf.Tensor,
    bias: tf.Tensor,
    residual: tf.Tensor,
    scale: tf.Tensor,
    offset: tf.Tensor,
    key: tf.Tensor | None,
    *,
    rate: float,
    epsilon: float,
) -> tf.Tensor:
    summed = dropout(tf.nn.bias_add(_float32(x), bias), key, rate) + _float32(residual)
    return tf.cast(layer_norm(summed, scale, offset, epsilon), x.dtype)


def activate(x: tf.Tensor, bias: tf.Tensor, *, activation: str) -> tf.Tensor:
    return tf.cast(ACTIVATIONS[activation](tf.nn.bias_add(_float32(x), bias)), x.dtype)


def attention_bias(visible: tf.Tensor) -> tf.Tensor:
    """What to add to the scores so that only `visible` [rows, queries, keys] keys count."""
    return (1.0 - tf.cast(visible[:, None], tf.float32)) * _MASKED


def attention_weights(
    scores: tf.Tensor,
    bias: tf.Tensor,
    key: tf.Tensor | None,
    *,
    rate: float,
    scale: float,
    learns_bias: bool = False,
) -> tf.Tensor:
    """Softmax over `scores` [rows, heads, queries, keys]. A mere mask needs no gradient."""
    if not learns_bias:
        bias = tf.stop_gradient(bias)
    weights = tf.nn.softmax(_float32(scores) * scale + bias)
    return tf.cast(dropout(weights, key, rate), scores.dtype)


def attention_shares(scores: tf.Tensor, bias: tf.Tensor, *, scale: float) -> tf.Tensor:
    """The same without dropout."""
    return attention_weights(scores, bias, None, rate=0, scale=scale)


def normalize(x: tf.Tensor, scale: tf.Tensor, *, epsilon: float, dtype: str) -> tf.Tensor:
    """A layer norm without an offset."""
    return tf.cast(layer_norm(x, scale, tf.zeros([]), epsilon), dtype)


def add_dropped(
    x: tf.Tensor, residual: tf.Tensor, key: tf.Tensor | None, *, rate: float
) -> tf.Tensor:
    return dropout(_float32(x), key, rate) + residual


def gate(x: tf.Tensor, *, activation: str) -> tf.Tensor:
    """The first half of each row, activated, times the second (Shazeer, 2020)."""
    first, second = tf.split(_float32(x), 2, -1)
    return tf.cast(ACTIVATIONS[activation](first) * second, x.dtype)


def rotate(x: tf.Tensor, cosines: tf.Tensor, sines: tf.Tensor) -> tf.Tensor:
    """Rotary positions (Su et al., 2021), which pair the two halves of each row."""
    first, second = tf.split(_float32(x), 2, -1)
    cosines, sines = tf.stop_gradient(cosines), tf.stop_gradient(sines)
    turned = [first * cosines - second * sines, second * cosines + first * sines]
    return tf.cast(tf.concat(turned, -1), x.dtype)


@functools.cache
def traced(kernel: Callable[..., tf.Tensor], **settings: Any) -> Callable[..., tf.Tensor]:
    """Spares tracing a kernel, and its gradient, again for each layer."""
    return tf.function(
        functools.partial(kernel, **settings), autograph=False, reduce_retracing=True
    )


@functools.cache
def fuse(kernel: Callable[..., tf.Tensor], **settings: Any) -> Callable[..., tf.Tensor]:
    """Compiles a kernel, and its gradient, with XLA. Only the inputs are kept between the two."""
    plain = functools.partial(kernel, **settings)
    forward = tf.function(plain, jit_compile=True, autograph=False, reduce_retracing=True)

    @tf.function(jit_compile=True, autograph=False, reduce_retracing=True)
    def backward(upstream: tf.Tensor, *inputs: tf.Tensor) -> list[tf.Tensor]:
        sources = [x for x in inputs if x.dtype.is_floating]
        with tf.GradientTape() as tape:
            tape.watch(sources)
            output = plain(*inputs)
        return tape.gradient(output, sources, upstream)

    @tf.custom_gradient
    def fused(*inputs: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
        def gradient(upstream: tf.Tensor) -> list[tf.Tensor | None]:
            found = iter(backward(tf.convert_to_tensor(upstream), *inputs))
            return [next(found) if x.dtype.is_floating else None for x in inputs]

        # Without stop_gradient, TensorFlow also derives a gradient of its own, and stores
        # every intermediate value for it.
        return forward(*map(tf.stop_gradient, inputs)), gradient

    return fused
