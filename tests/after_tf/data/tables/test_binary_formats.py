import datetime
import gzip
import re
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt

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


def test_a_sheet_can_be_named_and_its_rows_skipped(workbook):
    path = workbook(first=SHEET, second=[["id", "name"], ["review", "label"], ["One text", 0.5]])
    table = read_table(path, sheet="second", skip_rows=1)
    assert list(table.records()) == [{"review": "One text", "label": 0.5}]
    with pytest.raises(InputError, match=r"no sheet 'third'.*'first', 'second'"):
        read_table(path, sheet="third")


def test_a_sheet_with_a_cell_in_its_far_corner_is_refused(workbook):
    with pytest.raises(InputError, match="50,000,000 cells in a sheet"):
        read_table(rewrite(workbook(data=SHEET), b'r="B3"', b'r="XFD9000"'))


def write_xls(path, rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for number, row in enumerate(rows):
        for position, value in enumerate(row):
            sheet.write(number, position, value)
    book.save(path)


def write_ods(path, rows):
    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        shown = f"<text:p>{value}</text:p>"
        return f"<table:table-cell office:value-type={kind}>{shown}</table:table-cell>"

    cells = ("".join(map(cell, row)) or "<table:table-cell/>" for row in rows)
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in cells)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="data">{table}</table:table>')


@pytest.mark.parametrize(("kind", "write"), [("xls", write_xls), ("ods", write_ods)])
def test_xls_and_ods_are_read_like_xlsx(tmp_path, save, kind, write):
    write(tmp_path / "book", [["Survey"], [], *SHEET, ["007", 2.5]])
    table = read_table(tmp_path / "book")
    assert table.cells == (["The first text", "The second text", "007"], ["1", "0", "2.5"])
    assert (table.row_numbers, table.layout.file_format) == ([4, 5, 6], kind)
    with pytest.raises(InputError, match="truncated or damaged"):
        read_table(save((tmp_path / "book").read_bytes()[:700]))
