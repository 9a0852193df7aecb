import json

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import normalize

import after_tf
from after_tf.data.catalogue.named_tasks import load_task
from after_tf.data.task import Split, Task
from after_tf.studies.audit import features, label_audit
from after_tf.studies.audit.alike_classes import alike_classes
from after_tf.studies.audit.second_opinion import doubts, out_of_fold, skill
from after_tf.tasks import TASK_TYPES

TRUE = np.arange(400) % 4


def clusters(classes, noise=0.25):
    return normalize(np.eye(16)[classes] + np.random.default_rng(0).normal(0, noise, (400, 16)))


def judge(kind, labels, vectors, texts=None, groups=None):
    count = {"classification": int(labels.max()) + 1, "multi_label": 4, "regression": 0}[kind]
    task = Task("t", TASK_TYPES[kind], ("text",), "label", tuple("abcdef"[:count]), ())
    texts = texts or [f"text{row}" for row in range(len(labels))]
    return out_of_fold(task, Split((texts,), labels, "a.csv", np.arange(400), groups), vectors)


@pytest.mark.parametrize("kind", list(TASK_TYPES))
def test_planted_errors_come_first(kind):
    classes = np.where(np.arange(400) < 20, (TRUE + 2) % 4, TRUE)
    labels = {
        "classification": classes,
        "multi_label": np.eye(4, dtype=np.float32)[classes],
        "regression": 1000 + 10 * classes.astype(np.float32),
    }[kind]
    answers = judge(kind, labels, clusters(TRUE, noise=0.12))
    assert (np.argsort(-doubts(answers, labels))[:20] < 20).sum() >= 18
    assert skill(answers, labels) > 0.5


def test_words_find_what_the_encoder_misses():
    texts = [f"{('red', 'green', 'blue', 'grey')[label]} n{row}" for row, label in enumerate(TRUE)]
    assert (judge("classification", TRUE, clusters(TRUE * 0), texts).decisions == TRUE).all()


@pytest.mark.parametrize("by_group", [False, True])
def test_copies_and_groups_do_not_vouch_for_each_other(by_group):
    first = np.arange(400) // 4
    labels, vectors = np.random.default_rng(1).integers(4, size=100)[first], clusters(TRUE * 0, 9)
    texts = [f"word{unit} {row * by_group}" for row, unit in enumerate(first)]
    answers = judge("classification", labels, vectors[first], texts, first if by_group else None)
    assert skill(answers, labels) < 0.1


@pytest.mark.parametrize("share", [0.5, 0.15])
def test_the_parts_of_one_class_are_named_and_no_others(share):
    labels = np.where((TRUE == 1) & (np.random.default_rng(2).random(400) < share), 4, TRUE)
    (pair,) = alike_classes(judge("classification", labels, clusters(TRUE)), labels)
    assert (pair.labels, pair.rows) == (["b", "e"], 100)


def test_no_classes_are_named_for_noise_or_a_model_that_knows_nothing():
    scattered = np.where(np.arange(400) % 41 == 0, 4, TRUE)
    assert not alike_classes(judge("classification", scattered, clusters(TRUE)), scattered)
    assert not alike_classes(judge("classification", TRUE, clusters(TRUE * 0)), TRUE)


@pytest.fixture
def tickets():
    """The demo's rows. The sixth has a wrong label, and so has a copy of the first."""
    data = load_task("demo", None)
    train = data.splits["train"]
    table = pd.DataFrame({"body": train.texts[0], "team": train.labels})
    table.loc[len(table)] = table.body[0], (table.team[0] + 1) % 4
    table.loc[5, "team"] = (table.team[5] + 1) % 4
    table.loc[7, "body"] = "=" + table.body[7]
    return table.assign(team=np.array(data.task.label_names)[table.team])


@pytest.fixture
def backbone(tiny_bert, monkeypatch):
    """It has random weights, so random vectors stand in for its own, and the words do the work."""
    generator = np.random.default_rng(0)
    monkeypatch.setattr(
        features,
        "frozen_features",
        lambda _, task, texts, length: normalize(generator.normal(size=(len(texts[0]), 8))),
    )
    return tiny_bert


