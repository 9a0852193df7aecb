"""However an update is laid out, over devices, processes or turns, it is the same update."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import after_tf
from after_tf import RunConfig
from after_tf.data.catalogue.named_tasks import DEMO_FOLDER
from after_tf.storage.run_folder import RunFolder
from after_tf.training import fine_tuning
from after_tf.training.distribution.shards import balance
from after_tf.training.plan import plan_run
from after_tf.training.progress import Progress

# Batches of 299 end each epoch of the demo's 300 rows on one row, which leaves shards empty. Every
# gradient of these first updates is long enough to be clipped.
OPTIONS = {
    "task": "demo",
    "recipe": "paper",
    "dropout": 0,
    "max_steps": 6,
    "max_length": 16,
    "batch_size": 299,
    "auxiliary_ratio": 0.1,
    "learning_rate": 1e-4,
    "clip_norm": 0.02,
    "precision": "float32",
}
# Logical devices can be set only before TensorFlow starts, hence a process of its own.
SCRIPT = """
import gc, json, sys
gc.disable()  # Collecting costs seconds, and the process is short-lived.
import numpy as np
import tensorflow as tf
cpu, = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from after_tf import RunConfig
from after_tf.training.distribution.hardware import make_strategy
from after_tf.training.plan import plan_run
from after_tf.training.progress import Progress
from after_tf.training.trainer import Trainer

def config(name, **changes):
    return RunConfig(**json.loads(sys.argv[2]) | changes, output_dir=f"{sys.argv[1]}/{name}")

def trainer(name, devices, precision="float32", **changes):
    strategy = make_strategy("mirrored")
    assert strategy.num_replicas_in_sync == 2
    if devices == 1:  # No strategy at all, so that a fault of distribution cannot be on both sides.
        strategy = tf.distribute.get_strategy()
    return Trainer(plan_run(config(name, **changes)), strategy, precision)

def save(name, model):
    weights = np.concatenate([w.numpy() for w in model.weights], axis=None)
    np.save(f"{sys.argv[1]}/{name}.npy", weights)

one = trainer("one", 1)
save("untrained", one.model)
save("one", one.fit(Progress()))
save("two", trainer("two", 2).fit(Progress()))
save("accumulated", trainer("accumulated", 1, accumulation_steps=3).fit(Progress()))
save("static", trainer("static", 2, accumulation_steps=2, static_shapes=True).fit(Progress()))

# One replica's only row has a label so far off that its gradient overflows in float16.
half = trainer("half", 2, "mixed_float16", auxiliary="none", auxiliary_ratio=None, batch_size=2)
step, optimizer, batch = half.loop.step, half.loop.optimizer, next(iter(half.loop.batches(0)))
half.model.task_head.bias.assign([30.0, 0, 0, 0])
optimizer.loss_scale.assign(2.0**24)
def copies(variable):
    return [part.numpy().tolist() for part in variable.values]
seen = []
for labels in ([0, 1], [0, 0]):
    result = step(batch | {"task": tf.constant(labels)}, 0, 0.1)
    seen.append([result.finite, copies(optimizer.loss_scale), copies(optimizer._updates)])
