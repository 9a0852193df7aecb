import datetime
import gzip
import re
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from after_tf.data.tables import read_table
from after_tf.errors import InputError

SHEET = [["text", "label"], ["The first text", 1], ["The second text", 0]]


@pytest.fixture
def workbook(tmp_path):
    def build(hidden=(), **sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name in hidden else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return build


def rewrite(path, pattern, replacement):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    changed = {name: re.sub(pattern, replacement, data) for name, data in members.items()}
    assert changed != members
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in changed.items():
            archive.writestr(name, data)
    return path


def test_worksheet_values_are_plain_text(workbook):
    row = ["NA", 3.0, 0.1 + 0.2, True, datetime.date(2024, 1, 5), None, "a_x000D_\nb"]
    table = read_table(workbook(data=[list("abcdefg"), row]), header=True)
    expected = ["NA", "3", "0.3", "true", "2024-01-05", "", "a\r\nb"]
    assert [column[0] for column in table.cells] == expected


def test_worksheet_rows_keep_their_numbers_below_a_title(workbook):
    table = read_table(workbook(data=[["Survey"], [], *SHEET]))
    assert (table.columns, list(table.row_numbers)) == (("text", "label"), [4, 5])


def test_a_formula_gives_its_result_or_else_its_text(workbook):
    path = workbook(data=[*SHEET, ["=) so happy", "=2-1"]])
    rewrite(path, rb"<f>2-1</f><v ?(/>|></v>)", b"<f>2-1</f><v>1</v>")
    assert [column[-1] for column in read_table(path).cells] == ["=) so happy", "1"]


def test_a_wrongly_declared_sheet_size_loses_no_rows(workbook):
    assert len(read_table(rewrite(workbook(data=SHEET), b"A1:B3", b"A1:B2"))) == 2


def test_the_one_sheet_with_a_table_is_read_and_the_others_are_named(workbook):
    table = read_table(
        workbook(about=[["Read me first"]], old=SHEET[:2], data=SHEET, hidden=["old"])
    )
    assert len(table) == 2
    assert table.notes == ("Read the sheet 'data'; skipped 'about', 'old'.",)


def test_two_likely_sheets_are_refused_unless_expected_columns_decide(workbook):
    path = workbook(first=SHEET, second=[["review", "label"], *SHEET[1:]])
    with pytest.raises(InputError, match=r"several sheets .*'first', 'second'"):
        read_table(path)
    assert read_table(path, expected_columns=["review", "label"]).columns == ("review", "label")


def test_parquet_values_are_plain_text(tmp_path):
    columns = {
        "text": ["NA", None],
        "class": pa.array(["a", "b"]).dictionary_encode(),
        "score": pa.array([0.1, float("nan")], pa.float32()),
        "tags": [["x", "é"], []],
        "when": pa.array([1_000_000_001, None], pa.timestamp("ns")),
    }
    pq.write_table(pa.table(columns), tmp_path / "data.csv")
    assert read_table(tmp_path / "data.csv").cells == (
        ["NA", ""],
        ["a", "b"],
        ["0.1", ""],
        ['["x", "é"]', "[]"],
        ["1970-01-01 00:00:01", ""],
    )


def test_binary_formats_are_read_gzipped_and_refused_truncated(workbook, save, tmp_path):
    pq.write_table(pa.table({"text": ["a", "b"]}), tmp_path / "data.parquet")
    for path in (workbook(data=SHEET), tmp_path / "data.parquet"):
        assert len(read_table(save(gzip.compress(path.read_bytes())))) == 2
        with pytest.raises(InputError, match="truncated or damaged"):
            read_table(save(path.read_bytes()[:-40]))
