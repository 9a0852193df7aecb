"""The commands, on one small run of the demo task."""

import json
import os
import shutil
import subprocess
import sys
import time

import filelock
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import after_tf
from after_tf.backbones.checkpoint import PINNED
from after_tf.data.catalogue.named_tasks import load_task
from after_tf.training.plan import plan_run

STEPS = 60
LABELS = ["account", "billing", "delivery", "product_fault"]
PROBABILITIES = [f"probability_{label}" for label in LABELS]
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "TF_CPP_MIN_LOG_LEVEL"}


def line(name, *flags):
    return [sys.executable, "-m", f"after_tf.{name}", *flags]


def in_own_process(name, *flags):
    done = subprocess.run(
        line(name, *flags), capture_output=True, text=True, env=ENVIRONMENT, timeout=240
    )
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    return done


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def flags(tiny_bert):
    return [
        "--task=demo",
        f"--backbone={tiny_bert}",
        f"--max_steps={STEPS}",
        "--frozen_layers=0",  # Its embeddings are random.
        "--token_dropout=0.1",
        "--select_by=metric",
        "--learning_rate=3e-3",
        "--precision=float32",
    ]


@pytest.fixture(scope="module")
def trained(flags, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "démo [1]"
    return folder, in_own_process("train", *flags, f"--output_dir={folder}")


@pytest.fixture(scope="module")
def run_dir(trained):
    return trained[0]


def test_results_go_to_standard_output_and_only_progress_to_standard_error(trained):
    folder, done = trained
    stored = json.loads((folder / "metrics.json").read_text())
    assert json.loads(done.stdout) == {"run_dir": str(folder), **stored}
    assert "learning rate 0.003" in done.stderr and "dev accuracy" in done.stderr
    assert not any(noise in done.stderr.lower() for noise in ("onednn", "cuda", "absl", "xla"))


def test_the_metrics_can_be_recomputed_from_the_predictions(run_dir):
    table = pd.read_csv(run_dir / "predictions/dev.csv")
    dev = after_tf.load(run_dir).metrics["dev"]
    assert dev["accuracy"] == (table.label == table.prediction).mean() > 0.5
    macro_f1 = metrics.f1_score(table.label, table.prediction, average="macro")
    assert dev["macro_f1"] == pytest.approx(macro_f1)
    assert dev["loss"] == pytest.approx(metrics.log_loss(table.label, table[PROBABILITIES]))


def test_the_run_folder_records_its_settings_and_history(run_dir):
    config = after_tf.load(run_dir).config
    assert (config["format_version"], config["label_names"], config["steps"]) == (5, LABELS, STEPS)
    history = pd.read_json(run_dir / "history.jsonl", lines=True)
    assert history.step.tolist() == list(range(1, STEPS + 1))
    assert history[["task_loss", "domain_loss", "domain_accuracy"]].notna().all(axis=None)
    best = history.sort_values(["dev_accuracy", "dev_loss"], ascending=[False, True]).step.iloc[0]
    assert after_tf.load(run_dir).metrics["selected_step"] == best
    assert [path.name for path in (run_dir / "checkpoints").iterdir()] == ["state.json"]
    assert b"dev_accuracy" in next((run_dir / "tensorboard").iterdir()).read_bytes()


@pytest.mark.slow
def test_a_hub_backbones_revision_is_recorded_and_a_begun_run_keeps_it(tmp_path, monkeypatch):
    config = after_tf.RunConfig(task="demo", backbone="bert-tiny", output_dir=tmp_path)
    record = plan_run(config).record("float32")
    assert record["backbone_revision"] == PINNED["bert-tiny"]
    (tmp_path / "config.json").write_text(json.dumps(record))
    monkeypatch.setitem(PINNED, "bert-tiny", "another")
    assert plan_run(config).checkpoint.revision == record["backbone_revision"]


@pytest.mark.slow
def test_killed_twice_a_run_ends_with_the_same_weights_and_history(
    run_dir, flags, run_command, verifying_here, tmp_path
):
    flags = [*flags, f"--output_dir={tmp_path}", "--checkpoint_steps=7"]
    state = tmp_path / "checkpoints/state.json"
    for moment in (
        lambda: state.exists() and json.loads(state.read_text())["step"] > 15,
        lambda: (tmp_path / "model.keras").exists(),
    ):
        process = subprocess.Popen(line("train", *flags), stderr=subprocess.DEVNULL)
        deadline = time.monotonic() + 120
        while process.poll() is None and not moment() and time.monotonic() < deadline:
            time.sleep(0.005)
        process.kill()
        assert process.wait(timeout=30) == -9 and moment()
        refused = run_command("predict", f"--run_dir={tmp_path}", "--text=x", status=2)
        assert "unfinished" in refused.err
    with verifying_here():
        assert 15 < json.loads(run_command("train", *flags).out)["resumed_from_step"] < STEPS

    ours, undisturbed = (after_tf.load(f).load_model() for f in (tmp_path, run_dir))
    for a, b in zip(ours.get_weights(), undisturbed.get_weights(), strict=True):
        np.testing.assert_array_equal(a, b)
    assert (tmp_path / "history.jsonl").read_text() == (run_dir / "history.jsonl").read_text()


def test_the_same_command_again_changes_nothing(trained, flags, run_command):
    folder, first = trained
    before = contents(folder)
    again = run_command("train", *flags, f"--output_dir={folder}")
    assert again.out == first.stdout and "already finished" in again.err
    assert contents(folder) == before


def test_a_folder_with_other_settings_data_or_files_is_refused(
    run_dir, flags, run_command, tmp_path
):
    (tmp_path / "corpus.txt").write_text("Some other text.\nAnd more of it.\n")
    before = contents(run_dir), contents(tmp_path)
    for changes, reason in (
        ([f"--output_dir={run_dir}", "--domain_weight=0.2"], "domain_weight is 0.03, not 0.2"),
        (
            [f"--output_dir={run_dir}", f"--auxiliary={tmp_path}/corpus.txt"],
            "auxiliary data differ",
        ),
        ([f"--output_dir={tmp_path}"], "holds other files"),
    ):
        assert reason in run_command("train", *flags, *changes, status=2).err
    assert (contents(run_dir), contents(tmp_path)) == before


def test_a_folder_in_use_exits_4(run_dir, flags, run_command):
    with filelock.FileLock(run_dir / ".lock"):
        refused = run_command("train", *flags, f"--output_dir={run_dir}", status=4)
    assert "Another process" in refused.err


def test_a_folder_of_a_newer_format_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"format_version": 99}')
    with pytest.raises(after_tf.InputError, match="newer after_tf"):
        after_tf.load(tmp_path)


