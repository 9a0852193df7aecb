import csv
import datetime
import decimal
import json
import random

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from after_tf.data.tables import read_table, stream_table, write_table
from after_tf.data.tables.writing import given_rows
from after_tf.errors import InputError

FORMATS = ["csv", "tsv", "jsonl", "json", "parquet", "xlsx"]
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1"]


@pytest.mark.parametrize("extension", FORMATS + [f"{name}.gz" for name in FORMATS])
@pytest.mark.parametrize("columns", [["text"], ["text", "label"], ["0", "1", "prediction"]])
def test_awkward_texts_are_read_back_exactly(tmp_path, extension, columns):
    pieces = ["word", " ", ",", ";", "|", '"', "\n", "\r", "\t", "é😀", "\\", "\x0b", "_x000D_"]
    generator = random.Random(0)
    path = tmp_path / f"out.{extension}"
    for count in (1, 2, 5, 30):
        rows = [
            ["x" + "".join(generator.choices(pieces, k=4)) for _ in columns] for _ in range(count)
        ]
        rows += [[""] * len(columns)]
        assert write_table(path, columns, iter(rows)) == len(rows)
        table = read_table(path)
        assert list(table.columns) == columns
        assert [list(row) for row in zip(*table.cells, strict=True)] == rows


@pytest.mark.parametrize("extension", FORMATS)
def test_no_rows_are_read_back_as_no_rows(tmp_path, extension):
    assert write_table(tmp_path / f"out.{extension}", ["text", "prediction"], []) == 0
    assert len(read_table(tmp_path / f"out.{extension}")) == 0


@pytest.mark.parametrize(
    ("extension", "read"),
    [
        ("csv.gz", pd.read_csv),
        ("tsv", lambda path: pd.read_csv(path, sep="\t")),
        ("jsonl", lambda path: pd.read_json(path, lines=True, precise_float=True)),
        ("json", lambda path: pd.read_json(path, precise_float=True)),
        ("parquet", pd.read_parquet),
        ("xlsx", pd.read_excel),
    ],
)
def test_pandas_reads_the_same_values_and_types(tmp_path, extension, read):
    path = tmp_path / f"out.{extension}"
    rows = [["a\nb", 1, np.float32(0.1), True], ['"c", d', np.int64(2), -1.5, np.False_]]
    write_table(path, ["text", "n", "p", "on"], rows)
    expected = {"text": ["a\nb", '"c", d'], "n": [1, 2], "p": [0.1, -1.5], "on": [True, False]}
    assert read(path).to_dict("list") == expected


