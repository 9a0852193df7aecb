"""A run that was copied in part, or may only be read. It is one that release 0.4.0 stored."""

import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import after_tf
from after_tf.serving.damage import damage

DATA = "saved_model/variables/variables.data-00000-of-00001"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    root = tmp_path_factory.mktemp("stored")
    for name in ("inputs", "0.4.0"):
        with tarfile.open(Path(__file__).parents[1] / "stored" / f"{name}.tar.xz") as archive:
            archive.extractall(root, filter="data")
    return root


@pytest.fixture
def run(stored, tmp_path):
    return shutil.copytree(stored / "runs/distilbert", tmp_path / "run [1]")


@pytest.fixture
def read_only_run(run):
    """Permissions do not bind root, who gets a read-only mount."""
    line = ["chmod", "-R", "a-w", run] if os.geteuid() else ["mount", "-o", "bind,ro", run, run]
    if not shutil.which(line[0]) or subprocess.run(line, timeout=60).returncode:
        pytest.skip("A folder cannot be made read-only here")
    yield run
    undo = ["chmod", "-R", "u+w", run] if os.geteuid() else ["umount", "--lazy", run]
    subprocess.run(undo, check=True, timeout=60)


def cut(path, share=0.5):
    os.truncate(path, int(path.stat().st_size * share))


@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize(
    ("file", "command", "mend"),
    [
        ("config.json", "evaluate", "Restore it"),
        ("metrics.json", "evaluate", "train command"),
        ("training_hashes.npy", "evaluate", "train command"),
        ("training_hashes.npy", "export", "train command"),
        ("labelled_hashes.npy", "suggest", "train command"),
        ("saved_model/saved_model.pb", "evaluate", "after-tf export"),
    ],
)
def test_a_cut_file_is_named_with_its_mend(stored, run, run_command, file, command, mend, share):
    cut(run / file, share)
    flags = {
        "evaluate": [f"--test_file={stored}/tags.csv"],
        "export": [f"--serving_dir={run}/../served"],
        "suggest": [f"--input_file={stored}/tags.csv", f"--output_file={run}/../next.csv"],
    }
    said = run_command(command, f"--run_dir={run}", *flags[command], status=2).err
    assert f"{run / file} is damaged" in said and mend in said


@pytest.mark.parametrize(
    "file", [DATA, "saved_model/variables/variables.index", "saved_model/fingerprint.pb"]
)
def test_the_file_of_an_export_that_lacks_its_last_byte_is_found(run, file):
    assert damage(run / "saved_model") is None
    os.truncate(run / file, (run / file).stat().st_size - 1)
    assert damage(run / "saved_model") == f"{run / file} is damaged"


def test_a_cut_or_garbled_model_is_named(run):
    whole = (run / "model.keras").read_bytes()
    half = len(whole) // 2
    for content in (whole[:half], whole[:half] + bytes(range(99)) + whole[half + 99 :]):
        (run / "model.keras").write_bytes(content)
        with pytest.raises(after_tf.InputError, match=r"model\.keras is damaged\. Restore"):
            after_tf.load(run).load_model()
    cut(run / DATA)
    with pytest.raises(after_tf.InputError, match=r"cannot be rebuilt.*model\.keras is damaged"):
        after_tf.load(run).export()


@pytest.mark.slow
def test_a_cut_export_is_rebuilt_from_the_model_alone(stored, run, run_command, verifying_here):
    cut(run / DATA)
    said = run_command("predict", f"--run_dir={run}", "--text=x", status=2).err
    assert f"{run / DATA} is damaged" in said and "after-tf export --run_dir=" in said
    with verifying_here():
        assert run_command("export", f"--run_dir={run}").out == f"{run / 'saved_model'}\n"
    expected = json.loads((stored / "expected.json").read_text())["runs"]["distilbert"]
    answers = after_tf.load(run).predict(expected["columns"][0])
    wanted = pd.DataFrame(expected["predictions"])
    pd.testing.assert_frame_equal(answers[wanted.columns], wanted, atol=1e-4, check_dtype=False)


def test_a_read_only_run_is_evaluated(stored, read_only_run, tmp_path):
    run, file = after_tf.load(read_only_run), stored / "tags.csv"
    (unsaved,) = run.evaluate(file).values()
    (saved,) = run.evaluate(file, output_dir=tmp_path / "scores").values()
    assert unsaved["loss"] == saved["loss"] and Path(saved["predictions"]).exists()
    assert unsaved["predictions"] is None and "--output_dir" in unsaved["findings"][-1]
