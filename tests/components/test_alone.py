"""Components called from Python, with no runner, on generated tickets."""

import itertools
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import filelock
import keras
import numpy as np
import pytest
import tensorflow as tf

import after_tf
from after_tf.errors import LockedError, RefusedError
from after_tf.evaluation.gate import Gate
from after_tf.serving.release import model_digest
from after_tf.serving.saved_model import write_saved_model
from after_tf.studies.search import SearchSpace
from components import Deployment, Evaluator, ExampleGen, InfraValidator, Pusher, Trainer, Tuner
from components.artifacts import InfraBlessing, Model
from pipelines.config import PipelineConfig
from pipelines.rollback import roll_back
from tests.pipelines.team import DEADLINE, HEADER, TRAIN, exports_verified_here, tickets

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def options(tiny_bert, tmp_path_factory):
    """With a dev file only, whose rows the gate therefore takes."""
    folder, rows = tmp_path_factory.mktemp("data"), tickets(900)
    (folder / "train.tsv").write_text(HEADER + "".join(rows[:600]))
    (folder / "dev.tsv").write_text(HEADER + "".join(rows[600:]))
    files = {f"{name}_file": str(folder / f"{name}.tsv") for name in ("train", "dev")}
    return TRAIN | files | {"backbone": str(tiny_bert)}


@pytest.fixture(scope="module")
def examples(options, tmp_path_factory):
    return ExampleGen(after_tf.RunConfig(**options)).run(output=tmp_path_factory.mktemp("examples"))


