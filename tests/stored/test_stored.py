"""What each release wrote still opens, resumes and answers as it did. write.py made the archives.

Only documented commands and functions are used here, as they are all that a user has.
"""

import json
import os
import runpy
import shutil
import sys
import tarfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

import after_tf

RUN_FORMATS = {"0.1.0": 1, "0.2.0": 2, "0.3.0": 3, "0.4.0": 4}
RUNS = [(version, name) for version in RUN_FORMATS for name in ("bert", "distilbert", "roberta")]
RUNS += [("0.3.0", "xlnet"), ("0.4.0", "xlnet")]
TOLERANCE = 1e-4  # Processors round differently. An update moves a weight by up to 0.01.


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    """Puts a release's files in the working folder, and returns its flags and answers."""
    monkeypatch.chdir(tmp_path)

    def extract(version):
        for name in ("inputs", version):
            with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz")) as archive:
                archive.extractall(filter="data")
        return json.loads(Path("expected.json").read_text())

    return extract


@pytest.fixture
def command(capsys):
    """`python -m module --flag=value` in this process. Returns each JSON value that it prints."""

    def run(module, **flags):
        words = [module, *(f"--{name}={value}" for name, value in flags.items())]
        capsys.readouterr()
        with mock.patch.object(sys, "argv", words), mock.patch.dict(os.environ):
            runpy.run_module(module, run_name="__main__")
        printed = capsys.readouterr().out
        return (
            list(map(json.loads, printed.splitlines())) if "json" in flags else json.loads(printed)
        )

    return run


def assert_holds(found, expected, where=""):
    """Later releases may add keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in found, f"{where}/{key}"
            assert_holds(found[key], value, f"{where}/{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for index, value in enumerate(expected):
            assert_holds(found[index], value, f"{where}/{index}")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, abs=TOLERANCE), where
    else:
        assert found == expected, where


def without(value, *keys):
    if not isinstance(value, dict):
        return value
    return {name: without(item, *keys) for name, item in value.items() if name not in keys}


def as_lists(tensors):
    return {name: tensor.numpy().tolist() for name, tensor in tensors.items()}


@pytest.mark.parametrize(("version", "name"), RUNS)
def test_a_run_answers_as_it_did(unpack, version, name):
    expected = unpack(version)["runs"][name]
    run, columns = after_tf.load(f"runs/{name}"), expected["columns"]
    assert run.config["format_version"] == RUN_FORMATS[version]
    predictions = run.predict(list(zip(*columns, strict=True)))
    assert_holds(predictions.to_dict("list"), expected["predictions"])
    assert not run.task.task_type.has_classes or predictions.confidence.between(0, 1).all()
    if "evaluation" in expected:
        scores = without(expected["evaluation"], "predictions")  # A path, which has moved.
        # Intervals are worked out anew, by today's method.
        assert_holds(run.evaluate(["new_topics.csv"]), without(scores, "intervals", "drop"))

    model = run.load_model()
    inputs = model.tokenizer(*map(tf.constant, columns))
    assert as_lists(inputs) == expected["inputs"]
    assert_holds(as_lists(model(inputs)), expected["outputs"])


@pytest.mark.slow
def test_a_run_of_the_first_release_takes_a_threshold(unpack, verifying_here, tmp_path):
    unpack("0.1.0")
    run = after_tf.load(shutil.copytree("runs/bert", tmp_path / "changed"))
    with verifying_here():
        found = run.set_threshold(0.05)
    assert found["accepted"]["dev"]["share"] > 0 and "accepted" in run.predict(["a text"])
    assert 'id="handing-over"' in (run.run_dir / "report.html").read_text()


@pytest.mark.slow
def test_a_run_of_the_first_release_is_exported(unpack, verifying_here):
    expected = unpack("0.1.0")["runs"]["bert"]
    with verifying_here():
        version = after_tf.load("runs/bert").export("served")
    assert (version / "assets.extra/model_card.md").exists()
    model = tf.saved_model.load(str(version))
    answers = model.signatures["serving_default"](text=tf.constant(expected["columns"][0]))
    labels = [label.decode() for label in answers["label"].numpy()]
    assert labels == expected["predictions"]["prediction"]
    np.testing.assert_allclose(answers["confidence"], np.max(answers["probabilities"], 1))
    with pytest.raises(tf.errors.InvalidArgumentError, match="at most 100,000 rows"):
        model.signatures["serving_default"](text=tf.fill([100_001], ""))

    served, run = after_tf.load("served"), after_tf.load("runs/bert")
    found, own = (each.evaluate("new_topics.csv")["new_topics.csv"] for each in (served, run))
    assert_holds(found, without(own, "predictions"))
    (version / "assets.extra/version.json").unlink()
    with pytest.raises(after_tf.InputError, match=r"has no assets\.extra/version\.json"):
        after_tf.load(version)


@pytest.mark.parametrize("name", ["bert", "distilbert", "roberta"])
def test_a_version_that_the_first_release_published_answers_as_its_run_did(unpack, name):
    expected = unpack("0.1.0")["runs"][name]
    Path("served").mkdir()
    Path(f"runs/{name}/saved_model").rename("served/1")  # Its `export` made a plain copy.
    predictions = after_tf.load("served").predict(list(zip(*expected["columns"], strict=True)))
    assert_holds(predictions.to_dict("list"), expected["predictions"])


@pytest.mark.parametrize("version", ["0.3.0", "0.4.0"])
def test_a_served_folder_is_scored_as_the_run_that_it_came_from(unpack, command, version):
    unpack(version)
    (run,) = Path("root/artifacts/trainer").glob("*/run")
    found, own = (
        command("after_tf.evaluate", run_dir=folder, test_file="sources.csv")["sources.csv"]
        for folder in ("served", run)
    )
    assert any("train" in finding for finding in found["findings"])
    assert_holds(found, {key: own[key] for key in ("accuracy", "loss", "findings")})


@pytest.mark.slow
@pytest.mark.parametrize("version", ["0.2.0", "0.4.0"])
def test_a_killed_run_resumes_to_the_weights_that_its_release_reached(unpack, version):
    """The backbone of 0.4.0's run is one that it adapted."""
    flags = unpack(version)["runs"]["bert"]["flags"]
    run = after_tf.fine_tune(after_tf.RunConfig(**flags, output_dir="killed"), quiet=True)
    assert run.metrics["selected_step"] > run.metrics["resumed_from_step"] == 4
    weights = (each.load_model().get_weights() for each in (run, after_tf.load("runs/bert")))
    for resumed, unbroken in zip(*weights, strict=True):
        np.testing.assert_allclose(resumed, unbroken, atol=TOLERANCE)


