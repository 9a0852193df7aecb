import json

import numpy as np
import pytest
import tensorflow as tf

from after_tf import RunConfig
from after_tf.backbones.packed.summation import fixed_summation_order
from after_tf.config.settings import resolve
from after_tf.data.batches import training_batches
from after_tf.errors import DivergedError
from after_tf.training import supervisor
from after_tf.training.optimizer import AdamW
from after_tf.training.plan import plan_run
from after_tf.training.progress import Progress
from after_tf.training.resuming import Checkpoints, TrainingState
from after_tf.training.step import TrainStep
from after_tf.training.trainer import Trainer


def trainer(folder, precision="float32", **flags):
    plan = plan_run(RunConfig(task="demo", backbone="bert-tiny", output_dir=folder, **flags))
    return Trainer(plan, tf.distribute.get_strategy(), precision, Progress(quiet=True))


def history(folder):
    return [json.loads(line) for line in (folder / "history.jsonl").read_text().splitlines()]


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_good_checkpoint(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(supervisor, "CHECKPOINT_SECONDS", 0)
    # The first update has a rate of 0, and the second wrecks the weights while leaving them finite.
    run = trainer(tmp_path, learning_rate=1e30, max_steps=20)
    before = run.model.task_head.kernel.numpy()
    with pytest.raises(DivergedError, match=r"update 3.*checkpoint, of update 1, is kept"):
        run.fit()
    Checkpoints(tmp_path / "checkpoints").read("step", 1, run.model.trainable_variables)
    np.testing.assert_array_equal(run.model.task_head.kernel, before)


def test_float16_learns_and_the_model_returned_is_the_best_and_not_the_last(tmp_path):
    flags = {"recipe": "paper", "learning_rate": 1e-3, "max_steps": 90, "batch_size": 20}
    run = trainer(tmp_path, "mixed_float16", auxiliary="none", **flags)
    model = run.fit()
    losses = [record["dev_loss"] for record in history(tmp_path) if "dev_loss" in record]
    assert min(losses) < losses[-1] - 0.05 and min(losses) < 1.1
    dev = plan_run(RunConfig(task="demo", backbone="bert-tiny")).data.splits["dev"]
    logits = model(model.tokenizer(tf.constant(dev.texts[0])))["task"]
    loss = tf.nn.sparse_softmax_cross_entropy_with_logits(dev.labels, logits).numpy().mean()
    assert loss == pytest.approx(min(losses), abs=0.01)


def test_dropout_follows_the_step_and_class_weights_scale_the_loss(tmp_path):
    run = trainer(tmp_path, auxiliary="none")
    labels = np.zeros(300, "int32")
    batches = training_batches(run.tokens["train"], labels, None, batch_size=16, seed=0)
    settings = resolve(RunConfig(task="demo"), rows=300, width=128, longest=128)
    optimizer, strategy = (
        AdamW(run.model.trainable_variables, settings),
        tf.distribute.get_strategy(),
    )
    plain, weighted = (
        TrainStep(
            run.model,
            optimizer,
            strategy,
            adversarial=False,
            seed=0,
            class_weights=weights,
        )
        for weights in (None, [3.0, 1.0, 1.0, 1.0])
    )
    batch = next(iter(batches))
    with fixed_summation_order():
        first, again, later = (plain(*batch, step, 0.0).task_loss for step in (0, 0, 1))
    assert first == again != later
    assert weighted(*batch, 0, 0.0).task_loss == pytest.approx(3 * first, rel=1e-5)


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
