"""`curve` as a real process, its budgets, and its advice."""

import dataclasses
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from after_tf import RunConfig
from after_tf.baselines.lstm_training import Examples, FrozenTrainer
from after_tf.data.catalogue.named_tasks import DEMO_FOLDER, load_task
from after_tf.errors import InputError
from after_tf.evaluation.predictions import Predictions
from after_tf.studies.curve.advice import advise, labels_needed
from after_tf.studies.curve.jobs import make_job
from after_tf.studies.curve.learning_curve import CurveOptions, curve
from after_tf.studies.curve.models import find_models
from after_tf.studies.engine.ledger import Result
from after_tf.tasks.targets import Targets

DEMO = load_task("demo", None)


# TensorFlow refuses to divide a device once any op has run.
IN_A_PROGRAM = """
import random, sys
import numpy as np, tensorflow as tf
from after_tf.curve import COMMAND
draws = lambda: (random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2])
before = draws()
tf.config.set_visible_devices = None
COMMAND.run(sys.argv[1:])
assert draws() == before
halves = [tf.config.LogicalDeviceConfiguration()] * 2
tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], halves)
"""


@pytest.mark.slow
def test_every_kind_of_model_is_scored_and_the_callers_devices_and_seeds_are_left_alone(
    tiny_bert, tmp_path
):
    vectors, folder = tmp_path / "<b>mine.txt", tmp_path / "curve"
    vectors.write_text("the 1 0\nparcel 0 1\n")
    stack = f"vectors:{vectors}+frozen:{tiny_bert}"
    flags = [f"--models=tfidf,{stack},after:{tiny_bert}", "--sizes=24", "--seeds=1"]
    flags += ["--task=demo", "--max_steps=2", "--max_length=8", f"--output_dir={folder}"]
    line = [sys.executable, "-c", IN_A_PROGRAM, *flags]
    done = subprocess.run(line, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    rows = pd.read_csv(folder / "results.csv")
    assert " ".join(rows.columns[:7]) == (
        "model size seed accuracy macro_f1 train_seconds predict_seconds"
    )
    names = ["majority", "tfidf", "vectors:<b>mine.txt+frozen:tiny", "after:tiny"]
    assert rows.model.tolist() == list(json.loads(done.stdout)["models"]) == names
    for row in rows.itertuples():
        saved = pd.read_csv(next(folder.glob(f"predictions/{row.model[:5]}*")))
        f1 = metrics.f1_score(saved.label, saved.prediction, average="macro")
        assert (row.macro_f1, len(saved)) == (pytest.approx(f1, abs=1e-6), 100)
    assert rows.macro_f1[0] + 0.1 < min(rows.macro_f1[1:3])
    page = (folder / "report.html").read_text()
    assert "&lt;b&gt;mine" in page and "<b>mine" not in page and str(tmp_path) not in page


@pytest.mark.slow
def test_a_curve_grows_and_resumes_from_its_rows_alone(tmp_path):
    def run(folder, sizes, seeds, model="tfidf", dry_run=False, **flags):
        config = RunConfig(task="demo", output_dir=tmp_path / folder, **flags)
        options = CurveOptions(models=[model], sizes=sizes, seeds=seeds)
        return curve(config, options, dry_run=dry_run)

    run("a", [20], 2, "majority")
    first = run("a", ["all"], 1)
    assert [(e["size"], e["seeds"]) for e in first["models"]["majority"]] == [(20, 2), (270, 1)]
    (tmp_path / "b").mkdir()
    shutil.copy(tmp_path / "a/results.csv", tmp_path / "b")
    again = run("b", [20, "all"], 2, dry_run=True)
    assert again["models"] == first["models"]
    pending = [tuple(each.values()) for each in again["pending"]]
    assert pending == [("tfidf", 20, 0), ("tfidf", 20, 1), ("majority", 270, 1), ("tfidf", 270, 1)]
    for change in ({"normalize_tweets": True}, {"recipe": "paper"}, {"balance": 1}):
        with pytest.raises(InputError, match="left as it is"):
            run("b", [30], 1, **change)


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        ("majority", {"balance": 1}),
        ("tfidf", {"epochs": 9}),
        ("tfidf", {"max_length": 9}),
        ("tfidf", {"select_by": "loss"}),
        ("vectors:a", {"precision": "float32"}),
        ("finetune:a", {"domain_ramp": True}),
        ("finetune:a", {"evaluation_steps": 5}),
        ("finetune:a", {"backbone": "b"}),
    ],
)
def test_a_flag_that_no_model_heeds_is_refused(model, flags):
    with pytest.raises(InputError, match=f"--{next(iter(flags))} does nothing"):
        curve(RunConfig(task="demo", **flags), CurveOptions(models=[model]), dry_run=True)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["multi_label", "regression"])