def test_predict_gives_trainings_answers_and_keeps_rows_and_columns(run_dir, run_command, tmp_path):
    texts = load_task("demo", None).splits["dev"].texts[0]
    table = pd.DataFrame({"id": [f"{n:04}" for n in range(100)], "text": texts, "prediction": "x"})
    table.to_csv(tmp_path / "in.csv", index=False)
    files = [f"--input_file={tmp_path}/in.csv", f"--output_file={tmp_path}/out.csv"]
    run_command("predict", f"--run_dir={run_dir}", *files)
    written = pd.read_csv(tmp_path / "out.csv", dtype={"id": str})
    expected = pd.read_csv(run_dir / "predictions/dev.csv")
    pd.testing.assert_frame_equal(written[table.columns], table)
    assert written.new_prediction.tolist() == expected.prediction.tolist()
    np.testing.assert_allclose(written.iloc[:, 5:], expected[PROBABILITIES], atol=1e-5)


@pytest.mark.slow
def test_the_python_api_and_the_command_agree_on_a_moved_run(run_dir, tmp_path):
    run = after_tf.load(shutil.copytree(run_dir, tmp_path / "moved"))
    texts = ["My card was charged twice, please refund", ""]
    done = in_own_process("predict", f"--run_dir={run_dir}", *(f"--text={text}" for text in texts))
    answers = run.predict(texts)
    printed = [pytest.approx(json.loads(row), abs=1e-5) for row in done.stdout.splitlines()]
    assert answers.to_dict("records") == printed
    assert answers.prediction[0] == "billing" and done.stderr == ""
    assert list(run.predict([]).columns) == ["prediction", "confidence", *PROBABILITIES]
    table = pd.DataFrame({"text": texts}, index=[7, 3])
    unanswered = answers[:1].set_axis([7]).reindex(table.index)  # The second row has no text.
    pd.testing.assert_frame_equal(run.predict(table), unanswered, atol=1e-5)
    with pytest.raises(after_tf.InputError, match="item 1 is None"):
        run.predict(["fine", None])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give either --text"),
        (["--input_file=a.csv"], "Give either --text"),
        (["--text=x", "--output_file=a.csv"], "Give either --text"),
        (["--text=x", "--noheader"], "--header does nothing without --input_file"),
        (["--input_file=a.csv", "--output_file=b.csv", "--entity=x"], "nothing without --text"),
        (["--text=x", "--text_pair=y"], "takes no --text_pair"),
    ],
)
def test_predict_refuses_flags_that_do_not_go_together(run_dir, run_command, arguments, message):
    assert message in run_command("predict", f"--run_dir={run_dir}", *arguments, status=2).err


