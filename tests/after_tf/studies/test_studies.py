"""`compare` and `tune` as real processes, and the parts that decide what they train."""

import dataclasses
import json
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from after_tf import RunConfig
from after_tf.data.catalogue.named_tasks import DEMO_FOLDER, load_task
from after_tf.data.records import read_records, write_records
from after_tf.data.run_data import add_texts
from after_tf.data.subsets import nested_subset, set_aside
from after_tf.data.task import Split
from after_tf.errors import InputError
from after_tf.evaluation.effects import row_blocks
from after_tf.studies.compare.comparison import compare
from after_tf.studies.compare.verdicts import judge_arm
from after_tf.studies.engine.ledger import Result
from after_tf.studies.engine.options import StudyOptions
from after_tf.studies.engine.splits import load_splits
from tests.tiny import write_bert

QUICK = ["--task=demo", "--max_steps=2", "--max_length=8"]
DEMO = load_task("demo", None)


@pytest.fixture
def start(tiny_bert):
    processes = []

    def start(name, folder, *flags):
        line = [sys.executable, "-m", f"after_tf.{name}", *QUICK, f"--backbone={tiny_bert}"]
        line += [f"--output_dir={folder}", *flags]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        processes.append(subprocess.Popen(line, **pipes, text=True))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()


def finish(process, status=0):
    output, messages = process.communicate(timeout=600)
    assert process.returncode == status and "Traceback" not in messages, messages
    return output and json.loads(output), messages


@pytest.mark.slow
def test_a_comparison_survives_a_kill_is_shared_and_resumes_from_its_rows_alone(
    start, tiny_bert, tmp_path
):
    shift = shutil.copy(DEMO_FOLDER / "dev.tsv", tmp_path / "<i>else where.tsv")
    other, arm = write_bert(tmp_path / "other", seed=1), "after+backbone=other:demo"
    request = f"after+backbone={other}"
    folder, flags = tmp_path / "study", [f"--shift_file={shift}", "--seeds=1", f"--arms={request}"]
    doomed, deadline = start("compare", folder, *flags), time.monotonic() + 300
    while not list(folder.glob("work/*/*/examples")):
        assert doomed.poll() is None and time.monotonic() < deadline
        time.sleep(0.05)
    doomed.kill()
    finish(doomed, -signal.SIGKILL)

    both = [start("compare", folder, *flags) for _ in "ab"]
    (first, said), (second, also_said) = map(finish, both)
    assert first == second and said.count("Training") == also_said.count("Training") == 1
    assert {path.name for path in folder.iterdir()} == {".locks", "report.html", "results.csv"}
    rows = pd.read_csv(folder / "results.csv").set_index("arm").loc[[arm, "control"]]
    assert rows.domain_weight.tolist() == [0.03, 0] and set(rows.steps) == {2}
    effects = first["arms"][arm]["effects"]
    gain = rows.test_accuracy[arm] - rows.test_accuracy["control"]
    assert effects["test"]["gain"] == pytest.approx(gain)
    assert effects["_i_else_where"] == effects["test"]
    assert first["rows"] == {"train": 270, "dev": 30, "test": 100, "_i_else_where": 100}
    assert first["arms"][arm]["sentence"] in (folder / "report.html").read_text()

    def resume(folder, seeds=1, dry_run=False, **flags):
        quick = {"task": "demo", "max_steps": 2, "max_length": 8, "backbone": tiny_bert}
        config = RunConfig(**quick, output_dir=folder, **flags)
        options = StudyOptions(seeds=seeds, shift_file=[shift])
        return compare(config, options, [request], dry_run=dry_run)

    (moved := tmp_path / "moved").mkdir()
    shutil.copy(folder / "results.csv", moved)
    assert resume(moved)["arms"] == first["arms"]
    pending = resume(moved, seeds=2, dry_run=True)["pending"]
    assert pending == [{"arm": "control", "seed": 1}, {"arm": arm, "seed": 1}]
    for change in ({"learning_rate": 0.5}, {"auxiliary_ratio": 1}):
        with pytest.raises(InputError, match="left as it is"):
            resume(moved, **change)
    write_bert(other, seed=2)
    with pytest.raises(InputError, match="left as it is"):
        resume(moved)
    assert (moved / "results.csv").read_bytes() == (folder / "results.csv").read_bytes()
    with pytest.raises(InputError, match="holds other files"):
        resume(tmp_path)


