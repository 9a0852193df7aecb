"""What happens to the rows around a model, which here answers by a text's length."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from after_tf.data.tables import write_table
from after_tf.data.task import Task
from after_tf.errors import InputError
from after_tf.evaluation.predictions import Predictions
from after_tf.inference.answers import Answerer
from after_tf.inference.file_prediction import predict_file
from after_tf.inference.given_texts import is_table, table_texts
from after_tf.tasks import CLASSIFICATION

TASK = Task("sizes", CLASSIFICATION, ("text",), "label", ("1.10", "long"), ("accuracy",))
PAIRS = Task("pairs", CLASSIFICATION, ("claim", "proof"), "label", ("no", "yes"), ("accuracy",))


def by_length(texts):
    return Predictions(TASK, np.eye(2)[[int(len(text) > 10) for text in texts[0]]])


@pytest.fixture
def predict(tmp_path):
    def predict(content, source="in.csv", target="out.csv", overwrite=False):
        (tmp_path / source).write_text(content)
        files = tmp_path / source, tmp_path / target
        options = {"overwrite": overwrite, "formula_guard": True, "text_columns": None}
        return predict_file(Answerer(by_length, TASK, None), *files, **options)

    return predict


def test_a_row_without_text_is_kept_and_counted_and_gets_no_answer(predict, tmp_path):
    said = predict("id,text\n1,it is a long one\n2,\n3,  \n\n,\n4,short\n,\n", target="out.jsonl")
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert [row["prediction"] for row in rows] == ["long", None, None, None, "1.10"]
    assert (said["rows"], said["without_text"], rows[1]["probability_long"]) == (5, 3, None)


def test_each_line_of_a_text_file_has_a_row(predict, tmp_path):
    assert predict("\nIs it a long one?\n\n\nNo more.\n", "in.txt", "out.xlsx")["without_text"] == 3
    written = pd.read_excel(tmp_path / "out.xlsx", dtype=object, keep_default_na=False)
    assert written.prediction.tolist() == ["", "long", "", "", "1.10"]


def test_an_empty_cell_of_a_single_column_keeps_its_row(predict, tmp_path):
    said = predict("text\n\nshort\n\nit is a long one\n")
    assert (said["rows"], said["without_text"], said["notes"]) == (4, 2, [])


def test_a_nested_text_is_found_by_its_last_name_and_stays_nested(predict, tmp_path):
    task = {"id": 1, "data": {"text": "short", "by": "mail"}, "annotations": []}
    assert predict(json.dumps([task]), "in.json", "out.json")["text_columns"] == ["data.text"]
    assert json.loads((tmp_path / "out.json").read_text())[0].items() > task.items()


def test_predict_replaces_its_own_output_and_an_empty_file(predict, tmp_path):
    (tmp_path / "out.csv").touch()
    predict("text\nfirst\n")
    predict("text\nsecond\n")
    assert pd.read_csv(tmp_path / "out.csv").text.tolist() == ["second"]


@pytest.mark.parametrize("origin", ["another program", "another command", "a correction"])
def test_any_other_file_is_replaced_only_on_request(predict, tmp_path, origin):
    target = tmp_path / "out.csv"
    if origin == "another program":
        target.write_text("text,prediction\nfirst,long\n")
    elif origin == "another command":
        write_table(target, ["text", "prediction"], [["first", "long"]])
    else:
        predict("text\nfirst\n")
        target.write_text(target.read_text().replace(",1.10,", ",long,"))
    before = target.read_bytes()
    with pytest.raises(InputError, match="left as it is"):
        predict("text\nsecond\n")
    assert target.read_bytes() == before
    predict("text\nsecond\n", overwrite=True)
    assert pd.read_csv(target).text.tolist() == ["second"]


@pytest.mark.parametrize(
    "make", [dict, pd.DataFrame, pa.table, lambda columns: pa.table(columns).to_pylist()]
)
def test_the_texts_of_a_table_are_found_by_name(make):
    data = make({"id": [1, 2], "proof": ["c", "d"], "text": ["x", None], "claim": ["a", "b"]})
    assert is_table(data) and table_texts(data, TASK, None) == [["x", ""]]
    assert table_texts(data, PAIRS, None) == [["a", "b"], ["c", "d"]]


def test_two_columns_of_other_names_are_a_pair_in_their_order():
    assert table_texts({"z": ["a"], "y": ["b"]}, PAIRS, None) == [["a"], ["b"]]
    assert table_texts({"proof": ["a"], "claim": ["b"]}, PAIRS, None) == [["b"], ["a"]]
    assert table_texts(pd.Series([("a", "b")]), PAIRS, None) == [["a"], ["b"]]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"id": [1, 2]}, "holds no text"),
        ({"text": "one text"}, "not a list"),
        ({"train": pd.DataFrame({"text": ["a"]})}, r"as in data\['train'\]"),
    ],
)
def test_a_table_without_texts_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        table_texts(data, TASK, None)
