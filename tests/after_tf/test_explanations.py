"""`predict --explain` and the report's mistakes, on one small run."""

import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import after_tf
from after_tf.data.catalogue.named_tasks import load_task
from after_tf.inference.words import find_words, without

pytestmark = pytest.mark.slow

PRIVATE = "=Quillon <u>Vask</u> was charged twice for one invoice"


@pytest.fixture(scope="module")
def tables():
    data = load_task("demo", None)
    names = np.array(data.task.label_names)
    found = {
        name: pd.DataFrame({"text": split.texts[0], "label": names[split.labels]})
        for name, split in data.splits.items()
    }
    found["train"].loc[300] = PRIVATE, "billing"
    found["dev"].loc[100] = f"{PRIVATE} again", "delivery"
    return found


@pytest.fixture(scope="module")
def run(tables, tiny_bert, verifying_here, tmp_path_factory):
    folder = tmp_path_factory.mktemp("explained")
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    config = after_tf.RunConfig(
        train_file=folder / "train.csv",
        dev_file=folder / "dev.csv",
        backbone=tiny_bert,
        max_steps=40,
        head_scale=1,
        frozen_layers=0,
        learning_rate=3e-3,
        precision="float32",
        output_dir=folder / "run",
    )
    with verifying_here():
        return after_tf.fine_tune(config, quiet=True)


def test_removing_the_top_words_lowers_the_probability_more_than_random_ones(run, tables):
    texts, generator = tables["dev"].text.tolist(), np.random.default_rng(0)
    answers = run.predict(texts, explain=True)
    pd.testing.assert_frame_equal(answers.iloc[:, :-2], run.predict(texts))
    top, random = [], []
    for text, words in zip(texts, answers.words, strict=True):
        spans, starts = find_words([text]), [word["start"] for word in words[:2]]
        drawn = sorted(generator.choice(len(spans), len(starts), replace=False))
        top += without((text,), [span for span in spans if span.start in starts])
        random += without((text,), [spans[place] for place in drawn])

    def fall(shorter):
        lost = answers.filter(like="probability_") - run.predict(shorter).filter(
            like="probability_"
        )
        return np.mean([lost.at[row, f"probability_{x}"] for row, x in answers.prediction.items()])

    assert fall(top) > 3 * max(fall(random), 0.03)


def test_a_training_row_is_its_own_nearest_and_all_are_as_in_the_file(run, tables):
    train = tables["train"]
    answers = run.predict(train[-20:], explain=True)
    for place, neighbours in answers.neighbours.items():
        assert neighbours[0]["row"] == place + 2 and neighbours[0]["similarity"] == 1
        assert (
            neighbours[0]["similarity"] > neighbours[1]["similarity"] >= neighbours[2]["similarity"]
        )
        for each in neighbours:
            assert [each["text"], each["label"]] == train.loc[each["row"] - 2].tolist()
    assert answers.attrs["notes"] == []


def test_spreadsheets_get_sentences_and_other_files_records(run, tmp_path):
    given = pd.DataFrame({"text": [PRIVATE, "", "?"], "words": [9, 0, 0]})
    for name in ("a.csv", "a.xlsx", "a.jsonl", "a.parquet"):
        run.predict_file(given, tmp_path / name, explain=True, top_k=1)
    records = pd.read_json(tmp_path / "a.jsonl", lines=True)
    for table in (records, pd.read_parquet(tmp_path / "a.parquet")):
        assert table.neighbours[0][0]["text"] == PRIVATE and len(table.new_words[2]) == 0
    for table in (
        pd.read_csv(tmp_path / "a.csv"),
        pd.read_excel(tmp_path / "a.xlsx", engine="calamine"),
    ):
        assert table.neighbours[0].startswith(f"row 302, billing: {PRIVATE}\nrow ")
        assert table.new_words[0].startswith(f"{records.new_words[0][0]['word']} (")
        assert table.loc[1, ["prediction", "new_words", "neighbours"]].isna().all()


def test_the_report_marks_the_words_and_lists_the_neighbours_of_its_mistakes(run, tables):
    page = BeautifulSoup((run.run_dir / "report.html").read_text(), "html.parser")
    mistakes = page.select(".mistakes li")
    answers = run.predict([each.select_one(".text").text for each in mistakes], explain=True)
    assert len(mistakes) == 15 and not page.select("u")
    for mistake, words, neighbours in zip(mistakes, answers.words, answers.neighbours, strict=True):
        assert {mark.text for mark in mistake.select("mark")} == {each["word"] for each in words}
        assert all(each["text"] in mistake.select_one(".why").text for each in neighbours)
    assert any(PRIVATE in mistake.select_one(".why").text for mistake in mistakes)


def test_no_training_text_is_in_a_served_version(run, verifying_here, tmp_path):
    with verifying_here():
        version = run.export(tmp_path / "served")
    assert b"Quillon" in (run.run_dir / "training_rows.npz").read_bytes()
    files = [path for path in version.parent.rglob("*") if path.is_file()]
    assert files and not any(b"quillon" in path.read_bytes().lower() for path in files)


def test_a_run_without_its_rows_gives_words_and_says_why(run, run_command, tmp_path):
    copy = shutil.copytree(run.run_dir, tmp_path / "run")
    flags = [f"--run_dir={copy}", "--text=My PARCEL is late", "--explain"]
    words = json.loads(run_command("predict", *flags).out)["words"]
    os.truncate(copy / "training_rows.npz", 999)
    assert "training_rows.npz is damaged" in run_command("predict", *flags, status=2).err
    (copy / "model.keras").unlink()
    assert "model.keras, which finds them" in after_tf.load(copy).neighbour_notes[0]
    (copy / "training_rows.npz").unlink()
    done = run_command("predict", *flags)
    answer = json.loads(done.out)
    assert answer["words"][0]["word"] in ("PARCEL", "late") and answer["neighbours"] == []
    assert answer["words"] == words
    assert "There are no neighbours" in done.err and "training_rows.npz is missing" in done.err
