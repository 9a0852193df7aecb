"""Turns off those of the graph optimiser's rewrites that do harm, around the calls concerned."""

import contextlib
from collections.abc import Iterator

import tensorflow as tf
from tensorflow.python.eager import context

from after_tf.runtime import processor_flags


def in_fixed_order() -> contextlib.AbstractContextManager[None]:
    """The graph optimiser merges chains of additions into AddN, which starts from whichever input
    it may overwrite. That depends on thread timing, and a run could not be repeated to the bit."""
    return _options(arithmetic_optimization="OFF")


def without_slow_fusion() -> contextlib.AbstractContextManager[None]:
    """With AVX2 alone, oneDNN's fused product, bias and GELU take twice as long as the three."""
    flags = processor_flags()
    slow = "avx2" in flags and "avx512f" not in flags and not tf.config.get_visible_devices("GPU")
    return _options(remapping="OFF") if slow else contextlib.nullcontext()


def without_rewrites() -> contextlib.AbstractContextManager[None]:
    """The graph optimiser takes a second or more over a step, which a short run never regains."""
    return _options(disable_meta_optimizer=True)


@contextlib.contextmanager
def _options(**rewrites: str | bool) -> Iterator[None]:
    """For this thread alone: TensorFlow's public switch would change the whole process."""
    current = context.context()
    before = current.function_call_options
    config = tf.compat.v1.ConfigProto.FromString(before.config_proto_serialized)
    for name, value in rewrites.items():
        setattr(config.graph_options.rewrite_options, name, value)
    current.function_call_options = context.FunctionCallOptions(config_proto=config)
    try:
        yield
    finally:
        current.function_call_options = before
