"""One run with --min_precision, whose threshold is then changed."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import after_tf
from after_tf.training.plan import dry_run
from after_tf.training.thresholding import outcomes_of_file

pytestmark = pytest.mark.slow

WORDS = {"billing": "refund", "delivery": "parcel", "account": "password"}


def tickets(rows, start=0):
    """Three in four name their subject, and the rest cannot be told."""
    generator = np.random.default_rng(start)
    labels = generator.choice(list(WORDS), rows)
    words = [WORDS[label] if generator.random() < 0.75 else "help" for label in labels]
    texts = [f"{word} {word} {start + row}" for row, word in enumerate(words)]
    return pd.DataFrame({"text": texts, "label": labels})


@pytest.fixture(scope="module")
def options(tiny_bert):
    files = {"train_file": tickets(200), "dev_file": tickets(150, 1000)}
    return files | {"test_file": tickets(200, 2000), "backbone": tiny_bert, "max_steps": 2}


@pytest.fixture(scope="module")
def run(options, verifying_here, tmp_path_factory):
    folder = tmp_path_factory.mktemp("handing_over")
    with verifying_here():
        config = after_tf.RunConfig(**options, min_precision=0.9, output_dir=folder)
        return after_tf.fine_tune(config, quiet=True)


@pytest.fixture
def copy(run, tmp_path, verifying_here):
    with verifying_here():
        yield after_tf.load(shutil.copytree(run.run_dir, tmp_path / "run"))


def test_every_way_of_asking_accepts_the_same_answers(run, options):
    test = options["test_file"]
    answers = run.predict(test)
    right = (answers.prediction == test.label)[answers.accepted]
    assert 0.6 < answers.accepted.mean() < 0.95 and right.mean() >= 0.9
    assert (answers.accepted == (answers.confidence >= run.task.min_confidence)).all()
    (evaluated,) = run.evaluate(test).values()
    for entry in (evaluated, run.metrics["test"]):
        assert entry["accepted"]["share"] == pytest.approx(answers.accepted.mean(), abs=0.011)
        assert entry["accepted"]["precision"] == pytest.approx(right.mean(), abs=0.011)
    loaded = tf.saved_model.load(str(run.run_dir / "saved_model"))
    served = loaded.signatures["serving_default"](text=tf.constant(test.text.tolist()))
    np.testing.assert_allclose(served["confidence"], answers.confidence, atol=1e-4)
    assert (answers.confidence < answers.filter(like="probability").max(axis=1) - 0.01).any()
    assert (served["accepted"].numpy() != answers.accepted).sum() <= 1
    assert "150 dev rows show that 90%" in (run.run_dir / "report.html").read_text()


def test_a_promise_that_the_rows_cannot_support_accepts_nothing_and_says_so(copy, run_command):
    said = run_command("threshold", f"--run_dir={copy.run_dir}", "--min_precision=0.99")
    needed = json.loads(said.out)["rows_needed"]
    assert needed > 229 and f"About {needed:,} rows would" in said.err  # 0.99 ** 229 is a tenth.
    assert "lower --min_precision" in said.err and "Export again" not in said.err
    changed = after_tf.load(copy.run_dir)
    assert changed.metrics["warnings"][-1]["name"] == "precision_unsupported"
    assert changed.metrics["test"]["accepted"]["rows"] == 0
    assert not pd.read_csv(copy.run_dir / "predictions/test.csv").accepted.any()
    assert not changed.predict(["refund refund 1"]).accepted.any()
    page = (copy.run_dir / "report.html").read_text()
    assert page.count('id="handing-over"') == 1 and "No answer is accepted" in page
    version = copy.export(copy.run_dir.parent / "served")  # It was opened before the change.
    assert "No answer is accepted" in (version / "assets.extra/model_card.md").read_text()


def test_in_new_rows_unknown_labels_count_as_wrong_and_training_rows_not_at_all(run, options):
    rows = pd.concat([tickets(50, 3000), options["train_file"][:7]], ignore_index=True)
    rows.loc[:9, "label"] = "other"
    rows.to_csv(path := run.run_dir.parent / "new.csv", index=False)
    outcomes, notes = outcomes_of_file(run._predict, run._folder, path)
    assert len(outcomes.right) == 50 and not outcomes.right[:10].any()
    assert "10 of 57 rows count as wrongly" in notes[0] and "trained on them: 7" in notes[1]
    with pytest.raises(after_tf.InputError, match="trained on 200 of the 200"):
        run.set_threshold(0.9, options["train_file"])


def test_repeating_train_with_another_value_changes_the_threshold_alone(copy, options):
    weights = (copy.run_dir / "model.keras").read_bytes()
    config = after_tf.RunConfig(**options, min_precision=0, output_dir=copy.run_dir)
    changed = after_tf.fine_tune(config, quiet=True)
    assert changed.task == copy.task.without_threshold()
    assert "accepted" not in changed.metrics["test"] and changed.metrics["acceptance"] is None
    assert (copy.run_dir / "model.keras").read_bytes() == weights


def test_an_estimator_warns_if_it_can_accept_nothing(tiny_bert):
    rows = tickets(60)
    model = after_tf.TextClassifier(backbone=tiny_bert, max_steps=1, min_precision=0.95)
    with pytest.warns(UserWarning, match="No answer is accepted"):
        model.fit(rows.text, rows.label)
    assert not model.predict_accepted(rows.text).any()
    assert (
        model.predict_confidence(rows.text) <= model.predict_proba(rows.text).max(1) + 1e-6
    ).all()


def test_small_data_keeps_its_dev_rows_for_the_threshold(tiny_bert):
    options = {"train_file": tickets(300), "backbone": tiny_bert, "keep_leaks": True}
    assert dry_run(after_tf.RunConfig(**options))["train_on"] == "train+dev"
    assert dry_run(after_tf.RunConfig(**options, min_precision=0.9))["train_on"] == "train"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"min_precision": 95}, "a share below 1"),
        ({"train_on": "all"}, "leaves no dev rows"),
        ({"train_file": tickets(60).assign(label=np.arange(60) / 7)}, "right or wrong"),
    ],
)
def test_a_promise_that_makes_no_sense_is_refused(tiny_bert, changes, message):
    options = {"train_file": tickets(60), "backbone": tiny_bert, "min_precision": 0.9}
    with pytest.raises(after_tf.InputError, match=message):
        dry_run(after_tf.RunConfig(**options | changes))