@pytest.mark.slow
def test_a_killed_adaptation_resumes_to_the_weights_that_its_release_reached(unpack, command):
    flags = unpack("0.4.0")["adapt"]
    finished = command("after_tf.adapt", **flags, output_dir="adapted")
    resumed = command("after_tf.adapt", **flags, output_dir="killed_adapted")
    assert (finished["resumed_from_step"], resumed["resumed_from_step"]) == (0, 4)
    found, expected = (
        safetensors.numpy.load_file(f"{folder}/model.safetensors")
        for folder in ("killed_adapted", "adapted")
    )
    assert found.keys() == expected.keys()
    for name, tensor in expected.items():
        np.testing.assert_allclose(found[name], tensor, atol=TOLERANCE, err_msg=name)


def test_a_finished_study_has_nothing_left_to_train(unpack, command):
    expected = unpack("0.3.0")["study"]
    flags, rows = expected["flags"] | {"output_dir": "study"}, Path("study/results.csv").read_text()
    assert command("after_tf.compare", **flags, dry_run=True)["pending"] == []
    # Since 0.4.0 an interval, which the sentence quotes, stays within the metric's range.
    summary = without(expected["summary"], "interval", "sentence")
    assert_holds(command("after_tf.compare", **flags), summary)
    assert Path("study/results.csv").read_text() == rows


@pytest.mark.parametrize("version", ["0.3.0", "0.4.0"])
def test_a_pipelines_past_is_listed_and_traced(unpack, command, version):
    expected = unpack(version)
    history = command("pipelines.history", config="nightly.yaml", json=True)
    assert_holds(history, [expected["history"]])
    trace = without(expected["trace"], "path")  # The root has moved.
    assert_holds(command("pipelines.trace", config="nightly.yaml"), trace)


@pytest.mark.slow
@pytest.mark.parametrize("version", ["0.3.0", "0.4.0"])
def test_a_pipeline_judges_new_data_against_the_version_that_it_served(unpack, command, version):
    unpack(version)
    Path("more_sources.csv").replace("sources.csv")
    config = Path("nightly.yaml")  # At its own rate, whether the model learns is a matter of luck.
    config.write_text(
        config.read_text().replace("0.01", "0.002").replace("steps: 80", "steps: 300")
    )
    assert command("pipelines.run", config="nightly.yaml")["pushed"] == 2
    _, night = command("pipelines.history", config="nightly.yaml", json=True)
    messages = {step["step"]: step["message"] for step in night["steps"]}
    assert "against the served version 1" in messages["evaluator"]
