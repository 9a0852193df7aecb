import gzip
import json
import pickle
import subprocess
import sys
import tracemalloc
import zipfile

import pytest

from after_tf.data.tables import iter_texts, limits, read_table, stream_table, write_table
from after_tf.errors import InputError


@pytest.mark.parametrize("extension", ["csv", "tsv.gz", "jsonl", "json", "parquet", "xlsx"])
def test_chunks_hold_the_rows_in_order(tmp_path, extension):
    path, texts = tmp_path / f"data.{extension}", [f"Text\nnumber {i}" for i in range(25)]
    write_table(path, ["text", "label"], [[text, 1] for text in texts])
    chunks = list(stream_table(path, chunk_rows=10))
    assert [len(chunk) for chunk in chunks] == [10, 10, 5]
    assert [text for chunk in chunks for text in chunk.column("text")] == texts
    whole = read_table(path)
    assert [n for chunk in chunks for n in chunk.row_numbers] == list(whole.row_numbers)
    assert [chunk.notes for chunk in chunks] == [whole.notes, (), ()]


def test_a_header_alone_streams_one_empty_table(save):
    (table,) = stream_table(save("text,label\n"))
    assert (table.columns, len(table)) == (("text", "label"), 0)


@pytest.mark.parametrize("line", ['"{0}, {1}",1\n', '{{"text": "{0}, {1}"}}\n'])
def test_streaming_memory_does_not_grow_with_the_file(save, line):
    def peak(count):
        path = save("".join(line.format("word " * 100, i) for i in range(count)))
        tracemalloc.start()
        try:
            assert sum(map(len, stream_table(path, chunk_rows=100))) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(10_000) < 1.25 * peak(3_000)


def test_text_formats_import_no_heavy_library(save):
    script = (
        "import sys; from after_tf.data.tables import read_table; read_table(sys.argv[1]);"
        "print({'tensorflow', 'pandas', 'pyarrow', 'openpyxl', 'numpy'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, save("text,label\na,1\n")]
    assert subprocess.check_output(command, text=True, timeout=120) == "set()\n"


TEXTS = ["One text, with a comma", '"Another" one follows it']


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("corpus.txt.gz", gzip.compress("\n\n".join(TEXTS).encode(), mtime=0)),
        ("corpus.tsv", "id\tbody\n" + "".join(f"{i}\t{t}\n" for i, t in enumerate(TEXTS))),
        ("corpus.json", json.dumps([{"u": "https://example.com/" * 5, "v": t} for t in TEXTS])),
    ],
    ids=["lines", "named", "wordiest"],
)
def test_a_corpus_gives_its_lines_or_its_text_column(save, name, content):
    assert list(iter_texts(save(content, name))) == TEXTS


def test_a_corpus_with_a_doubtful_header_keeps_the_row(save):
    assert list(iter_texts(save("cat\ndog\nbird\n"))) == ["cat", "dog", "bird"]


def test_a_corpus_with_two_text_columns_is_refused(save):
    with pytest.raises(InputError, match="'sentence1', 'sentence2'"):
        list(iter_texts(save("sentence1,sentence2\nA cat sat down,A dog stood up\n")))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (gzip.compress(b"text,label\n" + b"a,1\n" * 1000)[:-10], "truncated or damaged"),
        (pickle.dumps([1]), "a pickle"),
        (b"<!DOCTYPE html><p>Not found", "a web page"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "xls"),
        (b"PK\x05\x06" + bytes(18), "not an xlsx workbook"),
        (bytes(range(256)) * 8, "is not text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_is_refused_by_name(save, content, message):
    with pytest.raises(InputError, match=rf"data\.csv .*{message}"):
        next(stream_table(save(content)))


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_table(tmp_path / "missing.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path)


def test_a_gzip_bomb_is_refused(save):
    with pytest.raises(InputError, match="unpacks to more than 200 times"):
        next(stream_table(save(gzip.compress(b"a\n" * 2**22) * 2000)))


def test_a_workbook_bomb_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE", 2**20)
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(2**22))
    with pytest.raises(InputError, match="unpacks to more than 200 times"):
        read_table(tmp_path / "bomb.xlsx")


@pytest.mark.parametrize(
    ("start", "piece", "count", "message"),
    [
        ("text,label\n1,", "a", 5_000_001, "row 2: a cell has more than 5,000,000"),
        ("", "a", 20_000_001, "20,000,000 characters in one line"),
        ("text,label", ",c", 20_000, "16,384 columns"),
        ("", "\n", 20_000_001, "20,000,000 lines"),
    ],
)
def test_size_limits_are_enforced(save, start, piece, count, message):
    with pytest.raises(InputError, match=message):
        read_table(save(start + piece * count))


def test_the_limit_on_rows_does_not_apply_to_streaming(save, monkeypatch):
    monkeypatch.setattr(limits, "TABLE_ROWS", 5)
    path = save('{"text": "a"}\n' * 6)
    with pytest.raises(InputError, match="more than 5 rows"):
        read_table(path)
    assert sum(map(len, stream_table(path))) == 6
