import json

import pytest

from after_tf.data.own_files import read_labelled
from after_tf.data.subsets import set_aside
from after_tf.errors import InputError
from after_tf.train import COMMAND

FIRST = [f"An early message, the one numbered {i}" for i in range(200)]
LATER = [f"Another note {i}" for i in range(100)]


def sides(data):
    return {name: set(split.texts[0]) for name, split in data.splits.items()}


@pytest.fixture
def sheet(write):
    """As `suggest` writes it, with the labels filled in."""

    def sheet(label, text=LATER, **more):
        rows = len(text)
        added = {"row": range(2, rows + 2), "prediction": "a" * rows, "probability_a": [0.5] * rows}
        return write("sheet.csv", text=text, **more, label=label, **added)

    return sheet


def test_several_files_are_split_as_one_would_be(write, load, found):
    whole = load(write("whole.csv", text=FIRST + LATER, label="ab" * 150))
    first = write(text=FIRST, label="ab" * 100)
    later = write("later.csv", text=None, Topic=[*"ab" * 50, ""], Message=[*LATER, "No label yet"])
    data = load([first, later])
    assert (sides(data), data.label_counts) == (sides(whole), {"a": 150, "b": 150})
    assert (data.rows_read, data.task.name) == (301, "tickets")
    assert found(data.findings, "missing_label").rows == (1102,)
    assert data.splits["test"].source == "tickets.csv + later.csv (rows from 1001)"


def test_the_task_type_follows_from_all_the_files(write, load):
    data = load([write(label="12" * 10), write("b.csv", text=LATER, label=["1.5", "2.5"] * 50)])
    assert data.task.task_type.name == "regression"


def test_a_file_that_shares_no_label_is_named(write, load, found):
    data = load([write(label=["neg", "pos"] * 10), write("b.csv", text=LATER, label="01" * 50)])
    assert "b.csv" in found(data.findings, "other_labels").message


def test_a_file_given_twice_is_refused(write, load):
    with pytest.raises(InputError, match="twice"):
        load([write(label="ab" * 10)] * 2)


@pytest.mark.parametrize("form", ["--train_file={},{}", "--train_file={} --train_file={}"])
def test_the_flag_takes_commas_or_is_repeated(write, form):
    paths = [str(write(name, label="ab")) for name in ("a.csv", "b.csv")]
    assert COMMAND._parse(form.format(*paths).split()) == {"train_file": paths}


@pytest.mark.parametrize("filled", [100, 10])
def test_suggested_rows_go_to_training_only(write, load, sheet, found, filled):
    first = write(text=FIRST, label="ab" * 100)
    before = sides(load(first))
    data = load([sheet([*"ab" * (filled // 2), *[""] * (100 - filled)]), first])
    assert sides(data) == before | {"train": before["train"] | set(LATER[:filled])}
    assert found(data.findings, "suggested_rows").count == filled
    train = data.splits["train"]
    assert [text in LATER for text in train.texts[0]] == train.train_only.tolist()
    assert not set(set_aside(data.task, train, 100)[1].texts[0]) & set(LATER)


def test_suggested_rows_pasted_under_the_others_are_still_known(write, load):
    marks = {"Prediction": [""] * 200 + ["a"] * 100, "Row ": [""] * 200 + [*range(100)]}
    data = load(write(text=FIRST + LATER, label="ab" * 150, **marks))
    assert set(LATER) <= sides(data)["train"]


def test_a_suggested_row_of_a_held_out_text_or_group_is_left_out(write, load, sheet, found):
    first = write(text=FIRST, label="ab" * 100, shop=[i % 50 for i in range(200)])
    before = sides(load(first))
    assert sides(load([first, sheet("ab" * 100, FIRST)])) == before

    before = sides(load(first, group_column="shop"))
    data = load([first, sheet("ab" * 50, shop=range(100))], group_column="shop")
    held_out = {FIRST.index(text) % 50 for text in before["dev"] | before["test"]}
    added = {text for shop, text in enumerate(LATER) if shop not in held_out}
    assert sides(data) == before | {"train": before["train"] | added}
    assert found(data.findings, "suggested_left_out").count == len(held_out)


def test_a_sheet_needs_no_dates_and_may_bring_a_new_class(write, load, sheet):
    first = write(text=FIRST[:50], label="ab" * 25, day=range(50))
    data = load([first, sheet("ac" * 50)], time_column="day")
    assert (sides(data)["test"], data.task.label_names) == (set(FIRST[45:50]), ("a", "b", "c"))


def test_a_sheet_that_is_still_empty_is_named(write, load, sheet):
    data = load([write(text=FIRST, label="ab" * 100), sheet([""] * 100)])
    assert any("sheet.csv" in f.source and "adds nothing" in f.message for f in data.findings)


def test_a_sheet_is_never_the_held_out_rows(write, load, sheet, found):
    first, filled = write(text=FIRST, label="ab" * 100), sheet("ab" * 50)
    with pytest.raises(InputError, match="earlier training file"):
        load(filled)
    with pytest.raises(InputError, match="Add it to --train_file"):
        load(first, test_file=filled)
    data = load(filled, dev_file=first)
    assert sides(data) == {"train": set(LATER), "dev": set(FIRST)}
    assert found(read_labelled(filled, data.task)[1], "suggested_rows").severity == "warning"


def test_a_sheet_takes_several_labels_as_people_type_them(write, load, sheet):
    first = write(text=FIRST[:20], a="1010" * 5, b="0110" * 5, c="0001" * 5)
    filled = sheet(["a, b", "c", "A;C", "[]"], LATER[:4])
    assert load([first, filled]).label_counts == {"a": 12, "b": 11, "c": 7}


def test_dotted_fields_are_read_from_every_file(tmp_path, load):
    for name, texts in (("a", FIRST), ("b", LATER)):
        rows = [{"in": {"body": x}, "out": {"tag": i % 2, "by": i}} for i, x in enumerate(texts)]
        (tmp_path / f"{name}.json").write_text(json.dumps(rows))
    names = {"text_columns": "in.body", "label_column": "out.tag", "group_column": "out.by"}
    data = load([tmp_path / "a.json", tmp_path / "b.json"], **names)
    assert data.label_counts == {"0": 150, "1": 150}
    assert sum(len(set(split.groups)) for split in data.splits.values()) == 200
