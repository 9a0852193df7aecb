"""The export's folder, as commands and programs use it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import after_tf
from after_tf.data.catalogue.named_tasks import DEMO_FOLDER
from after_tf.data.own_files import read_labelled
from after_tf.inference.int8_cost import rows_to_check
from after_tf.runtime import import_onnxruntime
from after_tf.serving.onnx import quantization
from after_tf.storage.check_rows import CheckRows
from after_tf.storage.run_folder import RunFolder

pytestmark = pytest.mark.slow

DEV, TRAIN = DEMO_FOLDER / "dev.tsv", DEMO_FOLDER / "train.tsv"
TEXTS = ["I was charged twice", "Where is my parcel?"]


@pytest.fixture(scope="module")
def run(tiny_bert, verifying_here, tmp_path_factory):
    config = after_tf.RunConfig(
        task="demo",
        backbone=str(tiny_bert),
        max_steps=1,
        auxiliary="none",
        train_on="train",
        min_precision=0.6,
        output_dir=tmp_path_factory.mktemp("onnx") / "run",
    )
    with verifying_here():
        return after_tf.fine_tune(config, quiet=True)


@pytest.fixture(scope="module")
def exported(run):
    return run.export_onnx(run.run_dir.parent / "tickets-onnx")


def test_it_predicts_and_evaluates_as_the_run_does(run, exported, tmp_path):
    model, texts = after_tf.load(exported), [*TEXTS * 2100, "half an emoji \ud83d"]
    found, expected = model.predict(texts).iloc[-3:], run.predict(texts[-3:])
    pd.testing.assert_frame_equal(found.reset_index(drop=True), expected, atol=1e-4)
    assert "accepted" in found and model.task == run.task and model.predict([]).empty
    files = set(exported.iterdir())
    scores, own = (each.evaluate(DEV)[str(DEV)] for each in (model, run))
    assert (scores["accuracy"], scores["drop"]["value"]) == (own["accuracy"], 0)
    assert scores["predictions"] is None and set(exported.iterdir()) == files
    assert Path(model.evaluate(DEV, output_dir=tmp_path)[str(DEV)]["predictions"]).exists()


def test_it_explains_by_the_runs_words_and_has_no_neighbours(run, exported):
    found, own = (each.predict(TEXTS, explain=True) for each in (after_tf.load(exported), run))
    assert [words[0]["word"] for words in found.words] == [words[0]["word"] for words in own.words]
    assert found.neighbours.tolist() == [[], []] and len(own.neighbours[0]) == 3
    assert "an export holds no training texts" in found.attrs["notes"][0]


def test_the_manuals_program_and_the_commands_need_no_tensorflow(run, exported):
    page = (Path(__file__).parents[3] / "docs/onnx.md").read_text()
    script = re.findall("```python\n(import json.*?)```", page, re.DOTALL)[0]
    script += f"""
