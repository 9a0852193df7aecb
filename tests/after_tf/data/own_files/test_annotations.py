"""Exports in the shapes that the tools' docs and exporters give them."""

import json

import pandas as pd
import pyarrow as pa
import pytest

from after_tf.data.own_files import read_labelled
from after_tf.data.tables import read_table
from after_tf.errors import InputError
from after_tf.inference.given_texts import table_texts

PLAIN = [["bug"], ["idea"]] * 10


def text(number):
    return f"What the visitor wrote on day {number}"


@pytest.fixture
def save(tmp_path):
    def save(records, name="export.json"):
        path = tmp_path / name
        if name.endswith(".csv"):
            rows = [
                {k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in each.items()}
                for each in records
            ]
            pd.DataFrame(rows, dtype=object).sort_index(axis=1).to_csv(path, index=False)
        elif name.endswith(".jsonl"):
            path.write_text("".join(f"{json.dumps(each)}\n" for each in records))
        else:
            path.write_text(json.dumps(records))
        return path

    return save


def answers(data, count):
    """The labels that the first texts are trained or scored with, joined by +, or else None."""
    found = {}
    for split in data.splits.values():
        for each, label in zip(split.texts[0], split.labels, strict=True):
            assert each not in found
            found[each] = "+".join(data.task.task_type.names_of(label, data.task.label_names))
    return [found.get(text(number)) for number in range(count)]


def annotation(value, by=1, name="topic", **rest):
    value = {"choices": value} if isinstance(value, list) else value
    result = [{"from_name": name, "to_name": "text", "value": value}] if value else []
    return {"completed_by": by, "was_cancelled": False, "result": result, **rest}


def tasks(*annotated, rest=PLAIN, **fields):
    guess = [{"result": annotation(["guess"])["result"]}]
    every = [*annotated, *([annotation(value)] for value in rest)]
    return [
        {"id": i, "data": {"text": text(i), **fields}, "annotations": each, "predictions": guess}
        for i, each in enumerate(every)
    ]


def flattened(tasks):
    """As JSON-MIN and CSV have them: a row for each annotation, or for a task without any."""
    rows = []
    for task in tasks:
        for each in task["annotations"] or [{"result": [], "completed_by": ""}]:
            row = {**task["data"], "id": task["id"]}
            for result in each["result"]:
                value = result["value"]
                choices = value.get("choices")
                row[result["from_name"]] = [value] if not choices else value
                if choices and len(choices) == 1:
                    row[result["from_name"]] = choices[0]
            row["annotator"] = each["completed_by"]
            row["annotation_id"] = len(rows) + 1 if task["annotations"] else ""
            row |= {"lead_time": 1.5 + len(rows), "was_cancelled": each.get("was_cancelled", "")}
            rows.append(row)
    return rows


@pytest.fixture(params=["full", "min.json", "flat.csv"])
def label_studio(request, save):
    if request.param == "full":
        return save
    return lambda tasks: save(flattened(tasks), request.param)


def test_label_studio_gives_each_task_its_annotators_answer(label_studio, load, found):
    path = label_studio(
        tasks(
            [],
            [annotation(["bug"], was_cancelled=True)],
            [annotation(["bug"], was_cancelled=True), annotation(["idea"], by=2)],
            [annotation(["bug"]), annotation(["idea"], by=2), annotation(["idea"], by=3)],
            [annotation(["bug"]), annotation(["idea"], by=2)],
            [annotation(["bug"]), annotation(["bug"], by=2)],
            [annotation(["idea"]), annotation(["bug"])],
            [annotation([])],
        )
    )
    data = load(path)
    assert (data.task.task_type.name, data.task.label_column) == ("classification", "topic")
    assert answers(data, 8) == [None, None, "idea", "idea", None, "bug", "bug", None]
    assert data.label_counts == {"bug": 12, "idea": 12}
    assert found(data.findings, "rejected_annotation").count == 2
    assert "on 2 of the 3 items" in found(data.findings, "annotators_disagree").message
    assert len(read_labelled(path, data.task)[0]) == 24


def test_label_studio_with_several_choices(label_studio, load):
    both = [annotation(["bug", "idea"]), annotation(["idea", "bug"], by=2)]
    data = load(label_studio(tasks(both, [annotation([])], [])))
    assert answers(data, 4) == ["bug+idea", "", None, "bug"]
    assert "annotators_disagree" not in [finding.check for finding in data.findings]


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ([{"rating": 1}, {"rating": 5}], ("1", "5")),
        ([{"taxonomy": [["app", "bug"]]}, {"taxonomy": [["web"]]}], ("app > bug", "web")),
    ],
)
def test_label_studio_ratings_and_taxonomies(label_studio, load, values, names):
    assert load(label_studio(tasks(rest=values * 10))).task.label_names == names


def test_label_studio_numbers_are_averaged(label_studio, load, labels_by_row):
    two = [annotation({"number": 1}), annotation({"number": 2}, by=2)]
    path = label_studio(tasks(two, rest=[{"number": 0.5}, {"number": 3}] * 10))
    data = load(path, task_type="regression")
    assert labels_by_row(data) == [1.5, *[0.5, 3] * 10]