@pytest.mark.slow
def test_tuning_chooses_on_dev_and_reports_on_new_seeds_and_other_rows(start, tmp_path):
    flags = ["--seeds=1", "--auxiliary=none", "--learning_rates=1e30,1e-3"]
    summary, _ = finish(start("tune", tmp_path, *flags))
    rows = pd.read_csv(tmp_path / "results.csv").set_index("arm")
    assert summary["trials"]["control at rate 1e+30"]["dev"] is None
    assert rows.test_accuracy.dropna().index.tolist() == ["final control at rate 0.001"]
    assert rows.seed.tolist() == [0, 0, 1000] and (tmp_path / "report.html").exists()
    _, _, *printed = shlex.split(summary["command"])
    assert {*QUICK, "--learning_rate=0.001", "--auxiliary=none"} <= set(printed)
    line = [sys.executable, "-m", "after_tf.train", *printed, "--dry_run"]
    assert subprocess.run(line, capture_output=True, timeout=120).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "folder", "flags"),
    [
        ("compare", "rte", "--backbone=minilm --arms=plain,after --shift_file={}/shift/entailment"),
        ("curve", "sentfin", "--sizes=100"),
    ],
)
def test_the_committed_rows_keep_their_fingerprints(data_dir, command, folder, flags):
    results = Path(__file__).parents[3] / "benchmarks/results" / folder
    flags = [flag.format(data_dir) for flag in flags.split()]
    flags += [f"--task={folder}", f"--data_dir={data_dir}", f"--output_dir={results}", "--dry_run"]
    line = [sys.executable, "-m", f"after_tf.{command}", *flags]
    done = subprocess.run(line, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["pending"] == []


@pytest.mark.slow
def test_a_groups_rows_share_a_block_and_other_files_are_read_as_the_training_file(tmp_path):
    rows = [(f"привет номер {i}", "ab"[i % 2], f"автор {i // 6}") for i in range(600)]
    for name in ("train.csv", "2024.01.csv", "domain.csv"):
        table = pd.DataFrame(rows, columns=["text", "label", "author"])
        table.to_csv(tmp_path / name, index=False, encoding="koi8_r")
    (tmp_path / "live.csv").write_text("text\nпривет ещё раз\n", encoding="koi8_r")
    config = RunConfig(
        train_file=tmp_path / "train.csv",
        deployment_file=tmp_path / "live.csv",
        text_columns="text",
        group_column="author",
        encoding="koi8_r",
    )
    options = StudyOptions(seeds=1, shift_file=[tmp_path / "2024.01.csv", tmp_path / "domain.csv"])
    data, names = load_splits(config, options, hold_out=True)
    assert names == ["2024_01", "domain_1"]
    write_records(add_texts(data, config), tmp_path)
    stored = read_records(tmp_path)
    assert (
        stored.auxiliary[0][0][:6] == stored.labelled.splits["2024_01"].texts[0][0][:6] == "привет"
    )
    test = stored.labelled.splits["test"]
    blocks = pd.Series(row_blocks(test)).groupby((test.row_numbers - 2) // 6)
    assert (blocks.nunique() == 1).all() and blocks.first().nunique() > 1


def test_rows_that_are_set_aside_leave_every_class_in_training():
    labels = np.r_[np.zeros(80), np.arange(1, 21)].astype(np.int32)
    split = Split(([f"text {i}" for i in range(100)],), labels, "rows", np.arange(100))
    task = dataclasses.replace(DEMO.task, label_names=tuple(map(str, range(21))))
    rest, aside = set_aside(task, split, 50)
    assert (len(set(rest.labels)), len(aside)) == (21, 50)


def test_no_row_both_chooses_and_reports():
    data, _ = load_splits(RunConfig(task="demo"), StudyOptions(seeds=1), hold_out=True)
    train, dev, test = (set(data.splits[name].texts[0]) for name in ("train", "dev", "test"))
    assert train | dev == set(DEMO.splits["train"].texts[0]) and not train & dev
    assert test == set(DEMO.splits["dev"].texts[0])


def test_subsets_are_nested_stratified_and_follow_the_seed():
    small, large, other = (
        nested_subset(DEMO.task, DEMO.splits["train"], *each)
        for each in ((20, 0), (100, 0), (20, 1))
    )
    assert set(small.row_numbers) < set(large.row_numbers) and set(small.row_numbers) != set(
        other.row_numbers
    )
    shares = DEMO.splits["train"].class_counts(4) / 300
    np.testing.assert_allclose(large.class_counts(4), 100 * shares, atol=1)


def test_an_arm_that_diverged_on_any_seed_is_not_said_to_help():
    def runs(*scores):
        return [
            Result("a", seed, "", "", {"dev_accuracy": s}, {"dev": [s] * 30} if s else {})
            for seed, s in enumerate(scores)
        ]

    controls = runs(0.5, 0.51, 0.5, 0.5)
    assert judge_arm("a", runs(0.9, 0.9, 0.91, 0.9), controls, DEMO, [], 1)["verdict"] == "helps"
    judged = judge_arm("a", runs(0.9, 0.9, 0.91, None), controls, DEMO, [], 1)
    assert judged["verdict"] == "cannot tell" and "1 of its runs" in judged["sentence"]
    assert judged["effects"]["dev"]["verdict"] == "cannot tell"


def test_an_arm_says_how_often_its_unlabelled_rows_were_refused():
    runs = [
        Result(
            "a", seed, "", "", {"dev_accuracy": 0.5, "unlabelled_used": used}, {"dev": [0.5] * 30}
        )
        for seed, used in enumerate([0, 1, 0])
    ]
    assert "In 2 of its 3 runs, the guard" in judge_arm("a", runs, runs, DEMO, [], 1)["sentence"]


def test_an_interval_stays_within_the_scores_that_exist():
    control, arm = (
        [
            Result("a", i, "", "", {"dev_accuracy": s}, {"dev": [s] * 30})
            for i, s in enumerate(scores)
        ]
        for scores in ((0.7, 0.7), (0.9, 0.5))
    )
    interval = judge_arm("a", arm, control, DEMO, [], 1)["effects"]["dev"]["interval"]
    assert interval == pytest.approx((-0.7, 0.3))
