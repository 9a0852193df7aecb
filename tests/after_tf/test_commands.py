"""The commands, as real processes, on one small run of the demo task."""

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
from after_tf.data.task import Task
from after_tf.reports.card_text import render_card

FLAGS = ["--task=demo", "--backbone=bert-tiny", "--max_steps=100", "--learning_rate=1e-3"]
LABELS = ["account", "billing", "delivery", "product_fault"]
PROBABILITIES = [f"probability_{label}" for label in LABELS]
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "TF_CPP_MIN_LOG_LEVEL"}


def line(name, *flags):
    return [sys.executable, "-m", f"after_tf.{name}", *flags]


def command(name, *flags, status=0):
    done = subprocess.run(line(name, *flags), capture_output=True, text=True, env=ENVIRONMENT)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "démo [1]"
    return folder, command("train", *FLAGS, f"--output_dir={folder}")


@pytest.fixture(scope="module")
def run_dir(trained):
    return trained[0]


def test_results_go_to_standard_output_and_only_progress_to_standard_error(trained):
    folder, done = trained
    stored = json.loads((folder / "metrics.json").read_text())
    assert json.loads(done.stdout) == {"run_dir": str(folder), **stored}
    assert "learning rate 0.001" in done.stderr and "dev accuracy" in done.stderr
    assert not any(noise in done.stderr.lower() for noise in ("onednn", "cuda", "absl", "xla"))


def test_the_metrics_can_be_recomputed_from_the_predictions(run_dir):
    table = pd.read_csv(run_dir / "predictions/dev.csv")
    dev = after_tf.load(run_dir).metrics["dev"]
    assert dev["accuracy"] == (table.label == table.prediction).mean() > 0.6
    macro_f1 = metrics.f1_score(table.label, table.prediction, average="macro")
    assert dev["macro_f1"] == pytest.approx(macro_f1)
    assert dev["loss"] == pytest.approx(metrics.log_loss(table.label, table[PROBABILITIES]))


def test_a_run_of_format_3_still_opens_resumes_and_suggests(run_dir, tmp_path):
    old = shutil.copytree(run_dir, tmp_path / "old")
    config = json.loads((old / "config.json").read_text()) | {"format_version": 3}
    later = ["has_entity", "normalize_tweets", "layer_decay", "slanted_schedule"]
    for key in (*later, "gradual_unfreezing"):
        del config[key]
    (old / "config.json").write_text(json.dumps(config))
    (old / "labelled_hashes.npy").unlink()
    flags = {"task": "demo", "backbone": "bert-tiny", "max_steps": 100, "learning_rate": 1e-3}
    run = after_tf.fine_tune(after_tf.RunConfig(**flags, output_dir=old), quiet=True)
    assert run.task == after_tf.load(run_dir).task
    assert run.suggest(config["sources"]["train"]).attrs["already_labelled"] == 300
    served = {key: value for key, value in vars(run.task).items() if key not in later}
    assert Task.from_json(served) == run.task


def test_the_run_folder_records_its_settings_and_history(run_dir):
    config = after_tf.load(run_dir).config
    assert (config["format_version"], config["label_names"], config["steps"]) == (4, LABELS, 100)
    assert len(config["backbone_revision"]) == 40
    history = pd.read_json(run_dir / "history.jsonl", lines=True)
    assert history.step.tolist() == list(range(1, 101))
    assert history[["task_loss", "domain_loss", "domain_accuracy"]].notna().all(axis=None)
    best = history.sort_values(["dev_accuracy", "dev_loss"], ascending=[False, True]).step.iloc[0]
    assert after_tf.load(run_dir).metrics["selected_step"] == best
    assert [path.name for path in (run_dir / "checkpoints").iterdir()] == ["state.json"]
    assert b"dev_accuracy" in next((run_dir / "tensorboard").iterdir()).read_bytes()