def test_label_studio_reviews_and_ground_truth_decide(save, load):
    reviews = [
        {"accepted": True, "created_at": "2024-02"},
        {"accepted": False, "created_at": "2024-01"},
    ]
    path = save(
        tasks(
            [annotation(["bug"], last_action="rejected")],
            [annotation(["bug"], reviews=[{"accepted": False}])],
            [annotation(["bug"], reviews=reviews)],
            [annotation(["bug"], ground_truth=True), *(annotation(["idea"], by) for by in (2, 3))],
        )
    )
    assert answers(load(path), 4) == [None, None, "bug", "bug"]
    assert load(path, text_columns="data.text").label_counts == {"bug": 12, "idea": 10}


def test_a_label_imported_into_label_studio_does_not_pass_for_the_annotation(save, load):
    exported = tasks(label="old")
    assert load(save(exported)).task.label_names == ("bug", "idea")
    with pytest.raises(InputError, match="could be the label: 'label', 'topic'"):
        load(save(flattened(exported)))


def test_two_questions_in_label_studio_are_not_guessed_between(label_studio, load):
    exported = tasks()
    for task, mood in zip(exported, ["calm", "cross"] * 10, strict=True):
        task["annotations"][0]["result"] += annotation([mood], name="mood")["result"]
    with pytest.raises(InputError, match="more than one column that could be the label"):
        load(label_studio(exported))
    assert load(label_studio(exported), label_column="mood").task.label_names == ("calm", "cross")


def test_an_export_that_was_retyped_in_a_spreadsheet_is_still_known(save, load):
    alike = [annotation(["bug"]), annotation([" Bug"], by=2)]
    rows = flattened(tasks([annotation(["bug"], was_cancelled=True)], alike))
    rows = [{key.replace("_", " ").title(): row[key] for key in row} for row in rows]
    assert answers(load(save(rows, "export.csv")), 2) == [None, "bug"]


def test_spans_in_label_studio_are_no_labels_of_the_text(save, load):
    with pytest.raises(InputError, match="about a whole text"):
        load(save(tasks(rest=[{"start": 0, "end": 4, "choices": [x]} for x in "ab" * 5])))


def doccano(labels, join=list):
    return [
        {"id": i, "text": text(i), "label": join(each), "Comments": []}
        for i, each in enumerate(labels)
    ]


@pytest.mark.parametrize(("name", "join"), [("all.jsonl", list), ("all.csv", "#".join)])
def test_doccano_trains_on_what_is_annotated(save, load, found, name, join):
    data = load(save(doccano([*PLAIN, *[[]] * 30], join), name))
    assert (data.task.task_type.name, data.label_counts) == (
        "classification",
        {"bug": 10, "idea": 10},
    )
    assert found(data.findings, "missing_label").count == 30
    data = load(save(doccano([["C#", "bug"], [], ["C#"], *PLAIN], join), name))
    assert answers(data, 4) == ["bug+C#", None, "C#", "bug"]


def test_doccano_files_of_several_annotators_are_merged(save, load, found):
    firsts = {"ann": [["bug"], ["bug"], []], "bo": [["bug"], ["idea"], ["idea"]]}
    files = [save(doccano([*first, *PLAIN]), f"{name}.jsonl") for name, first in firsts.items()]
    data = load([save(doccano([[]] * 23), "admin.jsonl"), *files])
    assert (answers(data, 3), data.rows_read) == (["bug", None, "idea"], 23)
    assert found(data.findings, "annotators_disagree").rows == (2,)
    sheet = save([{"text": text(23), "label": "bug", "row": 2, "prediction": "idea"}], "next.csv")
    assert answers(load([*files, sheet]), 24) == [*answers(data, 23), "bug"]


def test_doccano_spans_are_refused(save, load):
    with pytest.raises(InputError, match="nested values"):
        load(save(doccano([[[0, 4, "WHO"]]] * 5), "all.jsonl"))


def asked(number, answer, by="a", **rest):
    return {
        "text": text(number),
        "_input_hash": number,
        "_annotator_id": by,
        "answer": answer,
        **rest,
    }


def test_prodigy_rejections_are_no_labels(save, load, found):
    rows = [
        asked(0, "reject", label="bug"),
        asked(1, "unsure", label="bug"),
        asked(2, "reject", label="bug"),
        asked(2, " Accept", label="idea"),
        asked(3, "accept", label="bug"),
        asked(3, "reject", by="b", label="bug"),
        asked(4, "accept", label="bug"),
        asked(4, "reject", label="bug"),
        *(asked(i, "accept", label=label) for i, (label,) in enumerate(PLAIN, 5)),
    ]
    data = load(save(rows, "db.jsonl"))
    assert answers(data, 6) == [None, None, "idea", None, None, "bug"]
    assert found(data.findings, "rejected_annotation").rows == (1, 2, 3, 6, 8)
    assert found(data.findings, "annotators_disagree").rows == (5,)


