"""The library leaves the process that calls it as it found it."""

import json
import logging
import os
import subprocess
import sys

import pytest

from after_tf.runtime import import_tensorflow, processor_flags

PROGRAM = """
import gc, json, logging, os, random, sys
import numpy as np
import after_tf.runtime

def process():
    return {
        "environment": dict(os.environ),
        "levels": [logging.getLogger(n).getEffectiveLevel() for n in ("", "absl", "after_tf")],
        "collector": [gc.isenabled(), gc.get_freeze_count(), gc.get_threshold()],
        "numpy": hash(np.random.get_state()[1].tobytes()),
    }

def tensorflow():
    import keras, tensorflow as tf
    from tensorflow.python.eager import context
    from tensorflow.python.util import _pywrap_util_port
    return {
        "onednn": _pywrap_util_port.IsMklEnabled(),
        "level": tf.get_logger().level,
        "options": tf.config.optimizer.get_experimental_options(),
        "jit": tf.config.optimizer.get_jit(),
        "tensor_float_32": tf.config.experimental.tensor_float_32_execution_enabled(),
        "devices": tf.config.get_visible_devices(),
        "seed": context.global_seed(),
        "policy": keras.config.dtype_policy().name,
        "backend": keras.backend.backend(),
    }

random.seed(12345)
first = process()
after_tf.runtime.import_tensorflow()  # As the API's first use of it does.
started = process(), tensorflow()
config = after_tf.RunConfig(task="demo", backbone=sys.argv[1], max_steps=2, output_dir=sys.argv[2])
after_tf.fine_tune(config, quiet=True).predict("Where is my parcel?")
# Keras draws from Python's generator, which must still be on the caller's sequence.
drawn, sequence = random.getrandbits(32), random.Random(12345)
assert any(sequence.getrandbits(32) == drawn for _ in range(100_000)), "It was seeded again."
print(json.dumps([first, *started, process(), tensorflow()]))
"""
OURS = ("TF_CPP_MIN_LOG_LEVEL", "KERAS_BACKEND", "TF_ENABLE_ONEDNN_OPTS")
# TensorFlow, Keras and scikit-learn set these as they are imported, by anyone.
THEIRS = ("ENABLE_RUNTIME_UPTIME_TELEMETRY", "TF2_BEHAVIOR", "TPU_ML_PLATFORM", "HDF5_", "KMP_")


def python(program, *arguments, **variables):
    environment = {k: v for k, v in os.environ.items() if k not in OURS} | variables
    line = [sys.executable, "-c", program, *arguments]
    done = subprocess.run(line, capture_output=True, text=True, env=environment, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_training_and_predicting_change_nothing_in_the_process(tiny_bert, tmp_path):
    printed = python(PROGRAM, tiny_bert, tmp_path / "run")
    first, started, tensorflow_before, last, tensorflow_after = json.loads(printed)
    assert tensorflow_before["onednn"] or "avx2" not in processor_flags()
    for state in (first, started, last):
        variables = state["environment"].items()
        state["environment"] = {k: v for k, v in variables if not k.startswith(THEIRS)}
    for key in first:
        assert first[key] == started[key] == last[key], key
    assert tensorflow_before == tensorflow_after
    assert tensorflow_after["level"] == logging.NOTSET


@pytest.mark.slow
def test_another_backend_in_the_environment_stays_there_and_is_not_used():
    program = """
import os, after_tf.runtime
after_tf.runtime.import_tensorflow()
import keras
print(keras.backend.backend(), os.environ["KERAS_BACKEND"])
"""
    printed = python(program, TF_CPP_MIN_LOG_LEVEL="0", KERAS_BACKEND="torch")
    assert printed == "tensorflow torch\n"


def test_keras_already_imported_with_another_backend_is_an_error(monkeypatch):
    import_tensorflow()
    monkeypatch.setattr("keras.backend.backend", lambda: "jax")
    with pytest.raises(RuntimeError, match=r"imported Keras with jax\. Set KERAS_BACKEND"):
        import_tensorflow()
