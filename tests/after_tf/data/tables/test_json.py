import json

import pandas as pd
import pytest

from after_tf.data.tables import read_table
from after_tf.errors import InputError

TEXTS = ["The first of the texts", "Then a second one, café", "NA"]
FRAME = pd.DataFrame({"text": TEXTS, "label": [1, 0, 1]})
RECORDS = FRAME.to_dict("records")


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
@pytest.mark.parametrize("index", [[0, 1, 2], [7, 3, 9], ["a", "b", "c"]])
@pytest.mark.parametrize("names", [["text", "label"], ["foo", "bar"]])
def test_every_orient_of_pandas_is_read(save, orient, index, names):
    frame = FRAME.set_axis(index).set_axis(names, axis=1)
    table = read_table(save(frame.to_json(orient=orient), "data.json"))
    assert [table.column(name) for name in names] == [TEXTS, ["1", "0", "1"]]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(FRAME.to_dict("list")),
        json.dumps({"version": 2, "data": RECORDS}),
        json.dumps({"response": {"count": 3, "items": RECORDS}}),
        json.dumps([["text", "label"], *FRAME.to_numpy().tolist()]),
        "\n".join(json.dumps(record) for record in RECORDS),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    ],
)
@pytest.mark.parametrize("name", ["data.json", "data.jsonl", "data.csv"])
def test_other_common_shapes_are_read_under_any_extension(save, text, name):
    table = read_table(save(text, name))
    assert (table.columns, table.cells) == (("text", "label"), (TEXTS, ["1", "0", "1"]))


def test_an_object_of_records_keeps_its_ids(save):
    table = read_table(save('{"17": {"sentence": "Up", "info": [{"target": "X"}]}}', "a.json"))
    assert table.columns == ("id", "sentence", "info")
    assert table.cells == (["17"], ["Up"], ['[{"target": "X"}]'])


def test_a_list_of_strings_is_one_column(save):
    assert read_table(save(json.dumps(TEXTS), "a.json")).cells == (TEXTS,)


def test_values_are_plain_text(save):
    line = r'{"a": null, "b": true, "c": 1.5, "d": NaN, "e": ["é", 1], "f": "cut \ud83d", "g": 0}'
    cells = [column[0] for column in read_table(save(line, "a.jsonl")).cells]
    assert cells == ["", "true", "1.5", "", '["é", 1]', "cut \ufffd", "0"]


def test_json_lines_are_numbered_by_line_and_late_keys_get_a_column(save):
    table = read_table(save('{"text": "a"}\n\n{"text": "b", "label": 1}\n', "a.jsonl"))
    assert (table.cells, list(table.row_numbers)) == ((["a", "b"], ["", "1"]), [1, 3])
    assert table.notes == ("Skipped as blank: row 2.",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"text": "a"}\n{"text": "b"}\n{"text": "c', "line 3: not valid JSON"),
        ('[\n{"text": "a"},\n{"text": ', "line 3: not valid JSON"),
        ('// saved today\n[{"text": "a", "label": 1}]', "line 1: not valid JSON"),
        ('{"1": {"text": "a"}, "1": {"text": "b"}}', "'1' occurs twice"),
        ('[{"text": "a"}, "b"]', "row 2: "),
        ('{"train": [{"text": "a"}], "test": [{"text": "b"}]}', "'train', 'test'"),
        ('{"text": ["a", "b"], "label": [1]}', "different lengths"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_damaged_or_ambiguous_json_is_refused(save, text, message):
    with pytest.raises(InputError, match=message):
        read_table(save(text, "data.json"))