@pytest.mark.parametrize(("extension", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_separated_text_is_no_formula_and_numbers_stay(tmp_path, extension, delimiter):
    path = tmp_path / f"out.{extension}"
    write_table(path, ["=name"], [[value] for value in [*FORMULAS, "-1.5", "+2", "-1e-05", -3]])
    with path.open(newline="") as file:
        cells = [row[0] for row in csv.reader(file, delimiter=delimiter)]
    assert cells == ["'=name", *(f"'{text}" for text in FORMULAS), "-1.5", "+2", "-1e-05", "-3"]


def test_worksheet_text_is_no_formula_and_numbers_stay(tmp_path):
    texts = [*FORMULAS[:5], "#N/A", "007", "1.10", "5.0", "1234567890123456789"]
    numbers = ["-1.5", "12", 5, 0.25]
    write_table(tmp_path / "out.xlsx", ["text"], [[value] for value in [*texts, *numbers]])
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    expected = [(text, "s") for text in texts] + [(n, "n") for n in (-1.5, 12, 5, 0.25)]
    assert [(cell.value, cell.data_type) for cell in cells] == expected


def test_a_text_too_long_for_excel_is_refused_rather_than_cut(tmp_path):
    with pytest.raises(InputError, match="row 3: "):
        write_table(tmp_path / "out.xlsx", ["text"], [["a"], ["a" * 32_768]])
    assert not list(tmp_path.iterdir())


def test_parquet_types_allow_for_the_last_row(tmp_path):
    write_table(tmp_path / "out.parquet", ["a", "b"], [[1, 1]] * 20_000 + [[0.5, "x"]])
    assert pq.read_table(tmp_path / "out.parquet").to_pylist()[-2:] == [
        {"a": 1.0, "b": "1"},
        {"a": 0.5, "b": "x"},
    ]


def test_nan_is_null_in_json(tmp_path):
    write_table(tmp_path / "out.jsonl", ["p"], [[float("nan")]])
    assert (tmp_path / "out.jsonl").read_text() == '{"p": null}\n'


@pytest.mark.parametrize("extension", [*FORMATS, "csv.gz"])
def test_a_failure_leaves_the_older_file_and_nothing_else(save, tmp_path, extension):
    def rows():
        yield ["a"]
        raise KeyboardInterrupt

    path = save("older", f"out.{extension}")
    with pytest.raises(KeyboardInterrupt):
        write_table(path, ["text"], rows())
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "older")


@pytest.mark.parametrize(
    ("name", "columns"), [("out.txt", ["a"]), ("out.gz", ["a"]), ("out.csv", ["a", "a"])]
)
def test_a_bad_request_is_refused_before_any_row_is_taken(tmp_path, name, columns):
    rows = iter([["first"]])
    with pytest.raises(InputError, match=name):
        write_table(tmp_path / name, columns, rows)
    assert next(rows) == ["first"]


def test_a_file_can_be_replaced_from_its_own_rows_and_keeps_its_permissions(save):
    path = save("text\nfirst\nsecond\n")
    path.chmod(0o600)
    rows = ([text, 1] for table in stream_table(path, chunk_rows=1) for text in table.cells[0])
    write_table(path, ["text", "prediction"], rows)
    assert path.read_text() == "text,prediction\nfirst,1\nsecond,1\n"
    assert path.stat().st_mode & 0o777 == 0o600


def test_nothing_is_in_the_folder_while_rows_are_written_so_a_kill_leaves_nothing(tmp_path):
    def rows():
        yield from [["a" * 100]] * 1000
        assert not list(tmp_path.iterdir())

    assert write_table(tmp_path / "out.csv", ["text"], rows()) == 1000


def copy(source, target):
    table = read_table(source)
    write_table(target, table.columns, given_rows(table), like=table)
    return target


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("separator", [",", ";", "|", "\t"])
def test_csv_keeps_its_separator_and_byte_order_mark(tmp_path, mark, separator):
    content = f"{mark}id,text\n007,Größe passt nicht\n8,zu spät\n".replace(",", separator).encode()
    (tmp_path / "in.csv").write_bytes(content)
    assert copy(tmp_path / "in.csv", tmp_path / "out.csv").read_bytes() == content


def test_a_tsv_file_written_as_csv_gets_commas(save, tmp_path):
    written = copy(save("id\ttext\n1\tlate\n", "in.tsv"), tmp_path / "out.csv")
    assert written.read_text() == "id,text\n1,late\n"


def test_json_records_are_written_as_they_were(save, tmp_path):
    records = [
        {"id": 2**70, "text": "cut \ud83d", "tags": {"a": [1, None]}, "seen": True, "n": None},
        {"id": "7", "text": "=1", "n": 0.5},
    ]
    written = copy(save("\n".join(map(json.dumps, records)), "in.jsonl"), tmp_path / "out.jsonl")
    assert list(map(json.loads, written.read_text().splitlines())) == records


def test_parquet_keeps_its_schema_and_values(tmp_path):
    columns = {
        "small": pa.array([1, None], pa.int8()),
        "share": pa.array([0.1, 2], pa.float32()),
        "price": [decimal.Decimal("1.10"), None],
        "at": pa.array([1, 1_700_000_000_123_456_789], pa.timestamp("ns", "UTC")),
        "kind": pa.array(["a", "b"]).dictionary_encode(),
        "nested": [{"x": [1]}, {"x": []}],
        "unused": pa.array([None, None], pa.int32()),
    }
    pq.write_table(pa.table(columns, metadata={"origin": "a test"}), tmp_path / "in.parquet")
    written = copy(tmp_path / "in.parquet", tmp_path / "out.parquet")
    assert pq.read_table(written).equals(pq.read_table(tmp_path / "in.parquet"), True)


def test_parquet_stores_as_text_only_what_no_one_type_holds(tmp_path):
    rows = [[None, {"a": 1}, True, {}]] * 17_000 + [[3, {"b": "x"}, 1.5, {}]]
    write_table(tmp_path / "out.parquet", list("abcd"), rows)
    assert pq.read_table(tmp_path / "out.parquet").to_pylist()[-2:] == [
        {"a": None, "b": {"a": 1, "b": None}, "c": "true", "d": "{}"},
        {"a": 3, "b": {"a": None, "b": "x"}, "c": "1.5", "d": "{}"},
    ]


def test_a_worksheet_gets_the_types_of_a_typed_input(tmp_path):
    row = {"zip": "12345", "n": 3, "on": True, "at": datetime.datetime(2024, 5, 6, 7), "no": None}
    written = copy([row], tmp_path / "out.xlsx")
    assert list(openpyxl.load_workbook(written).active.values) == [(*row,), (*row.values(),)]
