"""Row counts are those published with the data sets."""

import pandas as pd
import pytest

from after_tf.data.tables import iter_texts, read_table

pytestmark = pytest.mark.slow

GLUE = {
    "CoLA": (8551, 1043, 1063),
    "SST-2": (67349, 872, 1821),
    "MRPC": (3668, 408, 1725),
    "RTE": (2490, 277, 3000),
    "STS-B": (5749, 1500, 1379),
    "WNLI": (635, 71, 146),
}
UNQUOTED = {
    **{
        f"glue/{task}/{split}.tsv": count
        for task, counts in GLUE.items()
        for split, count in zip(("train", "dev", "test"), counts, strict=True)
    },
    **{f"shift/sentiment/uci_{name}.tsv": 1000 for name in ("amazon", "yelp", "imdb")},
    **{
        f"shift/sentiment/blitzer_{name}.tsv": 1000
        for name in ("books", "dvd", "electronics", "kitchen")
    },
    "glue/MRPC/msr_paraphrase_test.txt": 1725,
    "glue/QNLI/dev.tsv": 5463,
    "shift/sentiment/cr.tsv": 3771,
    "shift/paraphrase/paws_wiki.tsv": 2000,
    "shift/paraphrase/parade.tsv": 1357,
    "shift/entailment/sick.tsv": 4927,
    "shift/entailment/snli.tsv": 2266,
    "shift/entailment/breaking_nli.tsv": 8193,
}


@pytest.mark.parametrize(("name", "count"), UNQUOTED.items())
def test_unquoted_tsv_files_keep_every_row_and_quote(data_dir, name, count):
    table = read_table(data_dir / name)
    lines = (data_dir / name).read_text("utf-8-sig").removesuffix("\n").split("\n")
    assert (len(table), table.notes) == (count, ())
    assert ["\t".join(row) for row in zip(*table.cells, strict=True)] == lines[-count:]


@pytest.mark.parametrize(
    ("name", "count"),
    [("hate_speech/labeled_data.csv", 24783), ("business_news/sentfin/SEntFiN.csv", 10753)],
)
def test_quoted_csv_files_match_pandas_and_so_do_their_tsv_copies(data_dir, tmp_path, name, count):
    frame = pd.read_csv(data_dir / name, dtype=str, keep_default_na=False)
    frame.to_csv(tmp_path / "copy.tsv", sep="\t", index=False)
    assert len(frame) == count
    for path in (data_dir / name, tmp_path / "copy.tsv"):
        assert list(read_table(path).cells) == [frame[column].tolist() for column in frame]


@pytest.mark.parametrize(("level", "count"), [(50, 4846), (66, 4217), (75, 3453), ("All", 2264)])
def test_financial_phrasebank_is_sentences_and_labels(data_dir, level, count):
    path = data_dir / f"business_news/financial_phrasebank/Sentences_{level}Agree.txt"
    table = read_table(path)
    assert (len(table), set(table.column("1"))) == (count, {"positive", "neutral", "negative"})
    assert table.cells == read_table(path, encoding="latin-1").cells


@pytest.mark.parametrize(("name", "count"), [("headline", 336), ("post", 575)])
def test_fiqa_has_a_row_for_each_id(data_dir, name, count):
    table = read_table(data_dir / f"business_news/fiqa/task1_{name}_ABSA_train.json")
    assert (table.columns, len(table)) == (("id", "sentence", "info"), count)


@pytest.mark.parametrize(
    ("name", "count"),
    {
        "news": 31661,
        "reviews": 12939,
        "legal": 120000,
        "medical": 10372,
        "math": 120000,
        "wiki": 16634,
    }.items(),
)
def test_auxiliary_corpora_give_a_text_a_line(data_dir, name, count):
    assert sum(1 for _ in iter_texts(data_dir / f"auxiliary/{name}.txt.gz")) == count