def test_prodigy_passes_over_the_same_texts_make_sets_of_labels(save, load, found):
    verdicts = [("accept", "accept"), ("reject", "reject"), ("reject", "ignore")]
    verdicts += [("ignore", "accept")]
    verdicts += [("accept", "reject"), ("reject", "accept")] * 5
    rows = [
        asked(i, each[place], label=label)
        for place, label in enumerate(("bug", "idea"))
        for i, each in enumerate(verdicts)
    ]
    data = load(save(rows, "db.jsonl"))
    assert answers(data, 5) == ["bug+idea", "", None, "idea", "bug"]
    assert found(data.findings, "partly_labelled").rows == (4,)


def test_with_one_label_in_prodigy_the_answer_is_the_label(save, load):
    rows = [asked(i, x, label="RUDE") for i, x in enumerate(["accept", "reject", "ignore"] * 8)]
    data = load(save(rows, "db.jsonl"))
    assert (data.task.label_column, data.label_counts) == ("answer", {"accept": 8, "reject": 8})


@pytest.mark.parametrize("ids", [("bug", "idea"), (0, 1)])
def test_prodigy_choices(save, load, ids):
    options = [{"id": i, "text": name} for i, name in zip(ids, ("bug", "idea"), strict=True)]

    def export(*first, **rest):
        chosen = [*first, *[("accept", [each]) for each in ids * 10]]
        rows = [asked(i, x, accept=y, options=options, **rest) for i, (x, y) in enumerate(chosen)]
        return load(save(rows, "db.jsonl"))

    data = export(("ignore", []), ("reject", [ids[0]]), ("accept", []))
    assert answers(data, 5) == [None, None, None, "bug", "idea"]
    data = export(("accept", list(ids)), ("accept", []), ("ignore", []))
    assert answers(data, 3) == ["bug+idea", "", None]
    data = export(*[("accept", [])] * 5, config={"choice_style": "multiple"})
    assert answers(data, 6) == [*[""] * 5, "bug"]


def test_prodigy_verdicts_on_spans_are_no_labels(save, load):
    rows = [asked(i, x, spans=[{"start": 0}]) for i, x in enumerate(["accept", "reject"] * 5)]
    with pytest.raises(InputError, match="no usable rows"):
        load(save(rows, "db.jsonl"))


EXCLUSIVE = [{"bug": 1.0, "idea": 0.0}, {"bug": False, "idea": True}] * 10


@pytest.mark.parametrize(
    "shape",
    [
        lambda text, cats: {"text": text, "cats": cats},
        lambda text, cats: [text, {"cats": cats}],
        lambda text, cats: {"text": text, "cats": [{"label": k, "value": cats[k]} for k in cats]},
    ],
)
@pytest.mark.parametrize(
    ("cats", "expected"),
    [
        ([{}, {"bug": 0}, {"idea": 1}, *EXCLUSIVE], [None, None, "idea", "bug"]),
        (
            [{"bug": 1, "idea": 1}, {"bug": 0, "idea": 0}, {"bug": 1}, *EXCLUSIVE],
            ["bug+idea", "", None],
        ),
        ([*[{"bug": 0, "idea": 0}] * 2, *EXCLUSIVE], ["", "", "bug"]),
        ([{"bug": 1, "idea": 1}, *[{"bug": 1}, {"idea": 1}] * 10], ["bug+idea", "bug"]),
        ([{"RUDE": 1}, {"RUDE": 0}] * 10, ["RUDE", "not RUDE"]),
    ],
)
def test_spacy_cats(save, load, shape, cats, expected):
    data = load(save([shape(text(i), each) for i, each in enumerate(cats)], "docs.jsonl"))
    assert answers(data, len(expected)) == expected


def test_scores_in_spacy_cats_are_refused(save, load):
    path = save([{"text": text(i), "cats": {"bug": 0.7, "idea": 0.3}} for i in range(9)])
    with pytest.raises(InputError, match="nested values"):
        load(path)


@pytest.mark.parametrize(
    "record",
    [
        {"text": "Two of them", "cats": "2", "label": "a"},
        {"text": "Is it so?", "answer": "yes", "label": "a"},
        {"text": "Both of them", "cats": {"a": 1, "b": 0}, "label": "a"},
        {"id": "1", "text": "A plain row", "label": "a", "Comments": "seen"},
        {"data": "A plain row", "annotations": "none"},
    ],
)
def test_a_table_that_only_shares_some_names_is_left_alone(save, record):
    assert list(read_table(save([record])).records()) == [record]


@pytest.mark.parametrize("holder", [list, pd.DataFrame, pa.Table.from_pylist])
def test_each_row_of_an_export_in_memory_gets_an_answer(write, load, holder):
    rows = [asked(0, "reject", label="bug"), asked(0, "accept", label="idea")]
    assert table_texts(holder(rows), load(write(label="ab" * 10)).task, None) == [[text(0)] * 2]
