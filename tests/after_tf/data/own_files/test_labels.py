import pytest

from after_tf.data.checks import check_data
from after_tf.data.own_files import labelled_rows, read_labelled
from after_tf.errors import InputError


def test_spellings_of_a_label_are_one_label(write, load, found):
    data = load(write(label=["Spam", "Spam", "spam ", "ham", "ham", " ＨＡＭ"] * 5))
    assert data.label_counts == {"ham": 15, "Spam": 15}
    spelling = found(data.findings, "label_spelling")
    assert (spelling.count, spelling.rows[:2]) == (10, (4, 7))


def test_whole_numbers_are_classes_in_numeric_order(write, load):
    task = load(write(label=["10", "2.0", "2", "-1", "1,0", "1"] * 5)).task
    assert (task.task_type.name, task.label_names) == ("classification", ("-1", "1", "2", "10"))


def test_label_names_do_not_depend_on_row_order(write, load):
    labels = ["b", "B", "a", "A"] * 5
    for order in (labels, labels[::-1]):
        assert load(write(label=order)).task.label_names == ("A", "B")


@pytest.mark.parametrize(
    ("cells", "scores"),
    [
        (["0.5", "3", "-1.25"], [0.5, 3, -1.25]),
        (["0,5", "3", "−1,25"], [0.5, 3, -1.25]),
        (["(0.5)", "３．５", "1.25-"], [-0.5, 3.5, -1.25]),
        (["2,500", "0,250", "1,000"], [2.5, 0.25, 1]),
        (["2.500", "3.250", "1.000"], [2.5, 3.25, 1]),
        (["2.5%", "40 %", "-0.5%"], [2.5, 40, -0.5]),
        (["$1,200.50", "-$3.25", "0"], [1200.5, -3.25, 0]),
        (["2.5", "2.50", "0.25"], [2.5, 2.5, 0.25]),
        (["1.250", "7,5", "2.000,5"], [1250, 7.5, 2000.5]),
    ],
)
def test_fractions_are_scores(write, load, labels_by_row, cells, scores):
    data = load(write(score=cells * 10))
    assert (data.task.task_type.name, data.task.metrics) == ("regression", ("pearson", "spearman"))
    assert labels_by_row(data) == scores * 10


@pytest.mark.parametrize("cells", [["1,250", "2,500", "3"], ["1.250", "750", "2.500"]])
def test_a_mark_that_could_be_decimal_or_thousands_is_refused(write, load, cells):
    with pytest.raises(InputError, match=r"could be 1\.25 or 1250"):
        load(write(score=cells * 10))


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (['["a", "b"]', '["B"]', "[]", '["a"]'], {}),
        (["['b', 'a']", "['b']", "[]", "a"], {}),
        (["['a' 'b']", "('b',)", "[]", "{'a'}"], {}),
        (["[a, b]", "[b]", "[]", "[a]"], {}),
        (['{a,"b"}', "{b}", "{}", "{a,NULL}"], {}),
        (['[{"name": "a"}, {"name": "b"}]', '[{"name": "b"}]', "[]", '[{"name": "a"}]'], {}),
        (['["a", "b"]', '["b"]', "[]", "a, a"], {}),
        (["a; b", "b;", "[]", "a;a"], {"label_separator": ";"}),
        (["a|b", "b", "[]", "a"], {"task_type": "multi_label"}),
    ],
)
def test_lists_and_separators_give_sets_of_labels(write, load, labels_by_row, cells, options):
    path = write(label=cells * 10)
    data = load(path, **options)
    expected = [[1, 1], [0, 1], [0, 0], [1, 0]] * 10
    assert labels_by_row(data) == expected
    assert list(data.label_counts.values()) == [20, 20]
    assert read_labelled(path, data.task)[0].labels.tolist() == expected


@pytest.mark.parametrize("cells", [["a|b", "a", "b"], ["1,2", "2,3", "1", "2", "3"]])
def test_labels_that_look_joined_are_asked_about(write, load, cells):
    path = write(label=cells * 10)
    with pytest.raises(InputError, match="--label_separator"):
        load(path)
    assert len(load(path, task_type="classification").task.label_names) == len(cells)


def test_punctuation_inside_a_class_name_is_no_separator(write, load):
    names = ("Food, drink", "Sci/Tech", "very good")
    assert load(write(label=names * 10)).task.label_names == names


@pytest.mark.parametrize("mark", "#/+ \n")
def test_a_label_that_only_comes_with_others_is_still_seen_as_joined(write, load, mark):
    path = write(label=["bug", "idea", f"bug{mark}hot", f"idea{mark}hot"] * 5)
    with pytest.raises(InputError, match="--label_separator"):
        load(path)
    assert load(path, label_separator=mark).label_counts == {"bug": 10, "hot": 10, "idea": 10}