import sys
assert "after_tf" not in sys.modules
from after_tf import evaluate, predict
predict.COMMAND.run(["--run_dir=tickets-onnx", "--text={TEXTS[0]}"])
assert not {{"pandas", "scipy", "sklearn"}} & set(sys.modules), "they slow the start"
evaluate.COMMAND.run(["--run_dir=tickets-onnx", "--test_file={DEV}"])
assert not {{"tensorflow", "keras"}} & set(sys.modules)
"""
    command = [sys.executable, "-c", script]
    lines = subprocess.check_output(command, cwd=exported.parent, text=True, timeout=120)
    *printed, answer = lines.splitlines()[:3]
    expected = run.predict(TEXTS)
    assert [line.split()[0] for line in printed] == list(expected["prediction"])
    confidences = [float(line.split()[1]) for line in printed]
    np.testing.assert_allclose(confidences, expected["confidence"], atol=1e-3)
    assert json.loads(answer) == pytest.approx(expected.iloc[0].to_dict(), abs=1e-4)


def test_onnx_runtime_is_imported_with_its_telemetry_off(tmp_path, monkeypatch):
    """On a stand-in, since the real one would report to Microsoft if this failed."""
    (tmp_path / "onnxruntime.py").write_text("import os\nseen = dict(os.environ)")
    import_onnxruntime()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "onnxruntime")
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    assert import_onnxruntime().seen["ORT_DISABLE_TELEMETRY"] == "1"
    assert "ORT_DISABLE_TELEMETRY" not in os.environ


def test_it_ships_no_path_text_or_hash(run, exported, tiny_bert):
    names = {path.name for path in exported.iterdir()}
    assert names == {"model.onnx", "tokenizer.json", "export.json", "model_card.md"}
    shipped = b"".join(path.read_bytes() for path in exported.iterdir())
    secrets = [run.run_dir.parent, tiny_bert.parent, DEMO_FOLDER.parents[3], sys.prefix]
    secrets += run.config["data_fingerprints"].values()
    secrets += [text for file in (DEV, TRAIN) for text in pd.read_table(file).iloc[:, 0]]
    assert not [secret for secret in secrets if str(secret).encode() in shipped]


def test_int8_is_scored_on_held_out_rows_and_replaces_an_export(run, exported, run_command):
    target = shutil.copytree(exported, run.run_dir / "onnx-int8")
    printed = run_command("export", f"--run_dir={run.run_dir}", "--format=onnx", "--int8")
    assert printed.out.strip() == str(target) and "On 100 held-out rows" in printed.err
    model = after_tf.load(target)
    cost, scores = model.record["int8"], model.evaluate(DEV)[str(DEV)]
    assert cost["float32"] == pytest.approx(run.metrics["dev"][cost["metric"]])
    assert cost["int8"] == pytest.approx(scores[cost["metric"]])


def test_a_costly_rounding_is_refused_even_without_held_out_rows(
    run, run_command, tmp_path, monkeypatch
):
    folder = shutil.copytree(run.run_dir, tmp_path / "run")
    CheckRows.sample({"train": read_labelled(TRAIN, run.task)[0]}).write(folder / "check_rows.json")
    monkeypatch.setattr(quantization, "_WEIGHT_STEPS", 0.4)
    flags = [f"--run_dir={folder}", "--format=onnx", "--int8", f"--output_dir={tmp_path}/out"]
    message = run_command("export", *flags, status=1).err
    assert "costs over half a point" in message and "4,000 halves" in message
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--int8"], "--int8 does nothing without --format=onnx"),
        (["--format=onnx", "--serving_dir=x"], "does nothing without --format=saved_model"),
        (["--format=onnx", f"--output_dir={DEMO_FOLDER}"], "holds other files"),
        (["--format=onnx", "--int8", f"--test_file={TRAIN}"], "no row that the model was not"),
    ],
)
def test_a_bad_request_is_refused(run, run_command, flags, message):
    assert message in run_command("export", f"--run_dir={run.run_dir}", *flags, status=2).err


@pytest.mark.parametrize("names", [["export.json"], ["model.onnx", "tokenizer.json"]])
def test_files_that_only_have_the_names_of_an_exports_are_not_replaced(run, tmp_path, names):
    for name in names:
        (tmp_path / name).write_text("[]")
    with pytest.raises(after_tf.InputError, match="holds other files"):
        run.export_onnx(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["[]"] * len(names)


def test_rows_to_check_may_give_classes_by_the_numbers_that_training_had(run, tmp_path):
    folder = RunFolder(shutil.copytree(run.run_dir, tmp_path / "run"))
    folder.update_config({"label_values": list(range(run.task.num_outputs))})
    (path := tmp_path / "new.csv").write_text("text,label\nsomething new,2\nand another,0\n")
    assert rows_to_check(folder, run.task, [path], required=True).labels.tolist() == [2, 0]


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json", "export.json"])
def test_a_file_that_is_cut_short_or_missing_is_named(exported, run_command, tmp_path, name):
    path = shutil.copytree(exported, tmp_path / "copy") / name
    for damage in (lambda: path.write_bytes(path.read_bytes()[:900]), path.unlink):
        damage()
        error = run_command("predict", f"--run_dir={path.parent}", "--text=hi", status=2).err
        assert str(path) in error and "--format=onnx" in error


def test_a_missing_extra_is_named(run, exported, run_command, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    for line in (
        ["export", f"--run_dir={run.run_dir}", "--format=onnx"],
        ["predict", f"--run_dir={exported}", "--text=hi"],
    ):
        assert "pip install 'after_tf[onnx]'" in run_command(*line, status=2).err