@pytest.fixture(scope="module")
def model(options, examples, tmp_path_factory):
    trainer = Trainer(after_tf.RunConfig(**options))
    with exports_verified_here():
        return trainer.run(examples=examples, output=tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def worse(model, examples, tmp_path_factory):
    """Two models that are about 8 and 16 points worse, from leaning towards one class."""
    run, dev = after_tf.load(model.run.path), examples.read().labelled.splits["test"]
    network = keras.saving.load_model(model.run.model, compile=False)
    logits = network(network.tokenizer(tf.constant(dev.texts[0])))["task"].numpy()
    bias, found = network.task_head.bias.numpy(), []
    margins = np.sort((logits[:, 1] - logits[:, 0])[dev.labels == 1])
    for loss in (0.08, 0.16):
        wrong = round(loss * len(dev))
        lean = margins[wrong - 1 : wrong + 1].mean()
        network.task_head.bias.assign(bias + np.array([lean * network.temperature, 0]))
        folder = tmp_path_factory.mktemp("worse")
        shutil.copytree(run.run_dir, folder / "run", ignore=shutil.ignore_patterns("saved_model"))
        write_saved_model(network, run.task, folder / "run/saved_model")
        changes = {"digest": model_digest(folder / "run/saved_model"), "origin": str(loss)}
        found.append(Model.write(folder, **model.summary | changes))
    return found


@pytest.fixture
def judge(examples, tmp_path):
    numbers = itertools.count()

    def run(model, **gate):
        return Evaluator(Gate(**gate)).run(
            examples=examples,
            model=model,
            deployment=Deployment(tmp_path / "served"),
            output=tmp_path / f"blessing{next(numbers)}",
        )

    return run


@pytest.fixture
def push(tmp_path):
    def run(model, blessing):
        loads = InfraBlessing.write(tmp_path / "infra", objections=[], model=model.digest)
        pusher = Pusher(tmp_path / "served")
        return pusher.run(
            model=model, blessing=blessing, infra_blessing=loads, output=tmp_path / "pushed"
        ).version

    return run


def test_small_losses_cannot_add_up(model, worse, judge, push, tmp_path):
    lenient = {"margin": 0.12, "worst_case": 1}
    first = judge(model)
    assert "on 300 test rows" in first.description and push(model, first) == 1
    assert "by more than gate.margin" in judge(worse[0]).objections[0]
    assert push(worse[0], judge(worse[0], **lenient)) == 2

    refused = judge(worse[1], **lenient)
    (objection,) = refused.objections
    assert "the best so far, version 1" in objection
    with pytest.raises(RefusedError, match="best so far"):
        push(worse[1], refused)

    shutil.rmtree(tmp_path / "served/1")
    with pytest.raises(RefusedError, match="has been deleted"):
        judge(worse[1], **lenient)
    assert push(worse[1], judge(worse[1], **lenient, against_best=False)) == 3
    assert Deployment(tmp_path / "served").lineage.best.version == 3


def test_a_blessing_holds_for_one_model_and_one_state_of_serving(model, worse, judge, push):
    stale = judge(worse[0])
    with pytest.raises(RefusedError, match="another model"):
        push(model, stale)
    push(model, judge(model))
    with pytest.raises(LockedError, match="after the model was judged"):
        push(worse[0], stale)


def test_a_version_exported_by_hand_is_defended_and_one_of_unknown_origin_too(
    model, worse, judge, push, tmp_path
):
    push(worse[1], judge(worse[1]))
    with exports_verified_here():
        version = after_tf.load(model.run.path).export(tmp_path / "served")
    assert "replaced by hand" in judge(worse[1]).description
    assert "the served version 2" in judge(worse[0]).objections[0]
    shutil.rmtree(version / "assets.extra")
    with pytest.raises(RefusedError, match="after-tf export"):
        judge(worse[0])


def test_rolling_back_withdraws_a_model_and_its_bar_and_rolling_forward_restores_both(
    model, worse, judge, push, tmp_path
):
    served = tmp_path / "served"
    config = PipelineConfig(
        root=str(tmp_path), serving_dir=str(served), train=after_tf.RunConfig(task="demo")
    )
    for each in (worse[0], model):
        push(each, judge(each))
    for number, expected in ((None, worse[0]), (2, model), (None, worse[0])):
        assert model_digest(Path(roll_back(config, number).path)) == expected.digest
        assert Deployment(served).lineage.best.model == expected.digest
    assert push(model, judge(model)) is None
    assert Deployment(served).held

    (served / "5/variables/variables.index").unlink()
    with pytest.raises(RefusedError, match="not those that were published"):
        Deployment(served).require_whole()


def test_an_export_that_does_not_load_is_refused(model, tmp_path):
    broken = Model(shutil.copytree(model.folder, tmp_path / "model"))
    next(broken.run.saved_model.glob("variables/*.data-*")).write_bytes(b"")
    with pytest.raises(RefusedError, match="fresh process"):
        InfraValidator().run(model=broken, output=tmp_path / "infra").require()


TUNE = """
import pathlib, sys, json, after_tf, components
from after_tf.studies.search import SearchSpace
config = after_tf.RunConfig(**json.loads(sys.argv[1]))
tuner = components.Tuner(config, SearchSpace(learning_rates=[1e-7, 5e-3]))
tuner.run(examples=components.ExampleGen.OUTPUT(sys.argv[2]), output=pathlib.Path(sys.argv[3]))
"""


def test_a_killed_search_takes_its_trial_with_it_and_resumes(options, examples, tmp_path):
    options = {name: value for name, value in options.items() if name != "learning_rate"}
    options |= {"max_steps": 60, "checkpoint_steps": 1, "head_start": "random"}
    line = [sys.executable, "-c", TUNE, json.dumps(options), examples.uri, tmp_path]
    deadline = time.monotonic() + DEADLINE
    with subprocess.Popen(line) as process:
        try:
            while not (
                (finished := list(tmp_path.glob("**/outcome.json")))
                and (running := list(tmp_path.glob("**/checkpoints/state.json")))
                and finished[0].parent not in running[0].parents
            ):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.02)
        finally:
            process.kill()
    with filelock.FileLock(running[0].parents[1] / ".lock", timeout=30):
        assert json.loads(running[0].read_text())["step"] < 60
    written = finished[0].stat().st_mtime_ns

    tuner = Tuner(after_tf.RunConfig(**options), SearchSpace(learning_rates=[1e-7, 5e-3]))
    found = tuner.run(examples=examples, output=tmp_path)
    assert found.best == {"learning_rate": 5e-3} and finished[0].stat().st_mtime_ns == written
    assert not list(tmp_path.glob("**/checkpoints"))