def test_tags_are_asked_about_in_any_order(write, load):
    with pytest.raises(InputError, match="--label_separator=' '"):
        load(write(Tags=["app bug", "app idea", "web bug", "web idea"] * 5))


@pytest.mark.parametrize(
    "names",
    [("bad", "good", "very bad", "very good"), ("C", "C#", "F#"), ("card due", "card lost")],
)
def test_words_that_classes_share_do_not_make_them_joined(write, load, names):
    assert load(write(label=names * 10)).task.label_names == names


@pytest.mark.parametrize(
    "cells",
    [
        ['["a"]', '["b"]', '["a", "a"]', "[]"],
        ["a", "b", "['a']", ""],
        ["{a}", "{b}", '{"a"}', "{}"],
        ['[{"id": 1, "name": "a"}]', "[{'name': 'b', 'color': 'fff'}]", "[a]", "[]"],
    ],
)
def test_lists_of_one_label_are_classes(write, load, found, labels_by_row, cells):
    path = write(label=cells * 5)
    data = load(path)
    assert (data.task.label_names, labels_by_row(data)) == (("a", "b"), [0, 1, 0] * 5)
    assert found(data.findings, "missing_label").count == 5
    assert read_labelled(path, data.task)[0].labels.tolist() == [0, 1, 0] * 5
    assert labels_by_row(load(path, task_type="multi_label"))[:3] == [[1, 0], [0, 1], [1, 0]]


def test_a_stray_list_of_several_is_asked_about(write, load):
    with pytest.raises(InputError, match=r"\(row 42\).*--task_type=multi_label"):
        load(write(label=[*"ab" * 20, '["a", "b"]']))


def test_one_label_or_none_is_multi_label(write, load, labels_by_row):
    assert labels_by_row(load(write(label=['["a"]', "[]"] * 10))) == [[1], [0]] * 10


def test_records_that_say_more_than_a_name_are_refused(write, load):
    with pytest.raises(InputError, match="nested values"):
        load(write(label=[f'[{{"name": "{x}", "sentiment": "good"}}]' for x in "ab" * 10]))


@pytest.mark.parametrize("mark", "\u200b\ufeff\u00ad\u200e\u2060\u200d\ufe0f")
def test_an_unseen_mark_makes_no_class(write, load, mark):
    data = load(write(label=["bug", "bug", f"{mark}bu{mark}g", "idea", mark] * 5))
    assert data.label_counts == {"bug": 15, "idea": 5}


def test_autocorrection_makes_no_class(write, load):
    labels = ["can't pay", "can't pay", "can’t pay.", "app - ui", "app - ui", "app – ui"]
    assert load(write(label=labels * 5)).label_counts == {"app - ui": 15, "can't pay": 15}


def test_leading_zeros_make_another_code(write, load, found):
    data = load(write(label=["07", "7", "008", "008.0"] * 5))
    assert data.label_counts == {"07": 5, "7": 5, "008": 10}
    assert any("leading zeros" in finding.message for finding in data.findings)
    assert read_labelled(write(label=["8", "7", "07"]), data.task)[0].labels.tolist() == [2, 1, 0]


@pytest.mark.parametrize("cells", [["3.1", "3.10", "4.2"], ["1.1", "1.2", "2.1", "2.2", "2.2.1"]])
def test_section_numbers_are_not_taken_for_scores(write, load, cells):
    path = write(label=cells * 10)
    with pytest.raises(InputError, match="--task_type=classification"):
        load(path)
    assert load(path, task_type="classification").label_counts == dict.fromkeys(cells, 10)


def test_scores_in_different_units_are_refused(write, load):
    with pytest.raises(InputError, match="different units"):
        load(write(score=["2.5%", "0.3"] * 10))


def test_a_mostly_unlabelled_file_trains_on_the_rest(write, load, found):
    data = load(write(label=[*"ab" * 10, *[""] * 180]))
    assert sum(map(len, data.splits.values())) == 20
    assert "suggest" in found(data.findings, "mostly_unlabelled").message
    with pytest.raises(InputError, match="only 8 usable rows of 20"):
        load(write(label=["0.5", "1.5", "low", "high", "top"] * 4), task_type="regression")


def test_nearly_a_class_a_row_is_refused(write, load):
    with pytest.raises(InputError, match=r"40 different values in 40 rows.*regression"):
        load(write(label=range(40)))


