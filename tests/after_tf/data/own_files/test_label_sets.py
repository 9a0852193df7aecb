import itertools
import json

import pytest

from after_tf.data.own_files import read_labelled
from after_tf.errors import InputError

SETS = [[1, 0, 0], [0, 1, 1], [0, 0, 0], [1, 1, 0]] * 5


def one_hot(rows, no="0", yes="1", names=("bug", "idea", "wait time")):
    return {name: [(no, yes)[row[i]] for row in rows] for i, name in enumerate(names)}


@pytest.mark.parametrize(
    "marks", [("0", "1"), ("0.0", "1.0e+00"), ("FALSE", "TRUE"), ("No", "Yes")]
)
@pytest.mark.parametrize("named", [None, "bug,idea,Wait Time", ["bug", 3, 4]])
def test_one_hot_columns(write, load, labels_by_row, marks, named):
    path = write(id=range(20), **one_hot(SETS, *marks))
    data = load(path, label_column=named)
    assert (data.task.label_names, labels_by_row(data)) == (("bug", "idea", "wait time"), SETS)
    assert "give_away_column" not in [finding.check for finding in data.findings]
    assert read_labelled(path, data.task)[0].labels.tolist() == SETS


def test_one_hot_columns_of_another_file_are_matched_by_name(write, load):
    task = load(write(**one_hot(SETS))).task
    turned = write(**dict(reversed(one_hot(SETS).items())), flagged="01" * 10)
    assert read_labelled(turned, task)[0].labels.tolist() == SETS
    listed = write(labels=['["bug"]', '["idea", "wait time"]'])
    assert read_labelled(listed, task)[0].labels.tolist() == SETS[:2]


def test_where_ticks_stand_among_blanks_a_row_without_any_is_unlabelled(write, load, labels_by_row):
    assert labels_by_row(load(write(**one_hot(SETS, "", "x")))) == [row for row in SETS if any(row)]


@pytest.mark.parametrize("unsaid", ["", "NaN", "-1"])
def test_a_gap_among_zeros_is_not_taken_for_one(write, load, found, labels_by_row, unsaid):
    columns = one_hot(SETS)
    columns["idea"][0] = unsaid
    data = load(write(**columns), label_column=list(columns))
    assert (labels_by_row(data), found(data.findings, "partly_labelled").rows) == (SETS[1:], (2,))


def test_columns_of_which_each_row_has_one_are_classes(write, load):
    data = load(write(ham="10" * 10, spam="01" * 10))
    assert (data.task.task_type.name, data.label_counts) == (
        "classification",
        {"ham": 10, "spam": 10},
    )
    rare = load(write(**one_hot([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]] * 5)))
    assert rare.task.task_type.name == "multi_label"


def test_flags_are_not_taken_for_one_hot_columns(write, load):
    with pytest.raises(InputError, match="more than one column"):
        load(write(spam="0011" * 5, verified="01" * 10))
    with pytest.raises(InputError, match="--label_column=bug,idea,wait time"):
        load(write(team=["web", "app"] * 10, **one_hot(SETS)))
    assert load(write(label="ab" * 10, **one_hot(SETS))).task.label_names == ("a", "b")


def test_counts_in_several_label_columns_are_refused(write, load):
    with pytest.raises(InputError, match=r"'idea' .* holds '2' \(row 21\)"):
        load(write(bug="01" * 10, idea="1" * 19 + "2"), label_column="bug,idea")


def test_a_label_column_may_have_a_comma_in_its_name(write, load):
    path = write(**{"Good, or bad?": "ab" * 10})
    data = load(path, label_column="Good, or bad?", header=True)
    assert read_labelled(path, data.task, header=True)[0].labels.tolist() == [0, 1] * 10


