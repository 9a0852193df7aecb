"""Which devices a run uses, and at what precision."""

import functools
import json
import os
import time

import tensorflow as tf

from after_tf.data.findings import counted
from after_tf.errors import InputError
from after_tf.runtime import ACCELERATOR_VARIABLE, machine_has_gpu, processor_flags


def make_strategy(name: str) -> tf.distribute.Strategy:
    """For `multi_worker` and on a TPU, call it before anything else has used TensorFlow."""
    strategy = _strategy(name)
    if (given := os.environ.get(ACCELERATOR_VARIABLE)) and device_kind(strategy) == "CPU":
        raise InputError(
            f"This step was given the accelerator {given}, and would train on the CPU. A GPU needs "
            "an image built with --build-arg GPU=1, and a TPU one with after_tf's tpu extra and "
            "the strategy auto or tpu."
        )
    return strategy


def device_kind(strategy: tf.distribute.Strategy | None = None) -> str:
    """What trains. TensorFlow uses a GPU unasked, but a TPU only through its strategy."""
    if isinstance(strategy, tf.distribute.TPUStrategy):
        return "TPU"
    return "GPU" if tf.config.get_visible_devices("GPU") else "CPU"


def describe_devices(strategy: tf.distribute.Strategy) -> str:
    kind = device_kind(strategy)
    devices = counted(strategy.num_replicas_in_sync, f"{kind} device", f"{kind} devices")
    if kind == "CPU" and machine_has_gpu():
        return f"{devices}. TensorFlow cannot use this machine's GPU: install the gpu extra"
    return devices


def _strategy(name: str) -> tf.distribute.Strategy:
    if name == "multi_worker":
        return _multi_worker_strategy()
    if name == "tpu" or (name == "auto" and tf.config.get_visible_devices("TPU")):
        return _tpu_strategy()
    gpus = tf.config.list_logical_devices("GPU")
    if name == "mirrored" or len(gpus) > 1:
        return tf.distribute.MirroredStrategy(gpus or tf.config.list_logical_devices("CPU"))
    return tf.distribute.get_strategy()


@functools.cache
def _multi_worker_strategy() -> tf.distribute.Strategy:
    try:
        settings = json.loads(os.environ["TF_CONFIG"])
        settings["cluster"][settings["task"]["type"]][int(settings["task"]["index"])]
        if not set(settings["cluster"]) <= {"chief", "worker"}:
            raise ValueError
    except (KeyError, IndexError, TypeError, ValueError):
        raise InputError(
            "--strategy=multi_worker needs TF_CONFIG to list the workers and name this one, as in "
            '{"cluster": {"worker": ["host1:2222", "host2:2222"]}, "task": {"type": "worker", '
            '"index": 0}}.'
        ) from None
    try:
        return tf.distribute.MultiWorkerMirroredStrategy()
    except RuntimeError as error:
        raise InputError(
            f"The workers could not be joined ({error}). No TensorFlow op may run before that, and "
            "downloading a KerasNLP preset runs some: give --backbone the preset's folder."
        ) from error


@functools.cache
def _tpu_strategy() -> tf.distribute.Strategy:
    """The TPU of this machine, as on a TPU VM or a Kubernetes TPU node."""
    if not tf.config.list_physical_devices("TPU"):
        raise InputError(
            "--strategy=tpu found no TPU on this machine. It needs a TPU VM, and after_tf's "
            "tpu extra."
        )
    resolver = tf.distribute.cluster_resolver.TPUClusterResolver(tpu="local")
    tf.config.experimental_connect_to_cluster(resolver)
    tf.tpu.experimental.initialize_tpu_system(resolver)
    return tf.distribute.TPUStrategy(resolver)


def choose_precision(requested: str, strategy: tf.distribute.Strategy | None = None) -> str:
    """Resolves `auto` to the narrowest type that the strategy's devices multiply natively."""
    if requested != "auto":
        return requested
    if device_kind(strategy) == "TPU":
        return "mixed_bfloat16"
    if gpus := tf.config.get_visible_devices("GPU"):
        details = map(tf.config.experimental.get_device_details, gpus)
        oldest = min(detail.get("compute_capability") or (0, 0) for detail in details)
        if oldest >= (8, 0):
            return "mixed_bfloat16"
        return "mixed_float16" if oldest >= (7, 0) else "float32"
    # TensorFlow reaches those instructions only through oneDNN.
    native = "avx512_bf16" in processor_flags() and os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"
    return "mixed_bfloat16" if native else "float32"


def matmul_rate(precision: str) -> float:
    """Floating-point operations a second, from a few products of an encoder's size."""
    x = tf.ones([768, 768], precision.removeprefix("mixed_"))
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        tf.matmul(x, x).numpy()
        seconds.append(time.perf_counter() - start)
    return 2 * 768**3 / min(seconds)
