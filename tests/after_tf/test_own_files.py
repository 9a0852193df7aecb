"""From a user's file to scores, predictions and a report, for each type of task."""

import json

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from scipy import stats
from sklearn import metrics

import after_tf

pytestmark = pytest.mark.slow

RNG = np.random.default_rng(0)
FILLER = ["the", "a", "our", "order", "today", "again", "please", "team", "note", "week", "this"]


def sentence(*words):
    return " ".join(RNG.permutation([*words, *RNG.choice(FILLER, 5)]))


@pytest.fixture(scope="module")
def train(tiny_bert, verifying_here):
    def train(folder, table, **flags):
        table.to_csv(folder / "tickets.csv", index=False, sep=";", encoding="utf-8-sig")
        config = after_tf.RunConfig(
            train_file=folder / "tickets.csv",
            backbone=tiny_bert,
            max_steps=150,
            learning_rate=3e-3,
            precision="float32",
            output_dir=folder / "run",
            **flags,
        )
        with verifying_here():
            return after_tf.fine_tune(config, quiet=True)

    return train


@pytest.fixture(scope="module")
def tickets():
    cues = {"=refund": "money", "späť <b>": "late", "rare": "fire"}
    labels = RNG.choice(list(cues), 900, p=[0.6, 0.36, 0.04])
    texts = [sentence(cues[label]) for label in labels]
    texts[0] += " word" * 40
    return pd.DataFrame({"id": range(900), "message": texts, "label": labels})


@pytest.fixture(scope="module")
def run(tickets, train, tmp_path_factory):
    return train(tmp_path_factory.mktemp("tickets"), tickets, max_length=16)


def test_a_spreadsheet_alone_trains_and_its_rare_class_is_found(run):
    assert (run.config["auxiliary"], run.task.text_columns) == ([], ("message",))
    assert run.metrics["dev"]["cross_validated"] and not run.metrics["test"]["cross_validated"]
    assert run.metrics["test"]["per_class"]["rare"]["recall"] == 1
    assert run.predict([sentence("late"), sentence("money")]).prediction.tolist() == [
        "späť <b>",
        "=refund",
    ]


def test_the_export_is_calibrated_by_the_recorded_temperature(run):
    model, text = run.load_model(), "fire or late money"
    summary = model.features(model.tokenizer(tf.constant([text])))
    logits = model.task_head(summary).numpy()[0] / run.metrics["temperature"]
    served = run.predict(text).filter(like="probability_").iloc[0].to_numpy(float)
    assert run.metrics["temperature"] != 1
    np.testing.assert_allclose(served, np.exp(logits) / np.exp(logits).sum(), atol=1e-5)


def test_checks_and_the_report_are_written_and_labels_stay_text(run):
    checks = {
        entry["check"]: entry for entry in json.loads((run.run_dir / "checks.json").read_text())
    }
    assert checks["truncated"]["rows"] == [2]
    page = (run.run_dir / "report.html").read_text()
    assert "späť &lt;b&gt;" in page and "späť <b>" not in page
    assert ",=refund" not in (run.run_dir / "predictions/test.csv").read_text()


def test_evaluate_shows_the_drop_and_warns_of_rows_that_were_trained_on(
    run, tickets, run_command, tmp_path
):
    tickets.to_json(tmp_path / "same.jsonl", orient="records", lines=True)
    tickets.assign(label=RNG.permutation(tickets.label)).to_excel(
        tmp_path / "noise.xlsx", index=False
    )
    flags = [f"--run_dir={run.run_dir}", f"--test_file={tmp_path}"]
    noise, same = json.loads(run_command("evaluate", *flags).out).values()
    assert same["drop"]["interval"][0] <= 0 < 0.3 < noise["drop"]["interval"][0]
    assert any("also in the training data" in message for message in same["findings"])
    saved = pd.read_csv(noise["predictions"])
    macro_f1 = metrics.f1_score(saved.label, saved.prediction, average="macro")
    assert noise["macro_f1"] == pytest.approx(macro_f1)
    assert noise["drop"]["value"] == pytest.approx(run.metrics["test"]["macro_f1"] - macro_f1)


def test_predict_streams_more_rows_than_a_chunk_in_order_and_writes_no_formula(run, tmp_path):
    cues = RNG.choice(["late", "fire"], 5000)
    texts = ["=1+1", *(sentence(cue) for cue in cues)]
    (tmp_path / "in.txt").write_text("\n".join(texts))
    assert run.predict_file(tmp_path / "in.txt", tmp_path / "out.csv")["rows"] == 5001
    written = pd.read_csv(tmp_path / "out.csv")
    assert written.iloc[:, 0].tolist() == ["'=1+1", *texts[1:]]
    assert ((written.prediction[1:] == "rare") == (cues == "fire")).mean() > 0.99
    with pytest.raises(after_tf.InputError, match="must differ"):
        run.predict_file(tmp_path / "in.txt", tmp_path / "in.txt")


def test_multi_label(train, tmp_path):
    tags = [
        sorted(RNG.choice(["money", "late", "fire"], RNG.integers(1, 3), False)) for _ in range(500)
    ]
    table = pd.DataFrame(
        {"text": [sentence(*t) for t in tags], "tags": ["|".join(t) for t in tags]}
    )
    run = train(tmp_path, table, label_separator="|")
    assert run.metrics["test"]["micro_f1"] > 0.95
    assert json.loads(run.predict(sentence("late", "fire")).prediction[0]) == ["fire", "late"]


def test_regression_on_pairs_answers_in_the_units_of_the_file(train, tmp_path):
    sizes = RNG.choice(["small", "large"], 500)
    prices = np.where(sizes == "small", 100_000, 300_000) + RNG.normal(0, 5000, 500).round(2)
    columns = {"sentence1": [sentence() for _ in sizes], "sentence2": list(map(sentence, sizes))}
    run = train(tmp_path, pd.DataFrame({**columns, "score": prices}))
    saved = pd.read_csv(run.run_dir / "predictions/test.csv")
    pearson = stats.pearsonr(saved.label, saved.prediction).statistic
    assert run.metrics["test"]["pearson"] == pytest.approx(pearson) and pearson > 0.95
    answer = run.predict([(sentence(), sentence("large"))]).prediction[0]
    assert answer == pytest.approx(300_000, rel=0.1)