def test_killed_twice_a_run_ends_with_the_same_weights_and_history(run_dir, tmp_path):
    flags = [*FLAGS, f"--output_dir={tmp_path}", "--checkpoint_steps=7"]
    state = tmp_path / "checkpoints/state.json"
    for moment in (
        lambda: state.exists() and json.loads(state.read_text())["step"] > 25,
        lambda: (tmp_path / "model.keras").exists(),
    ):
        process = subprocess.Popen(line("train", *flags), stderr=subprocess.DEVNULL)
        while process.poll() is None and not moment():
            time.sleep(0.01)
        process.kill()
        assert process.wait() == -9
        assert (
            "unfinished" in command("predict", f"--run_dir={tmp_path}", "--text=x", status=2).stderr
        )
    assert 25 < json.loads(command("train", *flags).stdout)["resumed_from_step"] < 100

    ours, undisturbed = (after_tf.load(f).load_model() for f in (tmp_path, run_dir))
    for a, b in zip(ours.get_weights(), undisturbed.get_weights(), strict=True):
        np.testing.assert_array_equal(a, b)
    assert (tmp_path / "history.jsonl").read_text() == (run_dir / "history.jsonl").read_text()


def test_the_same_command_again_changes_nothing(trained):
    folder, first = trained
    before = contents(folder)
    assert command("train", *FLAGS, f"--output_dir={folder}").stdout == first.stdout
    assert contents(folder) == before


def test_a_folder_with_other_settings_data_or_files_is_refused(run_dir, tmp_path):
    (tmp_path / "corpus.txt").write_text("Some other text.\nAnd more of it.\n")
    before = contents(run_dir), contents(tmp_path)
    for flags, reason in (
        ([f"--output_dir={run_dir}", "--domain_weight=0.2"], "domain_weight is 0.1, not 0.2"),
        (
            [f"--output_dir={run_dir}", f"--auxiliary={tmp_path}/corpus.txt"],
            "auxiliary data differ",
        ),
        ([f"--output_dir={tmp_path}"], "holds other files"),
    ):
        assert reason in command("train", *FLAGS, *flags, status=2).stderr
    assert (contents(run_dir), contents(tmp_path)) == before


def test_a_folder_in_use_exits_4(run_dir):
    with filelock.FileLock(run_dir / ".lock"):
        done = command("train", *FLAGS, f"--output_dir={run_dir}", status=4)
    assert "Another process" in done.stderr


def test_a_folder_of_a_newer_format_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"format_version": 99}')
    with pytest.raises(after_tf.InputError, match="newer after_tf"):
        after_tf.load(tmp_path)


def test_predict_gives_trainings_answers_and_keeps_rows_and_columns(run_dir, tmp_path):
    from after_tf.data.catalogue.named_tasks import load_task

    texts = load_task("demo", None).splits["dev"].texts[0]
    table = pd.DataFrame({"id": [f"{n:04}" for n in range(100)], "text": texts, "prediction": "x"})
    table.to_csv(tmp_path / "in.csv", index=False)
    files = [f"--input_file={tmp_path}/in.csv", f"--output_file={tmp_path}/out.csv"]
    command("predict", f"--run_dir={run_dir}", *files)
    written = pd.read_csv(tmp_path / "out.csv", dtype={"id": str})
    expected = pd.read_csv(run_dir / "predictions/dev.csv")
    pd.testing.assert_frame_equal(written[table.columns], table)
    assert written.new_prediction.tolist() == expected.prediction.tolist()
    np.testing.assert_allclose(written.iloc[:, 4:], expected[PROBABILITIES], atol=1e-5)


def test_the_python_api_and_the_command_agree_on_a_moved_run(run_dir, tmp_path):
    run = after_tf.load(shutil.copytree(run_dir, tmp_path / "moved"))
    texts = ["My card was charged twice, please refund", ""]
    done = command("predict", f"--run_dir={run_dir}", *(f"--text={text}" for text in texts))
    answers = run.predict(texts)
    printed = [pytest.approx(json.loads(row), abs=1e-5) for row in done.stdout.splitlines()]
    assert answers.to_dict("records") == printed
    assert answers.prediction[0] == "billing" and done.stderr == ""
    assert list(run.predict([]).columns) == ["prediction", *PROBABILITIES]
    table = pd.DataFrame({"text": texts}, index=[7, 3])
    pd.testing.assert_frame_equal(run.predict(table), answers.set_index(table.index))
    with pytest.raises(after_tf.InputError, match="item 1 is None"):
        run.predict(["fine", None])


