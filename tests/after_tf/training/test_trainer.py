import json

import numpy as np
import pytest
import tensorflow as tf

from after_tf.data.catalogue.named_tasks import load_task
from after_tf.errors import DivergedError
from after_tf.training import supervisor
from after_tf.training.progress import Progress
from after_tf.training.resuming import Checkpoints, TrainingState


def history(folder):
    return [json.loads(line) for line in (folder / "history.jsonl").read_text().splitlines()]


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_good_checkpoint(
    make_trainer, tmp_path, monkeypatch
):
    monkeypatch.setattr(supervisor, "CHECKPOINT_SECONDS", 0)
    # The first update has a rate of 0, and the second wrecks the weights while leaving them finite.
    run = make_trainer(output_dir=tmp_path, learning_rate=1e30, max_steps=20)
    before = run.model.task_head.kernel.numpy()
    with pytest.raises(DivergedError, match=r"update 3.*checkpoint, of update 1, is kept"):
        run.fit(Progress(quiet=True))
    Checkpoints(tmp_path / "checkpoints").read("step", 1, run.model.trainable_variables)
    np.testing.assert_array_equal(run.model.task_head.kernel, before)


@pytest.mark.slow
def test_float16_learns_and_the_model_returned_is_the_best_and_not_the_last(make_trainer, tmp_path):
    flags = {"select_by": "loss", "learning_rate": 7e-3, "max_steps": 75, "evaluation_steps": 15}
    run = make_trainer(
        "mixed_float16", output_dir=tmp_path, auxiliary="none", head_start="random", **flags
    )
    model = run.fit(Progress(quiet=True))
    losses = [record["dev_loss"] for record in history(tmp_path) if "dev_loss" in record]
    assert min(losses) < losses[-1] - 0.05 and min(losses) < 1.2  # Guessing gives 1.39.
    dev = load_task("demo", None).splits["dev"]
    logits = model(model.tokenizer(tf.constant(dev.texts[0])))["task"]
    loss = tf.nn.sparse_softmax_cross_entropy_with_logits(dev.labels, logits).numpy().mean()
    assert loss == pytest.approx(min(losses), abs=0.01)


def test_a_checkpoint_counts_only_once_committed(tmp_path):
    variable, checkpoints = tf.Variable(1.0), Checkpoints(tmp_path)
    for kind in ("step", "best"):
        checkpoints.write(kind, 10, [variable])
    checkpoints.commit(TrainingState(step=10, best_step=10))
    variable.assign(2.0)
    for kind, step in (("best", 15), ("best", 20), ("step", 20)):
        checkpoints.write(kind, step, [variable])

    after_crash = Checkpoints(tmp_path)
    after_crash.read("best", after_crash.state().best_step, [variable])
    assert (after_crash.state().step, variable.numpy()) == (10, 1.0)
    checkpoints.commit(TrainingState(step=20, best_step=20))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["best-20", "state.json", "step-20"]


@pytest.mark.parametrize(("updates", "compiles"), [(100, False), (100_000, True)])
def test_only_a_long_run_compiles_its_kernels(make_trainer, updates, compiles):
    run = make_trainer(max_steps=updates, head_start="random")
    assert run.model.encoder.fuses_kernels == compiles