def test_other_types_of_task_get_their_own_metrics(tmp_path, kind):
    table = pd.read_csv(DEMO_FOLDER / "train.tsv", sep="\t", quoting=3)
    billing = table.label == "billing"
    table["label"] = (
        billing + 0.5
        if kind == "regression"
        else table.label + billing.map({True: ";money", False: ""})
    )
    table.to_csv(tmp_path / "a.csv", index=False)
    config = RunConfig(train_file=tmp_path / "a.csv", task_type=kind, output_dir=tmp_path / "out")
    summary = curve(config, CurveOptions(models=["tfidf"], sizes=["all"], seeds=1))
    assert summary["metric"] == {"regression": "pearson", "multi_label": "macro_f1"}[kind]
    assert summary["choices"][0]["model"] == "tfidf" and summary["choices"][0]["score"] > 0.2


@pytest.mark.parametrize(
    ("flags", "train", "dev"),
    [({}, 50, 0), ({"select_by": "loss"}, 40, 10), ({"recipe": "paper"}, 50, 100)],
)
def test_a_budget_covers_the_rows_that_choose_except_in_the_paper(tiny_bert, flags, train, dev):
    whole = dataclasses.replace(DEMO, splits={**DEMO.splits, "test": DEMO.splits["dev"]})
    models = find_models([f"finetune:{tiny_bert}"], RunConfig(task="demo", **flags)).values()
    baseline, tuned = (make_job(model, 50, 1, whole).data.labelled.splits for model in models)
    assert (len(tuned["train"]), len(tuned.get("dev", ()))) == (train, dev)
    assert set(tuned["train"].row_numbers) <= set(baseline["train"].row_numbers)


def test_the_published_schedule_halves_the_rate_and_keeps_the_best_epoch(monkeypatch):
    examples = Examples([[np.ones((1, 2))] * 4], np.arange(4, dtype=np.int32))
    trainer, weights = FrozenTrainer(DEMO.task, Targets(), 2, paper=True, seed=0), []

    def best_at_the_third(_):
        weights.append(trainer.model.get_weights()[-1])
        return Predictions(DEMO.task, np.eye(4) if len(weights) == 3 else np.full((4, 4), 0.25))

    monkeypatch.setattr(trainer, "predict", best_at_the_third)
    trainer.fit(examples, examples, select_by="accuracy", large=False)
    assert len(weights) == 15 and float(trainer.optimizer.learning_rate) == pytest.approx(0.1 / 4)
    assert (trainer.model.get_weights()[-1] == weights[2]).all() and (
        weights[2] != weights[14]
    ).any()


def test_the_labels_needed_are_read_between_points_and_never_beyond():
    scores = {100: 0.5, 200: 0.72, 1000: 0.6, 10_000: 0.8}
    assert [labels_needed(scores, t) for t in (0.4, 0.7, 0.8, 0.9)] == [100, 3200, 10_000, None]


def test_advice_names_the_best_model_and_those_too_close_to_tell():
    def points(model, size, *scores):
        for seed, s in enumerate(scores):
            figures = {"accuracy": s, "macro_f1": s, "train_seconds": 1, "predict_seconds": 1}
            blocks = {"accuracy": [s] * 30} if s else {}
            yield Result(model, seed, "", "", figures if s else {}, blocks, size)

    rows = [
        *points("majority", 100, 0.3, 0.3, 0.3),
        *points("a", 100, 0.80, 0.81, 0.82),
        *points("b", 100, 0.82, 0.78, 0.80),
        *points("c", 100, 0.99, 0.99, None),
        *points("b", 900, 0.7),
    ]
    summary = advise(rows, DEMO.task, "accuracy", 0.9)
    choices = [(c["model"], c["trained_on"], c["not_shown_worse"]) for c in summary["choices"]]
    assert choices == [("a", 100, ["b"]), ("a", 100, [])]
    assert [choice["too_few_seeds"] for choice in summary["choices"]] == [[], ["b"]]
    assert summary["target"]["sentence"].startswith("No model reaches accuracy 0.900")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": ["bert"]}, "must be majority, tfidf"),
        ({"models": ["vectors:a+finetune:b"]}, "stacks vectors and frozen"),
        ({"models": ["vectors:absent.txt"]}, "no file, nor one of glove"),
        ({"models": ["frozen:flair"]}, "convert_flair"),
        ({"models": ["after:bert-tiny"]}, "needs --auxiliary"),
        ({"sizes": ["1k"]}, "numbers above 1"),
        ({"sizes": [7]}, "classes need 8"),
        ({"sizes": [999]}, "only 270 rows"),
        ({"metric": "mcc"}, "accuracy or macro_f1"),
        ({"target": 90}, "at most 1"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused_before_anything_is_written(
    tmp_path, options, message
):
    auxiliary = "none" if "auxiliary" in message else None
    config = RunConfig(task="demo", auxiliary=auxiliary, output_dir=tmp_path / "out")
    with pytest.raises(InputError, match=message):
        curve(config, CurveOptions(**{"models": [], "seeds": 1} | options))
    assert not (tmp_path / "out").exists()