print(json.dumps(seen))
gc.freeze()
"""


@pytest.fixture(scope="module")
def trained(tiny_bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("layouts")
    line = [
        sys.executable,
        "-c",
        SCRIPT,
        folder,
        json.dumps(OPTIONS | {"backbone": str(tiny_bert)}),
    ]
    done = subprocess.run(line, capture_output=True, text=True, timeout=280)
    assert done.returncode == 0, done.stderr
    return folder, done


def assert_same_as_one_device(folder, weights):
    one, untrained = np.load(folder / "one.npy"), np.load(folder / "untrained.npy")
    assert np.abs(one - untrained).max() > 1e-3
    np.testing.assert_allclose(weights, one, atol=1e-5, equal_nan=False)


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["two", "accumulated", "static"])
def test_devices_accumulation_and_static_shapes_give_the_same_weights(trained, layout):
    folder, _ = trained
    assert_same_as_one_device(folder, np.load(folder / f"{layout}.npy"))


@pytest.mark.slow
def test_an_overflow_on_one_replica_is_skipped_by_both(trained):
    overflowed, fitted = json.loads(trained[1].stdout)
    assert overflowed == [True, [2**23] * 2, [0, 0]]
    assert fitted == [True, [2**23] * 2, [1, 1]]


def start_workers(folder, backbone, options=OPTIONS):
    """Each has a run folder of its own, as on machines that share no disk."""
    with socket.socket() as first, socket.socket() as second:
        for listener in (first, second):
            listener.bind(("127.0.0.1", 0))
        addresses = [f"127.0.0.1:{each.getsockname()[1]}" for each in (first, second)]
    flags = [f"--{name}={value}" for name, value in (options | {"backbone": backbone}).items()]
    line = [sys.executable, "-m", "after_tf.train", "--strategy=multi_worker", *flags]
    tasks = [{"type": "worker", "index": index} for index in range(2)]
    return [
        subprocess.Popen(
            [*line, "--checkpoint_steps=1", f"--output_dir={folder}/{task['index']}"],
            env={
                **os.environ,
                "TF_CONFIG": json.dumps({"cluster": {"worker": addresses}, "task": task}),
            },
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        for task in tasks
    ]


def finish(workers):
    try:
        return [(*worker.communicate(timeout=140), worker.returncode) for worker in workers]
    finally:
        for worker in workers:
            worker.kill()


@pytest.mark.slow
def test_two_workers_recover_from_a_kill_and_give_the_same_weights(trained, tiny_bert, tmp_path):
    chief, other = workers = start_workers(tmp_path, tiny_bert)
    state, deadline = tmp_path / "0/checkpoints/state.json", time.monotonic() + 140
    while not state.exists() and chief.poll() is None and time.monotonic() < deadline:
        time.sleep(0.002)
    other.send_signal(signal.SIGKILL)
    (_, said, status), _ = finish(workers)
    assert status == 1 and "Another worker has stopped" in said, said

    (printed, said, status), follower = finish(start_workers(tmp_path, tiny_bert))
    assert (status, follower[0], follower[2]) == (0, "", 0), said + follower[1]
    assert "2 CPU devices" in said and json.loads(printed)["resumed_from_step"] >= 1
    assert not (tmp_path / "1").exists()
    model = after_tf.load(tmp_path / "0").load_model()
    weights = np.concatenate([w.numpy() for w in model.weights], axis=None)
    assert_same_as_one_device(trained[0], weights)


@pytest.mark.slow
def test_two_workers_self_train_as_one_does(tiny_bert, tmp_path):
    options = {
        "task": "demo",
        "auxiliary": "none",
        "unlabelled": DEMO_FOLDER / "auxiliary.txt",
        "select_by": "metric",
        "max_steps": 2,
        "evaluation_steps": 40,
        "max_length": 16,
        "dropout": 0,
        "precision": "float32",
    }
    workers = start_workers(tmp_path, tiny_bert, options)
    alone = plan_run(RunConfig(**options, backbone=tiny_bert, output_dir=tmp_path / "alone"))
    fine_tuning.train(alone, Progress(quiet=True))
    (_, said, status), follower = finish(workers)
    assert (status, follower[2]) == (0, 0), said + follower[1]
    one, two = (
        folder.read_config()["self_training"]
        for folder in (alone.folder, RunFolder(tmp_path / "0"))
    )
    assert one["score"] != one["needed"]
    assert two == pytest.approx(one | {"seconds": two["seconds"]})


def test_shards_are_balanced_by_tokens_and_not_by_rows():
    generator = np.random.default_rng(0)
    for count in (2, 3, 8):
        lengths = np.concatenate([generator.integers(3, 20, 32), generator.integers(30, 128, 32)])
        shards = balance(lengths, count)
        assert sorted(np.concatenate(shards)) == list(range(64))
        assert np.ptp([lengths[rows].sum() for rows in shards]) <= 0.02 * lengths.sum() / count