def test_export_publishes_the_next_number(run_dir, tmp_path):
    for name in ("2", "10", "notes"):
        (tmp_path / name).mkdir()
    done = command("export", f"--run_dir={run_dir}", f"--serving_dir={tmp_path}")
    assert done.stdout.strip() == str(tmp_path / "11")
    published, source = contents(tmp_path / "11"), contents(run_dir / "saved_model")
    extras = {path.name for path in published if path.parent.name == "assets.extra"}
    assert extras >= {"tf_serving_warmup_requests", "model_card.md", "version.json"}
    model = [content for path, content in published.items() if path.name not in extras]
    assert sorted(model) == sorted(source.values())
    assert f'base_path: "{tmp_path}"' in (tmp_path / "models.config").read_text()


def test_a_damaged_export_is_not_published_and_is_rebuilt_once_deleted(run_dir, tmp_path):
    copy = shutil.copytree(run_dir, tmp_path / "run")
    next(copy.glob("saved_model/variables/*.data-*")).write_bytes(b"")
    command("export", f"--run_dir={copy}", f"--serving_dir={tmp_path}/served", status=1)
    assert [path.name for path in (tmp_path / "served").iterdir()] in ([], [".lock"])
    shutil.rmtree(copy / "saved_model")
    config = after_tf.RunConfig(
        task="demo", backbone="bert-tiny", max_steps=100, learning_rate=1e-3, output_dir=copy
    )
    assert after_tf.fine_tune(config).predict("I was charged twice").prediction[0] == "billing"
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
        (["predict", "--run_dir=nowhere", "--text=x"], 2, "not a run folder"),
        (["train", "--task=demo", "--label_column=x"], 2, "goes with --train_file"),
        (["train", "--train_file=a.csv", "--domain_weight=1"], 2, "without --auxiliary"),
        (["export"], 2, "--run_dir is required"),
        (["fit"], 2, "Usage"),
    ],
)
def test_help_dry_runs_and_usage_errors_do_not_import_tensorflow(arguments, status, expected):
    python = [sys.executable, "-X", "importtime", "-m", "after_tf", *arguments]
    done = subprocess.run(python, capture_output=True, text=True)
    said = [row for row in (done.stdout + done.stderr).splitlines() if "import time:" not in row]
    assert done.returncode == status and expected in "\n".join(said)
    assert " tensorflow\n" not in done.stderr and "Traceback" not in done.stderr


def in_format(version, run_dir, copy):
    added = {
        2: "auxiliary_ratio crop_auxiliary lora_rank accumulation_steps",
        3: "pair_auxiliary separate_domains domain_ramp reinit_layers average_weights "
        "shared_dropout lowercase",
    }
    shutil.copytree(run_dir, copy)
    config = json.loads((copy / "config.json").read_text()) | {"format_version": version}
    for later in (name for n in added if n > version for name in added[n].split()):
        del config[later]
    (copy / "config.json").write_text(json.dumps(config))
    return copy


def test_a_folder_of_format_2_opens_and_is_known_to_its_command(run_dir, tmp_path):
    copy = in_format(2, run_dir, tmp_path / "run")
    assert after_tf.load(copy).config == after_tf.load(run_dir).config | {"format_version": 2}
    assert "already finished" in command("train", *FLAGS, f"--output_dir={copy}").stderr


def test_a_folder_of_format_1_opens_and_is_known_to_its_command(run_dir, tmp_path):
    run = after_tf.load(copy := in_format(1, run_dir, tmp_path / "run"))
    assert (run.config["auxiliary_ratio"], run.config["crop_auxiliary"]) == (1, False)
    assert "1 for each labelled row" in render_card(run.config, run.metrics)
    refused = command("train", *FLAGS, f"--output_dir={copy}", status=2)
    assert "its auxiliary_ratio is 1.0, not 0.5" in refused.stderr
    as_it_was = ("--auxiliary_ratio=1", "--nocrop_auxiliary")
    assert "already finished" in command("train", *FLAGS, *as_it_was, f"--output_dir={copy}").stderr
