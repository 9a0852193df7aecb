"""What the first step makes of files that grow while nobody is watching."""

import gzip
import io
import os
import time

import pandas as pd
import pytest

from after_tf import RunConfig
from after_tf.data.catalogue.named_tasks import DEMO_FOLDER
from after_tf.data.records import read_records
from after_tf.errors import InputError
from components import ExampleGen
from components.sources import Sources

ROWS = "text,label\n" + "".join(
    f'"Ticket {n * 7919}\nabout {n}, again",{label}\n'
    for n, label in enumerate(["billing", "livraison échouée"] * 100)
)
LAST = '"Where is\nmy parcel",livraison échouée\n'.encode()


def save(path, content):
    """As if some time ago, so that nothing waits for its writer."""
    path.write_bytes(content)
    os.utime(path, (0, 0))
    return path


def generate(folder, content, **arguments):
    config = RunConfig(train_file=save(folder / "t.csv", content))
    return ExampleGen(config).run(output=folder / "examples", **arguments)


def test_a_row_that_is_cut_anywhere_gives_no_half_label(tmp_path):
    without, whole = (generate(tmp_path, ROWS.encode() + row).digest for row in (b"", LAST))
    for end in set(range(1, len(LAST) - 1, 2)) | {25, 32}:
        assert generate(tmp_path, ROWS.encode() + LAST[:end]).digest == without, LAST[:end]
    assert (
        "t.csv, the last row, from line 402 on,"
        in generate(tmp_path, ROWS.encode() + LAST[:25]).description
    )
    assert generate(tmp_path, ROWS.encode() + LAST[:-1]).digest == whole != without


def test_a_quote_in_a_text_does_not_make_the_rows_after_it_half_written(tmp_path):
    rows = [f"Ticket {n * 7919}\t{label}\n" for n, label in enumerate(["billing", "parcel"] * 100)]
    rows[20] = 'My 27" screen\tparcel\n'
    path = save(tmp_path / "t.tsv", "".join(["text\tlabel\n", *rows, "A late one\tbil"]).encode())
    made = ExampleGen(RunConfig(train_file=path)).run(output=tmp_path / "examples")
    assert made.read().labelled.label_counts == {"billing": 99, "parcel": 101}


@pytest.mark.parametrize("name", ["t.csv.gz", "t.parquet", "t.xlsx", "utf16.csv"])
def test_a_whole_file_that_ends_in_no_line_end_keeps_a_label_of_one_row(tmp_path, name):
    text, path = f"{ROWS}Send it back,returns\n", tmp_path / name
    rows = pd.read_csv(io.StringIO(text))
    {
        "t.csv.gz": lambda: path.write_bytes(gzip.compress(text.encode())),
        "t.parquet": lambda: rows.to_parquet(path),
        "t.xlsx": lambda: rows.to_excel(path, index=False),
        "utf16.csv": lambda: path.write_text(text, encoding="utf-16"),
    }[name]()
    os.utime(path, (0, 0))
    made = ExampleGen(RunConfig(train_file=path)).run(output=tmp_path / "examples")
    assert made.read().labelled.label_counts["returns"] == 1


def test_one_file_of_labelled_and_unlabelled_rows_is_copied_once(tmp_path):
    path = save(tmp_path / "t.csv", ROWS.encode() + b"Not read yet,\nA late one,bil")
    made = ExampleGen(RunConfig(train_file=path, unlabelled=path)).run(output=tmp_path / "out")
    data = made.read()
    assert (len(data.labelled.task.label_names), data.unlabelled) == (2, (["Not read yet"],))
    assert data.labelled.splits["train"].source == str(path)


def test_a_fault_in_an_earlier_row_is_not_blamed_on_the_last(tmp_path):
    with pytest.raises(InputError, match="a single"):
        generate(tmp_path, ROWS.replace("billing", "livraison échouée").encode() + LAST[:-1])


def test_a_row_that_is_being_written_is_not_copied(tmp_path, monkeypatch):
    """Nothing else would tell half a score from a whole one."""
    (path := tmp_path / "t.csv").write_text("text,score\ngood,12\nfine,1")

    def finish_the_row(_):
        with path.open("a") as file:
            file.write("0\n")

    monkeypatch.setattr(time, "sleep", finish_the_row)
    sources = Sources.collect(RunConfig(train_file=path), tmp_path / "scratch")
    assert sources.config.train_file.read_text() == "text,score\ngood,12\n"


def test_given_spellings_stay_whatever_the_commonest_is(tmp_path):
    before = generate(tmp_path, ROWS.encode()).digest
    respelt = ROWS.replace("billing", "Billing", 51).encode()
    assert generate(tmp_path, respelt).read().labelled.task.label_names[0] == "Billing"
    assert generate(tmp_path, respelt, spellings=["billing", "gone"]).digest == before


def test_a_lone_dev_file_is_kept_for_the_gate_and_other_rows_choose_the_model(tmp_path):
    train = save(tmp_path / "train.csv", ROWS.encode())
    dev = save(tmp_path / "dev.csv", ROWS.replace("Ticket", "Mail").encode())
    made = ExampleGen(RunConfig(train_file=train, dev_file=dev)).run(output=tmp_path / "examples")
    sources = {name: split.source for name, split in made.read().labelled.splits.items()}
    assert sources == {"train": str(train), "dev": str(train), "test": str(dev)}
    assert made.summary["splits"]["test"] == 200


def test_rows_that_are_set_aside_as_dev_are_kept_out_of_the_unlabelled_texts(tmp_path):
    config = RunConfig(task="demo", deployment_file=DEMO_FOLDER / "train.tsv")
    ExampleGen(config).run(output=tmp_path)
    data = read_records(tmp_path)
    assert data.auxiliary[0]
    assert not set(data.auxiliary[0]) & set(data.labelled.splits["dev"].texts[0])
