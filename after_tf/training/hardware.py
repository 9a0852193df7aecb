"""Which devices a run uses, and at what precision."""

import os
import time
from pathlib import Path

import tensorflow as tf


def make_strategy(name: str) -> tf.distribute.Strategy:
    gpus = tf.config.list_logical_devices("GPU")
    if name == "mirrored" or len(gpus) > 1:
        return tf.distribute.MirroredStrategy(gpus or tf.config.list_logical_devices("CPU"))
    return tf.distribute.get_strategy()


def choose_precision(requested: str) -> str:
    """Resolves `auto` to the narrowest type that the hardware multiplies natively."""
    if requested != "auto":
        return requested
    if gpus := tf.config.get_visible_devices("GPU"):
        details = map(tf.config.experimental.get_device_details, gpus)
        oldest = min(detail.get("compute_capability") or (0, 0) for detail in details)
        if oldest >= (8, 0):
            return "mixed_bfloat16"
        return "mixed_float16" if oldest >= (7, 0) else "float32"
    info = Path("/proc/cpuinfo")
    flags = set(info.read_text().split()) if info.exists() else set()
    # TensorFlow reaches those instructions only through oneDNN.
    native = "avx512_bf16" in flags and os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"
    return "mixed_bfloat16" if native else "float32"


def on_cpu() -> bool:
    return not tf.config.list_logical_devices("GPU")


def matmul_rate(precision: str) -> float:
    """Floating-point operations a second, from a few products of an encoder's size."""
    x = tf.ones([768, 768], precision.removeprefix("mixed_"))
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        tf.matmul(x, x).numpy()
        seconds.append(time.perf_counter() - start)
    return 2 * 768**3 / min(seconds)