def test_too_large_a_label_matrix_is_refused(write, load, monkeypatch):
    monkeypatch.setattr(labelled_rows, "MAX_LABEL_CELLS", 59)
    with pytest.raises(InputError, match="20 rows and 3 different labels"):
        load(write(label=["a|b", "c"] * 10), label_separator="|")


def test_unusable_rows_are_set_aside_and_counted(write, load, found):
    texts = ["NA", "null", " ", *(f"some text or other {i}" for i in range(17))]
    data = load(write(text=texts, label=["0", "1", "1", "", "NA", *"010101010101010"]))
    assert found(data.findings, "empty_text").rows == (4,)
    assert found(data.findings, "missing_label").rows == (5, 6)
    assert (data.rows_read, data.label_counts) == (20, {"0": 9, "1": 9})
    assert sum(map(len, data.splits.values())) == 17


def test_none_among_words_is_a_class_with_a_warning(write, load, found):
    data = load(write(label=["none", "mild", "severe"] * 10))
    assert data.task.label_names == ("mild", "none", "severe")
    assert found(data.findings, "placeholder_label").count == 10


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "A "] * 10, "a single class"),
        (["0.5"] * 20, "a single score"),
        ([""] * 20, "no usable rows"),
    ],
)
def test_meaningless_data_stops(write, load, labels, message):
    with pytest.raises(InputError, match=message):
        load(write(label=labels))


@pytest.mark.parametrize("name", ["dev", "test"])
def test_a_label_that_training_lacks_is_no_class(write, load, found, name):
    given = write("given.csv", text="vwxyz", label=["Fault", "biling", "billing", "zzz", "fault"])
    data = load(write(label=["billing", "fault"] * 20), **{f"{name}_file": given})
    assert data.task.label_names == ("billing", "fault")
    assert data.splits[name].labels.tolist() == [1, 0, 1]
    finding = found(check_data(data), "unseen_label")
    assert (finding.rows, finding.severity) == ((3, 5), "warning")
    assert "2 of 5 rows are left out" in finding.message
    assert "'biling' (nearest: 'billing'), 'zzz'." in finding.message


def test_one_unknown_label_among_several_leaves_the_row_out(write, load):
    test = write("test.csv", text="xyz", label=["a|b", "a|bb", "b"])
    data = load(write(label=["a", "b", "a|b"] * 10), test_file=test, label_separator="|")
    assert data.splits["test"].labels.tolist() == [[1, 1], [0, 1]]


def test_a_test_file_with_no_known_label_is_refused(write, load):
    test = write("test.csv", label=["-1"] * 5)
    with pytest.raises(InputError, match=r"test\.csv has labels .* '-1'"):
        load(write(label=["0", "1"] * 20), test_file=test)


def test_unknown_labels_are_not_evaluated_and_refused_in_most_rows(write, load, found):
    task = load(write(label=["a", "b"] * 10)).task
    split, findings = read_labelled(write(label=["A", "b", "c", "a"]), task)
    assert (split.row_numbers.tolist(), found(findings, "unseen_label").rows) == ([2, 3, 5], (4,))
    with pytest.raises(InputError, match=r"'c' \(rows 3, 4\)\. The known labels are 'a', 'b'"):
        read_labelled(write(label=["A", "c", "c"]), task)


def test_only_the_column_that_gives_the_label_away_is_named(write, load, found):
    labels = ["a"] * 190 + ["b"] * 10
    path = write(label=labels, id=range(200), shift=[1, 2] * 100, code=list(map(ord, labels)))
    assert "'code'" in found(load(path).findings, "give_away_column").message


def test_a_text_that_carries_its_label_is_named(write, load, found):
    labels = ["bug", "idea"] * 20
    tagged = write(text=[f"[{x}] about item {i}" for i, x in enumerate(labels)], label=labels)
    assert found(load(tagged).findings, "give_away_text").count == 40
    pair = load(write(copy=labels, label=labels), text_columns=("text", "copy"))
    assert "'copy'" in found(pair.findings, "give_away_text").message


def test_one_fraction_among_class_numbers_does_not_make_a_regression(write, load):
    path = write(label=["0", "1"] * 20 + ["0.1"])
    with pytest.raises(InputError, match=r"'0\.1' \(row 42\).*--task_type"):
        load(path)
    assert load(path, task_type="regression").task.task_type.name == "regression"


def test_numbered_categories_are_not_taken_for_scores(write, load):
    path = write(category=["1.1", "1.2", "1.10"] * 10)
    with pytest.raises(InputError, match="--task_type=classification"):
        load(path)
    assert len(load(path, task_type="classification").task.label_names) == 3
