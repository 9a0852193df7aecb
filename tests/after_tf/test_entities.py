"""One run about entities in tweets, from training to its export and `suggest`."""

import json

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import after_tf

pytestmark = pytest.mark.slow

FIRMS = ["acme", "orange", "shell", "delta", "ford", "sony", "dell", "visa"]


@pytest.fixture(scope="module")
def run(tiny_bert, verifying_here, tmp_path_factory):
    folder = tmp_path_factory.mktemp("entities")
    rows = [
        (f"{winner} wins and {loser} loses", firm, "up" if firm == winner else "down")
        for winner in FIRMS
        for loser in FIRMS
        for firm in (winner, loser)
        if winner != loser
    ]
    pd.DataFrame(rows, columns=["story", "firm", "mood"]).to_csv(folder / "a.csv", index=False)
    config = after_tf.RunConfig(
        train_file=folder / "a.csv",
        entity_column="firm",
        normalize_tweets=True,
        auxiliary="demo",
        backbone=tiny_bert,
        max_steps=150,
        learning_rate=3e-3,
        precision="float32",
        select_by="last",
        output_dir=folder / "run",
    )
    with verifying_here():
        return after_tf.fine_tune(config, quiet=True)


def test_the_export_takes_text_and_entity_and_normalises_tweets(run):
    assert run.metrics["selected_step"] == 150 and not run.metrics["dev"]["chose_checkpoint"]
    serve = tf.saved_model.load(str(run.run_dir / "saved_model")).signatures["serving_default"]
    texts = tf.constant(["ford wins and visa loses"] * 2)
    assert serve(text=texts, entity=["Ford", "VISA"])["label"].numpy().tolist() == [b"up", b"down"]
    answers = run.predict([(f"{n} says ford wins", "ford") for n in ("@bo", "MENTION", "bo")])
    same, normalised, other = answers.probability_up
    assert same == pytest.approx(normalised, abs=1e-6) and abs(same - other) > 1e-6
    with pytest.raises(after_tf.InputError, match="a text and an entity"):
        run.predict(["ford wins"])


def test_predict_takes_an_entity_for_each_text(run, run_command):
    flags = [f"--run_dir={run.run_dir}", "--text=ford wins and visa loses"]
    assert json.loads(run_command("predict", *flags, "--entity=visa").out)["prediction"] == "down"
    assert "one --entity for each --text" in run_command("predict", *flags, status=2).err


def test_suggestions_leave_out_what_is_labelled_blank_or_a_copy(run, run_command, tmp_path):
    labelled = pd.read_csv(run.run_dir.parent / "a.csv")
    new = [("ikea wins and lego loses", firm) for firm in ("ikea", "lego", "IKEA")]
    new += [("=nothing is known of nokia", "nokia"), (" ", "nokia")]
    pool = pd.concat([labelled, pd.DataFrame(new, columns=["story", "firm"])])
    pool.to_csv(tmp_path / "pool.csv", index=False)
    found = run.suggest(tmp_path / "pool.csv", output_file=tmp_path / "next.csv")
    assert sorted(found.row) == [114, 115, 117] and len(pd.read_csv(tmp_path / "next.csv")) == 3
    assert (np.diff(abs(found.probability_up - 0.5)) >= 0).all()
    assert list(found.attrs.values()) == [117, 1, 112, 1, 3, ["story", "firm"], []]
    assert run.suggest(run.run_dir.parent / "a.csv").empty
    with pytest.raises(after_tf.InputError, match="left as it is"):
        run.suggest(tmp_path / "pool.csv", output_file=tmp_path / "next.csv")

    flags = [f"--run_dir={run.run_dir}", f"--input_file={tmp_path / 'pool.csv'}", "--count=1"]
    pool.head(0).to_csv(tmp_path / "pool.csv", index=False, mode="a")
    done = run_command("suggest", *flags, "--rare_label=Down")
    assert "Text columns: story, firm" in done.err and "repeat of the header" in done.err
    best = json.loads(done.out)
    assert best["row"] == found.row[found.probability_down.idxmax()]
