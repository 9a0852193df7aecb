"""The one step, and the objectives that it sums."""

import dataclasses

import numpy as np
import pytest
import tensorflow as tf
from scipy import special
from tensorflow.python.eager import context

from after_tf import AfterModel, RunConfig
from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import load_encoder
from after_tf.config.settings import Facts, resolve
from after_tf.data.batches import Stream, Tokens, training_batches
from after_tf.models.objectives.domain_adversary import DomainAdversary
from after_tf.models.objectives.objective import Objective
from after_tf.models.objectives.task import TaskLoss
from after_tf.storage.run_folder import RunFolder
from after_tf.tasks import TASK_TYPES
from after_tf.tokenizers.template import INPUTS
from after_tf.training.loop import Loop
from after_tf.training.progress import Progress

CLASS_WEIGHTS = [3.0, 1.0, 0.5]
RNG = np.random.default_rng(0)


class Hint(Objective):
    """Pulls the first logit of a third stream's rows towards their `hint`."""

    name, streams, figures = "hint", ("hinted",), ("loss", "logit")

    def measure(self, outputs, batch):
        logits = outputs["task"][:, 0]
        return tf.square(logits - batch["hint"]), logits


def stream(first_id, targets, ratio=1.0):
    """Eight rows of six tokens, from a hundred ids of the stream's own."""
    ids = np.c_[np.full(8, 2), RNG.integers(first_id, first_id + 100, (8, 5))]
    return Stream(Tokens(tf.constant(ids.ravel(), tf.int32), *np.full((2, 8), 6)), targets, ratio)


STREAMS = {
    "labelled": stream(100, {"task": np.arange(8, dtype="int32") % 3}),
    "auxiliary": stream(200, {"domain": np.ones(8, "int32")}, ratio=0.25),
    "hinted": stream(300, {"hint": np.full(8, 2, "float32")}, ratio=0.5),
}


def batches(start=0):
    return training_batches(STREAMS, batch_size=8, seed=0, start=start)


@dataclasses.dataclass
class Training:
    model: AfterModel
    loop: Loop
    batch: dict
    first_graphs: list

    def outputs(self, step):
        """With the dropout of that update."""
        inputs = {name: self.batch[name] for name in INPUTS}
        return self.model(inputs, training=True, seed=tf.constant([0, step]))


@pytest.fixture(scope="module")
def shared(tiny_bert):
    task = TaskLoss(TASK_TYPES["classification"], CLASS_WEIGHTS)
    encoder = load_encoder(find_checkpoint(str(tiny_bert)))
    model = AfterModel(encoder, 3, seed=0, objectives=[task, DomainAdversary(), Hint()])
    # Heads as small as they start would give all rows nearly one loss, however they are weighted.
    for head in (model.task_head, model.domain_head):
        head.kernel.assign(head.kernel * 10)
    config = RunConfig(task="demo", max_steps=30, learning_rate=3e-3)
    loop = Loop(model, batches, resolve(config, Facts(rows=8)), config, "float32")
    batch = next(iter(batches()))
    with context.collect_graphs(optimized=True) as graphs:  # Only a first call gives them.
        loop.step(batch, 0, 0.0)
    return Training(model, loop, batch, graphs)


@pytest.fixture
def training(shared):
    """Its step is traced once, and each test gets the untrained weights."""
    before = [(variable, variable.numpy()) for variable in shared.loop.optimizer.checkpointed]
    yield shared
    for variable, value in before:
        variable.assign(value)


def test_each_objective_is_a_mean_over_its_streams_with_classes_weighted(training):
    outputs, labels = training.outputs(5), training.batch["task"].numpy()[:8]
    task, domain = (-special.log_softmax(outputs[name], 1) for name in ("task", "domain"))
    right = outputs["domain"].numpy().argmax(1)[:10] == [0] * 8 + [1] * 2
    hinted = outputs["task"].numpy()[10:, 0]
    result = training.loop.step(training.batch, 5, 0.0)
    assert (result.examples, result.finite, len(hinted)) == (8, True, 4)
    assert result.figures == pytest.approx(
        {
            "task_loss": (task[range(8), labels] * np.take(CLASS_WEIGHTS, labels)).mean(),
            "domain_loss": (domain[:8, 0].mean() + domain[8:10, 1].mean()) / 2,
            "domain_accuracy": (right[:8].mean() + right[8:].mean()) / 2,
            "hint_loss": np.square(hinted - 2).mean(),
            "hint_logit": hinted.mean(),
        },
        rel=1e-4,
    )


def test_compute_loss_is_the_loss_that_the_step_trains(training):
    figures = training.loop.step(training.batch, 5, 0.0).figures
    # Keras's targets have no third stream: the first ten rows are 8 labelled and 2 auxiliary.
    targets = {name: training.batch[name][:10] for name in ("task", "domain")}
    outputs = {name: logits[:10] for name, logits in training.outputs(5).items()}
    loss = training.model.compute_loss(None, targets, outputs).numpy()
    assert loss == pytest.approx(figures["task_loss"] + figures["domain_loss"], rel=1e-5)


def test_an_objective_with_a_stream_of_its_own_is_trained_and_logged_by_name(training, tmp_path):
    folder = RunFolder(tmp_path)
    training.loop.fit(folder, Progress(quiet=True))
    first, *_, last = folder.read_history()
    names = ["task_loss", "domain_loss", "domain_accuracy", "hint_loss", "hint_logit"]
    assert list(last) == ["step", *names, "learning_rate"]
    assert last["hint_loss"] < first["hint_loss"] / 4 and last["task_loss"] < first["task_loss"]


def test_dropout_follows_the_number_of_the_update(training):
    first, again, later = (training.loop.step(training.batch, step, 0.0) for step in (0, 0, 1))
    assert first == again != later


def test_updates_repeat_to_the_bit(training):
    variables = training.loop.optimizer.checkpointed
    start, ends = [variable.numpy() for variable in variables], set()
    for _ in range(10):
        for variable, value in zip(variables, start, strict=True):
            variable.assign(value)
        for step in range(3):
            training.loop.step(training.batch, step, 1e-2)
        ends.add(b"".join(variable.numpy().tobytes() for variable in variables))
    assert len(ends) == 1 and b"".join(value.tobytes() for value in start) not in ends


def test_sums_keep_their_order_in_the_step_and_tensorflows_options_are_left_alone(training):
    assert not is_rewritten(training.first_graphs)
    assert "arithmetic_optimization" not in tf.config.optimizer.get_experimental_options()
    with context.collect_graphs(optimized=True) as callers_own:
        tf.function(lambda a, b, c: a + b + c, autograph=False)(*tf.unstack(tf.eye(3)))
    assert is_rewritten(callers_own)


def is_rewritten(graphs):
    assert graphs
    return any("ArithmeticOptimizer" in node.name for graph in graphs for node in graph.node)
