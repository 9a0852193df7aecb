import json
import subprocess
import sys

import pytest

from after_tf.config.run_config import RunConfig
from after_tf.data.run_data import load_run_data
from after_tf.data.tables import read_own_table, read_table, stream_table, write_table
from after_tf.errors import InputError
from after_tf.training.plan import dry_run


def body(separator=",", count=20):
    return "".join(
        f"This is what customer {i} wrote{separator}{'ab'[i % 2]}\n" for i in range(count)
    )


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ("text,label\n" + body(), {"separator": ",", "quoting": "double", "skip_rows": 0}),
        ('"Two\nlines";\n\ntext;label\n' + body(";"), {"separator": ";", "skip_rows": 2}),
        (body("\t") + '"Open\ta\n', {"separator": "\t", "quoting": "none", "header": False}),
        ("text, label\n" + body(", "), {"separator": ", ", "header": True}),
        ('text,label\n"Say \\"hi\\", then go",a\n', {"quoting": "backslash"}),
        ("text\nYes, please\n", {"file_format": "csv", "separator": "none"}),
        ('{"text": "a"}\n{"text": "b"}\n', {"file_format": "jsonl", "encoding": "utf-8"}),
    ],
)
def test_the_layout_that_is_found_reads_the_same_table_when_given(save, text, layout):
    found = read_table(save(text))
    options = found.layout.as_options()
    assert {name: options[name] for name in layout} == layout
    given = read_table(save(text), **options)
    assert (given.columns, given.cells) == (found.columns, found.cells)
    assert given.row_numbers == found.row_numbers


@pytest.mark.parametrize(
    ("text", "options", "cells"),
    [
        ("text~label\na, b~c\n", {"separator": "~"}, (["a, b"], ["c"])),
        ("text\tx,label\na\tb,c\n", {"separator": "tab"}, (["a"], ["b,c"])),
        ("text,label\na,b\n", {"file_format": "text"}, (["text,label", "a,b"],)),
        ('{"a": 1}\n{"a": 2}\n', {"file_format": "text"}, (['{"a": 1}', '{"a": 2}'],)),
        ('text,label\n"a",b\n', {"quoting": "none"}, (['"a"'], ["b"])),
        ('text\tlabel\n"a"\tb\n"c" d\te\n', {"quoting": "none"}, (['"a"', '"c" d'], ["b", "e"])),
        ('"Best" of all\nid,name\ntext,label\na,b\n', {"skip_rows": 2}, (["a"], ["b"])),
        ("a,b\ntext,label\n", {"skip_rows": 0, "header": True}, (["text"], ["label"])),
    ],
)
def test_an_option_overrules_the_guess(save, text, options, cells):
    assert read_table(save(text), **options).cells == cells


def test_given_quoting_keeps_a_text_whose_lines_look_like_rows(save):
    path = save("text,label\n" + body() + f'"{body(count=4)}End",a\n')
    assert read_table(path, quoting="double").column("text")[20:] == [f"{body(count=4)}End"]


@pytest.mark.parametrize(
    "options", [{"separator": "::"}, {"quoting": "single"}, {"skip_rows": -1}, {"file_format": "x"}]
)
def test_a_bad_option_is_refused_by_name(save, options):
    with pytest.raises(InputError, match=f"--{next(iter(options))} must be"):
        read_table(save("text\na\n"), **options)


@pytest.mark.parametrize(
    ("start", "bad", "end"),
    [
        ("text,label\n" + body(), "Nice, but slow,a\n", body()),
        ('text,label\n"Yes, ""a""",a\n' + body(count=19), '"Open,a\n', body()),
        ('text,label\n"Yes, ""a""",a\n' + body(count=19), '"So" it goes,a\n', body()),
        ('{"text": "a"}\n' * 20, '{"text": "cut\n', '{"text": "a"}\n' * 20),
    ],
    ids=["separator", "open quote", "early quote", "json"],
)
def test_a_bad_row_is_quoted_and_can_be_skipped_alone(save, start, bad, end):
    path, number = save(start + bad + end + bad), start.count("\n") + 1
    with pytest.raises(InputError, match=rf"(row|line) {number}: .*--skip_bad_rows") as error:
        read_table(path)
    assert bad.strip() in str(error.value)
    table = read_table(path, skip_bad_rows=True)
    assert table.notes == (f"Skipped as unreadable: rows {number}, {number + 21}.",)
    assert table.cells == read_table(save(start + end, "clean.csv")).cells


def test_streaming_gives_a_late_column_to_the_first_rows_too(save):
    for text in ("text,label\n" + body() + "Odd one,a,ask Kim\n", '{"a": 1}\n' * 20 + '{"b": 2}'):
        first, *_ = stream_table(save(text), chunk_rows=5)
        assert (first.columns, first.cells[-1]) == (read_table(save(text)).columns, [""] * 5)


def test_our_own_files_are_read_without_guessing(tmp_path):
    rows = [["row", "label"], ["", ""], ["1", "a\n2,b\n3,a\n4,b"], ["5", "a"], ["6", "a"]]
    write_table(tmp_path / "own.csv", ["row", "label"], rows)
    assert read_own_table(tmp_path / "own.csv").cells == tuple(map(list, zip(*rows, strict=True)))
    (tmp_path / "own.csv").write_text("row,label\n1,a\n2\n")
    with pytest.raises(InputError, match="Row 3 of"):
        read_own_table(tmp_path / "own.csv")


def test_the_csv_modules_limit_is_left_as_it_was(save):
    script = (
        "import csv, sys; from after_tf.data.tables import read_table;"
        "print(len(read_table(sys.argv[1]).cells[0][0]), csv.field_size_limit())"
    )
    path = save(f'text,label\n"{"a," * 100_000}",1\n')
    printed = subprocess.check_output([sys.executable, "-c", script, path], text=True, timeout=120)
    assert printed == "200000 131072\n"


def test_a_dry_run_prints_the_layout_and_the_notes_on_a_corpus(save):
    train = save("Survey\ntext~label\n" + body("~", 40))
    corpus = save("Un café, s’il vous plaît\n".encode("cp1252"), "corpus.txt")
    found = dry_run(RunConfig(train_file=train, separator="~", auxiliary=[corpus]))
    assert json.loads(json.dumps(found["layout"])) == {
        "file_format": "csv",
        "encoding": "utf-8",
        "separator": "~",
        "quoting": "double",
        "skip_rows": 1,
        "header": True,
    }
    assert any("corpus.txt: Read as cp1252" in check["message"] for check in found["checks"])


def test_the_encoding_applies_to_a_corpus_beside_a_named_task(save):
    corpus = save("Die Größe passt nicht\n".encode("mac_roman"), "corpus.txt")
    data = load_run_data(RunConfig(task="demo", auxiliary=[corpus], encoding="mac_roman"))
    assert data.auxiliary_texts == ["Die Größe passt nicht"]
