import pandas as pd
import pyarrow as pa
import pytest

from after_tf.data.tables import read_table, stream_table
from after_tf.errors import InputError

COLUMNS = {"text": ["Late again", "Fine", None], "label": [1, 0, 1]}


@pytest.mark.parametrize(
    "make", [dict, pd.DataFrame, pa.table, lambda columns: pa.table(columns).to_pylist()]
)
def test_a_table_in_memory_has_text_cells_and_keeps_its_types(make):
    table = read_table(make(COLUMNS))
    assert table.cells == (["Late again", "Fine", ""], ["1", "0", "1"])
    assert {name: table.values(name) for name in table.columns} == COLUMNS
    parts = stream_table(make(COLUMNS), chunk_rows=2)
    assert [part.values("label") for part in parts] == [[1, 0], [1]]


@pytest.mark.parametrize(
    ("data", "cause"),
    [({"text": "one"}, "not a list"), ({"a": [1], "b": []}, "different lengths"), (3, "not a")],
)
def test_what_is_no_table_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        read_table(data)


def test_json_records_come_back_with_the_keys_they_had(save):
    table = read_table(save('{"text": "a", "n": null}\n{"text": "b", "tags": [1]}\n', "a.jsonl"))
    assert list(table.records()) == [{"text": "a", "n": None}, {"text": "b", "tags": [1]}]
