import csv
import itertools
import shutil

import pandas as pd
import pytest

from after_tf.data.tables import read_table, stream_table, write_table

TEXTS = ["@shop hello", "-1+1", "'@quoted'", "''=twice", "'tis so", "'-5", "-5", "'"]


def write(path, columns=("text", "prediction"), **options):
    write_table(path, columns, [[text, "late"] for text in TEXTS], **options)
    return path


@pytest.mark.parametrize("guard", [True, False])
@pytest.mark.parametrize("extension", ["csv", "tsv.gz", "xlsx", "jsonl"])
def test_any_short_text_is_read_back_exactly(tmp_path, extension, guard):
    texts = ["".join(parts) + "x" for parts in itertools.product(["", *"'=-@1\t"], repeat=3)]
    path = tmp_path / f"out.{extension}"
    write_table(path, ["=id", "text"], enumerate(texts), formula_guard=guard)
    table = read_table(path, header=True)
    assert (table.columns, table.column("text")) == (("=id", "text"), texts)


@pytest.mark.parametrize("guard", [True, False])
def test_a_copy_of_an_output_is_read_back_exactly_in_every_chunk(tmp_path, guard):
    copy = shutil.copyfile(write(tmp_path / "a.csv", formula_guard=guard), tmp_path / "b.csv")
    chunks = stream_table(copy, chunk_rows=3)
    assert [text for chunk in chunks for text in chunk.column("text")] == TEXTS


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_a_sheet_that_another_program_filled_in_gives_the_first_texts(tmp_path, name):
    sheet = pd.read_csv(write(tmp_path / "sheet.csv")).assign(label="fault", remark="- unsure")
    (sheet.to_csv if name.endswith("csv") else sheet.to_excel)(tmp_path / name, index=False)
    assert read_table(tmp_path / name).column("text") == TEXTS


def test_other_files_keep_their_apostrophes(tmp_path):
    path = write(tmp_path / "theirs.csv", ("text", "label"))  # Ours, until they write over it.
    path.write_text("text,label\n'@quoted',a\n'=1+1,b\n")
    assert read_table(path).column("text") == ["'@quoted'", "'=1+1"]


def test_without_the_guard_another_reader_gets_the_texts(tmp_path):
    with write(tmp_path / "out.csv", formula_guard=False).open(newline="") as file:
        assert [row["text"] for row in csv.DictReader(file)] == TEXTS


def test_the_published_tweets_are_read_back_exactly(data_dir, tmp_path):
    tweets = read_table(data_dir / "hate_speech/labeled_data.csv").column("tweet")
    write_table(tmp_path / "a.csv", ["tweet", "prediction"], ([tweet, 0] for tweet in tweets))
    copy = shutil.copyfile(tmp_path / "a.csv", tmp_path / "b.csv")
    assert len(tweets) == 24_783 and read_table(copy).column("tweet") == tweets