@pytest.mark.slow
def test_export_publishes_the_next_number(run_dir, run_command, tmp_path):
    for name in ("2", "10", "notes"):
        (tmp_path / name).mkdir()
    done = run_command("export", f"--run_dir={run_dir}", f"--serving_dir={tmp_path}")
    assert done.out.strip() == str(tmp_path / "11")
    published, source = contents(tmp_path / "11"), contents(run_dir / "saved_model")
    extras = {path.name for path in published if path.parent.name == "assets.extra"}
    assert extras >= {"tf_serving_warmup_requests", "model_card.md", "version.json"}
    model = [content for path, content in published.items() if path.name not in extras]
    assert sorted(model) == sorted(source.values())
    assert f'base_path: "{tmp_path}"' in (tmp_path / "models.config").read_text()


@pytest.mark.slow
def test_train_writes_a_deleted_export_and_cut_results_again_without_training(
    run_dir, flags, run_command, verifying_here, tmp_path
):
    copy = shutil.copytree(run_dir, tmp_path / "run")
    shutil.rmtree(copy / "saved_model")
    os.truncate(copy / "training_hashes.npy", 200)
    with verifying_here():
        run_command("train", *flags, f"--output_dir={copy}")
    assert after_tf.load(copy).predict("I was charged twice").prediction[0] == "billing"
    hashes = (folder / "training_hashes.npy" for folder in (copy, run_dir))
    np.testing.assert_array_equal(*map(np.load, hashes))
    assert (copy / "history.jsonl").stat().st_mtime == (run_dir / "history.jsonl").stat().st_mtime
    with pytest.raises(after_tf.InputError, match="not a local path"):
        after_tf.load(copy).export("gs://bucket/model")


@pytest.mark.parametrize(
    ("arguments", "status", "expected"),
    [
        (["train", "--help"], 0, "--domain_weight"),
        (["train", "--task=demo", "--dry_run"], 0, '"rows_read": 400'),
        (["train", "--task=demo", "--epoch=2"], 2, "epoch"),
        (["train", "--task=imdb"], 2, "sst2"),
        (["train", "--task=demo", "--auxiliary=missing.txt", "--dry_run"], 2, "missing.txt"),
        (["train", "--task=demo", "--backbone=./absent", "--dry_run"], 2, "is not a folder"),
        (["predict", "--run_dir=nowhere", "--text=x"], 2, "not a run folder"),
        (["train", "--task=demo", "--label_column=x"], 2, "nothing without --train_file"),
        (["train", "--train_file=a.csv", "--domain_weight=1"], 2, "without --auxiliary"),
        (["export"], 2, "--run_dir is required"),
        (["fit"], 2, "Usage"),
    ],
)
def test_help_dry_runs_and_usage_errors_do_not_import_tensorflow(arguments, status, expected):
    python = [sys.executable, "-X", "importtime", "-m", "after_tf", *arguments]
    done = subprocess.run(python, capture_output=True, text=True, timeout=120)
    said = [row for row in (done.stdout + done.stderr).splitlines() if "import time:" not in row]
    assert done.returncode == status and expected in "\n".join(said)
    assert " tensorflow\n" not in done.stderr and "Traceback" not in done.stderr