def test_the_sheet_has_every_labelled_row_under_its_own_number(
    tickets, tiny_bert, run_command, tmp_path
):
    tickets.loc[9, "team"] = ""
    source, target = tmp_path / "tickets.csv", tmp_path / "audit.csv"
    source.write_text("Exported today\n\n" + tickets.to_csv(index=False, sep=";"))
    flags = [f"--train_file={source}", f"--backbone={tiny_bert}", f"--output_file={target}"]
    done = run_command("audit", *flags)
    sheet = pd.read_csv(target, sep=";")
    assert list(sheet) == ["row", "body", "label", "suggested", "score"]
    assert sorted(sheet.row - 4) == [row for row in tickets.index if row != 9]
    assert sheet.label.tolist() == tickets.team[sheet.row - 4].tolist()
    assert sheet.score.is_monotonic_decreasing and sheet.score.between(0, 1).all()
    by_place = sheet.set_index(sheet.row - 4)
    assert by_place.body[7] == "'" + tickets.body[7] and by_place.score[300] > by_place.score[0]
    assert json.loads(done.out)["disputed"] == (sheet.label != sheet.suggested).sum()
    assert (
        "Audited 300 of 301 rows" in done.err and "no label in column 'team' (row 13)" in done.err
    )


def test_a_sheet_that_was_worked_on_and_the_input_are_kept(tickets, backbone, tmp_path):
    source, target = tmp_path / "tickets.csv", tmp_path / "audit.csv"
    tickets.to_csv(source, index=False)
    target.write_text("row,label\n2,billing\n")
    with pytest.raises(after_tf.InputError, match="left as it is"):
        after_tf.audit_labels(source, backbone=backbone, output_file=target)
    with pytest.raises(after_tf.InputError, match="must differ from --train_file"):
        after_tf.audit_labels(str(source), backbone=backbone, output_file=source, overwrite=True)
    after_tf.audit_labels(source, backbone=backbone, output_file=target, overwrite=True)
    assert len(pd.read_csv(target)) == len(tickets)


def test_rows_of_several_files_are_numbered_in_their_own(tickets, backbone, run_command, tmp_path):
    parts = {"a.csv": tickets[:100], "b.csv": tickets[100:250], "c.csv": tickets[250:]}
    for name, part in parts.items():
        part.to_csv(tmp_path / name, index=False)
    files = [f"--train_file={tmp_path}/a.csv,{tmp_path}/b.csv", f"--test_file={tmp_path}/c.csv"]
    lines = run_command("audit", *files, f"--backbone={backbone}").out.splitlines()
    assert len(lines) == len(tickets)
    for row in map(json.loads, lines):
        assert parts[row["file"][-5:]].body.iloc[row["row"] - 2] == row["body"]


def test_a_data_frame_keeps_its_index_and_its_labels_types(tickets, backbone):
    given = pd.DataFrame({"score": tickets.body, "label": pd.factorize(tickets.team)[0] * 10})
    given.index = [f"id{row}" for row in given.index]
    given.loc["id3", ["score", "label"]] = " ", 0
    given.loc["id4", "label"] = 99
    options = {"text_columns": "score", "task_type": "classification", "backbone": backbone}
    found = after_tf.audit_labels(given, **options)
    assert found.text.equals(given.score[found.index]) and len(found) == len(given) - 1
    assert found.label.tolist() == given.label[found.index].tolist()
    assert found.index[0] == "id4" and "1 label has under 3 rows" in found.attrs["notes"][-1]


def test_labels_that_the_texts_do_not_predict_get_a_caution(backbone):
    for labels, kind in ((["a", "b"], "classification"), ([["a"], ["a", "b"]], "multi_label")):
        given = {"text": ["one text", "and another"], "label": labels}
        found = after_tf.audit_labels(given, backbone=backbone, task_type=kind)
        assert sorted(found.label) == labels and "little better" in str(found.attrs["notes"])


def test_too_many_rows_and_other_options_are_refused(tickets, monkeypatch):
    monkeypatch.setattr(label_audit, "_MOST_CELLS", 400)
    with pytest.raises(after_tf.InputError, match="at most 100"):
        after_tf.audit_labels(tickets)
    with pytest.raises(after_tf.InputError, match="takes no --epochs"):
        after_tf.audit_labels(tickets, epochs=2)


@pytest.mark.slow
def test_a_pair_is_judged_by_how_alike_its_texts_are(tickets, tiny_bert):
    first, same = tickets.body[:120].tolist(), np.arange(120) % 2 == 0
    second = np.where(same, first, tickets.body[120:240])
    same[[10, 11]] = False, True
    given = {"a": first, "b": second.tolist(), "label": same * 4.5}
    options = {"text_columns": "a,b", "task_type": "regression", "backbone": tiny_bert}
    found = after_tf.audit_labels(given, **options)
    assert sorted(found.row[:2]) == [11, 12] and found.attrs["disputed"] is None