@pytest.mark.parametrize("form", [json.dumps, lambda row: f"[{' '.join(f'{x}.' for x in row)}]"])
def test_lists_of_zeros_and_ones_name_labels_by_position(write, load, labels_by_row, form):
    path = write(labels=list(map(form, SETS)))
    data = load(path)
    assert (data.task.label_names, labels_by_row(data)) == (("0", "1", "2"), SETS)
    assert read_labelled(path, data.task)[0].labels.tolist() == SETS


def test_lists_of_the_labels_0_and_1_are_not_positions(write, load, labels_by_row):
    data = load(write(labels=["[1]", "[0, 1]", "[0]"] * 5))
    assert labels_by_row(data) == [[0, 1], [1, 1], [1, 0]] * 5


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["[0, 1, 1]", "[1, 0]"], "some of 2 and some of 3"), (["[0.2, 0.8]", "[1, 0]"], "scores")],
)
def test_other_lists_of_numbers_are_refused(write, load, cells, message):
    with pytest.raises(InputError, match=message):
        load(write(labels=cells * 10))


def test_a_repeated_label_column_holds_further_labels(tmp_path, load, labels_by_row):
    cells = ["bug,,", "idea,bug,", ",,", "idea,,ui"] * 5
    path = tmp_path / "issues.csv"
    rows = "".join(f"The issue with the number {i},{each}\n" for i, each in enumerate(cells))
    path.write_text(f"Summary,Labels,Labels,Labels\n{rows}")
    data = load(path)
    assert labels_by_row(data) == [[1, 0, 0], [1, 1, 0], [0, 1, 1]] * 5
    assert read_labelled(path, data.task)[0].labels.tolist() == labels_by_row(data)


def test_named_columns_of_names_are_read_together(write, load):
    path = write(first=["bug", "idea"] * 10, second=["ui", "", "", "NA"] * 5)
    assert load(path, label_column="first,second").label_counts == {"bug": 10, "idea": 10, "ui": 5}


@pytest.mark.parametrize(
    ("names", "rows"),
    [
        (("spam", "mobile", "weekend"), list(itertools.product((0, 1), repeat=3)) * 3),
        (("spam", "has_link", "is_forward"), SETS),
        (("sentiment", "mobile", "weekend"), SETS),
        (("rater1", "rater2", "rater3"), SETS),
    ],
)
def test_unrelated_flags_and_votes_need_to_be_named_as_labels(write, load, names, rows):
    path = write(**one_hot(rows, names=names))
    with pytest.raises(InputError, match=f"--label_column={','.join(names)}"):
        load(path)
    assert set(load(path, label_column=names).task.label_names) == set(names)


def test_one_hot_columns_may_share_a_prefix(write, load):
    names = ("topic_bug", "topic_idea", "topic_wait")
    assert load(write(**one_hot(SETS, names=names))).task.label_names == names


@pytest.mark.parametrize("repeats", [("0", "1"), ("bug", "bug"), ("Fehler", "Idee")])
def test_a_column_that_a_join_repeated_adds_no_labels(write, load, repeats):
    path = write(**{"label": ["bug", "idea"] * 10, "label.1": repeats * 10})
    assert load(path).label_counts == {"bug": 10, "idea": 10}


def test_classes_with_and_without_their_zeros_need_a_flag(write, load):
    path = write(label=["01", "02", "1", "2"] * 5)
    with pytest.raises(InputError, match="'01' and '1'"):
        load(path)
    assert len(load(path, task_type="classification").label_counts) == 4


def test_a_further_file_that_lost_its_zeros_adds_no_classes(write, load):
    texts = [f"Something else that was written on day {i}" for i in range(6)]
    more = write("more.csv", text=texts, label=["1", "10", ""] * 2)
    assert load([write(label=["01", "10"] * 10), more]).label_counts == {"01": 12, "10": 12}


def test_a_number_among_jiras_labels_is_one_of_them(write, load):
    columns = {"Labels": ["2024", *["bug"] * 19], "Labels.1": ["ui", ""] * 10}
    assert load(write(**columns)).label_counts == {"2024": 1, "bug": 19, "ui": 10}
