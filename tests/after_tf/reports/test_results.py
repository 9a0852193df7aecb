"""The report of a run folder, with dev rows and with cross-validation in their place."""

import dataclasses
import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import after_tf
from after_tf.baselines import run_baselines
from after_tf.baselines.run_baselines import Tfidf, constant_loss
from after_tf.cli.run_summary import run_lines
from after_tf.data.task import Split, Task
from after_tf.reports.card_text import render_card
from after_tf.storage.run_folder import RunFolder
from after_tf.tasks import TASK_TYPES
from after_tf.tasks.targets import Targets
from after_tf.training.plan import plan_run
from after_tf.training.results import Results
from after_tf.training.trainer import Trainer

TASK = Task("t", TASK_TYPES["classification"], ("text",), "label", ("a", "b"), ("accuracy",))


def split_of(texts, labels):
    return Split((texts,), np.array(labels), "a.csv", np.arange(len(texts)))


@pytest.fixture(scope="module")
def options(tmp_path_factory, tiny_bert):
    """Of a run on rows that TF-IDF gets right. For speed it is neither trained nor exported."""
    folder = tmp_path_factory.mktemp("results")
    found = {"backbone": str(tiny_bert), "output_dir": folder / "run", "epochs": 1}
    for name in ("train", "dev", "test"):
        labels = ["billing", "login"] * 20
        texts = [f"{label} trouble, {name} {index}" for index, label in enumerate(labels)]
        found[f"{name}_file"] = folder / f"{name}.csv"
        pd.DataFrame({"text": texts, "label": labels}).to_csv(found[f"{name}_file"], index=False)
    plan = plan_run(after_tf.RunConfig(**found))
    plan.folder.saved_model.mkdir(parents=True)
    Trainer(plan, tf.distribute.get_strategy(), "float32").model.save(plan.folder.model)
    plan.folder.config.write_text(json.dumps(plan.record("float32")))
    plan.folder.checks.write_text("[]")
    plan.folder.history.touch()
    plan.folder.checkpoints.mkdir()
    (plan.folder.checkpoints / "state.json").write_text('{"best_step": 0}')
    Results(plan).report()
    return found


@pytest.mark.slow
def test_train_prints_json_only_when_piped(options, run_command, monkeypatch):
    flags = [f"--{name}={value}" for name, value in options.items()]
    piped = run_command("train", *flags)
    metrics = json.loads(piped.out)
    assert metrics["test"]["tfidf"]["accuracy"] == metrics["dev"]["tfidf"]["accuracy"] == 1
    assert metrics["tfidf_train_rows"] == 40 and metrics["dev"]["cross_validated"] is False
    assert "TF-IDF 1.000" in piped.err
    assert piped.err.splitlines()[-1].startswith("Next: after-tf predict --run_dir=")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = run_command("train", *flags)
    assert (shown.out, shown.err) == ("", piped.err)


@pytest.mark.slow
def test_without_held_out_rows_dev_is_the_starting_point_and_says_so(options, tmp_path):
    plan = plan_run(after_tf.RunConfig(**options))
    folder = RunFolder(shutil.copytree(plan.folder.path, tmp_path / "run"))
    config = folder.read_config() | {"splits": {"train": 40}}
    folder.config.write_text(json.dumps(config))
    rows = np.arange(10, 40)
    np.savez(folder.out_of_fold, rows=rows, outputs=np.tile([2.0, 0], (30, 1)))
    data = dataclasses.replace(plan.data, splits={"train": plan.data.splits["train"]})
    Results(dataclasses.replace(plan, data=data, folder=folder)).report()

    run = after_tf.load(folder.path)
    dev = run.metrics["dev"]
    assert (dev["rows"], dev["accuracy"], dev["tfidf"]["accuracy"]) == (30, 0.5, 1)
    assert dev["cross_validated"] and not dev["chose_checkpoint"]
    assert dev["calibration"]["error_before"] is None and "test" not in run.metrics
    assert pd.read_csv(folder.predictions / "dev.csv").row.tolist() == (rows + 2).tolist()
    assert [w["name"] for w in run.metrics["warnings"]][:2] == ["one_answer", "lost_to_tfidf"]
    card = render_card(run.config, run.metrics)
    for text in ("\n".join(run_lines(run)), folder.report.read_text(), card):
        assert "usually a little under" in text and "frozen starting point lost to TF-IDF" in text


def test_cross_validated_tfidf_sees_no_copy_of_the_row_it_answers():
    texts = [chr(0x4E00 + index // 2) for index in range(40)]  # Each twice, and all unrelated.
    labels = np.arange(40) // 2 % 2
    found = Tfidf(TASK, Targets(), 128).out_of_fold(split_of(texts, labels))
    assert found.values == pytest.approx(np.full((40, 2), 0.5), abs=0.01)


def test_tfidf_is_fitted_on_a_capped_sample(monkeypatch):
    monkeypatch.setattr(run_baselines, "_MOST_ROWS", 30)
    monkeypatch.setattr(run_baselines, "_MOST_WORDS", 100)
    tfidf, labels = Tfidf(TASK, Targets(), 128), [0] * 49 + [1]
    assert len(tfidf.sample(split_of(["short"] * 50, labels))) == 30
    assert tfidf.sample(split_of(["word " * 10] * 50, labels)).class_counts(2).tolist() == [9, 1]


@pytest.mark.parametrize(
    ("kind", "labels", "targets", "expected"),
    [
        ("classification", [0, 0, 0, 1], Targets([2 / 3, 2]), np.log(2)),
        ("multi_label", [[1, 0], [0, 0], [0, 0], [0, 0]], Targets([3, 1]), 0.75 * np.log(2)),
        ("regression", [0.0, 4.0], Targets(shift=2, scale=2), 1),
    ],
)
def test_the_constant_loss_is_in_the_units_of_training(kind, labels, targets, expected):
    task = dataclasses.replace(TASK, task_type=TASK_TYPES[kind])
    assert constant_loss(task, np.array(labels), targets) == pytest.approx(expected)
