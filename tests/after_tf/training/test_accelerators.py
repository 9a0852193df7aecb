"""What differs on a GPU or a TPU, emulated on the CPU. No test starts a TPU's resolver."""

import os
import re
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.eager import context

from after_tf import runtime
from after_tf.errors import InputError
from after_tf.inference import predictor
from after_tf.inference.full_precision import full_precision
from after_tf.inference.keras_predictor import KerasPredictor
from after_tf.serving import session_probe
from after_tf.serving.warmup import read_warmup, write_warmup
from after_tf.training.distribution import hardware

uses_tf32 = tf.config.experimental.tensor_float_32_execution_enabled


@pytest.fixture(scope="module")
def trainer(make_trainer):
    return make_trainer(static_shapes=True, head_start="random", auxiliary="none")


@pytest.fixture
def attach(monkeypatch):
    """Makes TensorFlow list one accelerator of a kind."""

    def attach(kind):
        devices = {kind: [tf.config.PhysicalDevice(f"/physical_device:{kind}:0", kind)]}
        monkeypatch.setattr(tf.config, "get_visible_devices", lambda asked: devices.get(asked, []))

    tpu = mock.Mock(tf.distribute.TPUStrategy, num_replicas_in_sync=8)
    monkeypatch.setattr(hardware, "_tpu_strategy", lambda: tpu)
    monkeypatch.setattr(hardware, "processor_flags", frozenset)
    return attach


def as_ampere(x):
    """TF32 keeps ten of float32's 23 bits."""
    return tf.bitcast(tf.bitcast(x, tf.int32) & ~0x1FFF, tf.float32) if uses_tf32() else x


def test_scores_and_predictions_are_not_rounded_to_tf32(trainer, monkeypatch):
    model, task, texts = trainer.model, trainer._plan.data.task, [["my parcel is late", "a bill"]]
    exact, summarize = KerasPredictor(model, task)(texts).values, model.encoder.traced()
    monkeypatch.setattr(type(model.encoder), "traced", lambda _: lambda x: as_ampere(summarize(x)))
    np.testing.assert_array_equal(KerasPredictor(model, task)(texts).values, exact)

    answers = tf.constant(exact, tf.float32)
    serve = mock.Mock(side_effect=lambda text: {"probabilities": as_ampere(answers[::-1])})
    serve.structured_outputs = {}
    loaded = mock.Mock(signatures={"serving_default": serve})
    monkeypatch.setattr(predictor, "load_saved_model", lambda _: loaded)
    np.testing.assert_array_equal(predictor.Predictor(Path(), task, 16)(texts).values, answers)
    assert (as_ampere(answers) != answers).numpy().any()  # The caller has TF32 as before.


def test_tf32_stays_off_until_the_last_of_overlapping_predictions_ends():
    first, second = full_precision(), full_precision()
    first.__enter__(), second.__enter__()
    first.__exit__(None, None, None)
    assert not uses_tf32()
    second.__exit__(None, None, None)
    assert uses_tf32()


@pytest.mark.slow
def test_the_probe_hides_every_accelerator_before_tensorflow_loads():
    program = """
import os, runpy, sys
class Watcher:
    def find_spec(self, name, *_):
        if name.startswith("tensorflow."):
            sys.exit(os.environ["CUDA_VISIBLE_DEVICES"] + " " + os.environ["TPU_LOAD_LIBRARY"])
sys.meta_path.insert(0, Watcher())
runpy.run_path(sys.argv[1], run_name="__main__")
"""
    line = [sys.executable, "-c", program, session_probe.__file__]
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": "0,1"}
    done = subprocess.run(line, capture_output=True, text=True, env=environment, timeout=60)
    assert done.stderr == "-1 0\n"


def test_reading_warm_up_requests_does_not_start_the_runtime_that_takes_a_gpu(
    trainer, tmp_path, monkeypatch
):
    write_warmup(tmp_path, trainer._plan.data.task, 16)
    monkeypatch.setattr(context.Context, "ensure_initialized", mock.Mock(side_effect=MemoryError))
    assert read_warmup(tmp_path)
    with pytest.raises(MemoryError):
        tf.data.TFRecordDataset([])


@pytest.mark.parametrize(
    ("given", "inherited"), [({}, "true"), ({"TF_FORCE_GPU_ALLOW_GROWTH": "false"}, "false")]
)
def test_a_command_and_its_trials_take_only_the_gpu_memory_they_use(monkeypatch, given, inherited):
    monkeypatch.setattr(runtime, "_own_process", False)
    with mock.patch.dict(os.environ, given, clear=True):
        runtime.own_process()
        assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == inherited


def test_the_image_looks_for_the_driver_where_gke_and_vertex_mount_it():
    dockerfile = (Path(__file__).parents[3] / "Dockerfile").read_text()
    assert re.search(r"^ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64\b", dockerfile, re.MULTILINE)


@pytest.mark.parametrize(
    ("name", "devices", "precision"),
    [("auto", "8 TPU devices", "mixed_bfloat16"), ("mirrored", "1 CPU device", "float32")],
)
def test_on_a_tpu_machine_the_settings_are_those_of_what_trains(attach, name, devices, precision):
    attach("TPU")
    strategy = hardware.make_strategy(name)
    assert hardware.describe_devices(strategy) == devices
    assert hardware.choose_precision("auto", strategy) == precision
    assert hardware.choose_precision("auto") == "float32"  # `adapt` has no strategy.


def test_a_gpu_is_named_and_so_is_one_that_tensorflow_cannot_use(attach, monkeypatch):
    monkeypatch.setattr(hardware, "machine_has_gpu", lambda: True)
    attach("CPU")
    assert re.match("1 CPU.*gpu extra", hardware.describe_devices(hardware.make_strategy("auto")))
    attach("GPU")
    assert hardware.describe_devices(hardware.make_strategy("auto")) == "1 GPU device"


def test_a_step_that_was_given_an_accelerator_does_not_train_without_it(attach, monkeypatch):
    monkeypatch.setenv("AFTER_TF_ACCELERATOR", "NVIDIA_L4")
    attach("CPU")
    with pytest.raises(InputError, match="NVIDIA_L4, and would train on the CPU"):
        hardware.make_strategy("auto")
    attach("GPU")
    assert hardware.make_strategy("auto").num_replicas_in_sync == 1


def test_a_step_in_static_shapes_launches_its_gradients_their_norm_and_one_update(trainer):
    step = trainer.loop.step
    graph = step._trace(step._deal(next(iter(trainer.loop.batches(0)))).shards).graph
    assert sum("_XlaMustCompile" in op.node_def.attr for op in graph.get_operations()) == 3


def test_the_next_batch_is_dealt_while_the_caller_has_this_one(trainer):
    first, second = trainer.loop.batches(0).take(2)
    asked = threading.Event()

    def batches():
        yield first
        asked.set()
        yield second

    dealt = trainer.loop.step.deal_ahead(batches())
    assert next(dealt).examples == 16 and asked.wait(30)
    assert len(list(dealt)) == 1
