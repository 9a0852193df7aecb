"""Real data sets as published. The expected counts are their authors'."""

import pytest

from after_tf.data.catalogue.named_tasks import TASKS
from after_tf.data.own_files import read_labelled
from after_tf.errors import InputError

pytestmark = pytest.mark.slow

PAIR = ("sentence1", "sentence2")


def test_hate_speech_needs_no_flags(data_dir, load):
    data = load(data_dir / "hate_speech/labeled_data.csv")
    assert (data.task.text_columns, data.task.label_column) == (("tweet",), "class")
    assert (data.rows_read, data.label_counts) == (24783, {"0": 1430, "1": 19190, "2": 4163})
    give_aways = [f.message.split("'")[1] for f in data.findings if f.check == "give_away_column"]
    assert give_aways == ["hate_speech", "offensive_language", "neither"]


@pytest.mark.parametrize(
    ("file", "texts", "label", "rows"),
    [
        ("glue/SST-2/dev.tsv", ("sentence",), "label", 872),
        ("glue/MRPC/dev.tsv", ("#1 String", "#2 String"), "Quality", 408),
        ("glue/STS-B/dev.tsv", PAIR, "score", 1500),
        ("glue/QNLI/dev.tsv", ("question", "sentence"), "label", 5463),
        ("shift/entailment/snli.tsv", PAIR, "label", 2266),
        ("business_news/financial_phrasebank/Sentences_AllAgree.txt", ("0",), "1", 2264),
    ],
)
def test_columns_are_found(data_dir, load, file, texts, label, rows):
    data = load(data_dir / file)
    assert (data.task.text_columns, data.task.label_column) == (texts, label)
    left_out = sum(f.count for f in data.findings if f.check == "leak_left_out")
    assert sum(map(len, data.splits.values())) + left_out == rows


@pytest.mark.parametrize(
    ("file", "label", "message"),
    [
        ("glue/CoLA/dev.tsv", None, "more than one column that could be the label"),
        ("business_news/sentfin/SEntFiN.csv", None, "'Decisions' holds nested values"),
        ("business_news/sentfin/SEntFiN.csv", "Decisions", "holds nested values"),
        ("business_news/fiqa/task1_post_ABSA_train.json", "info", "holds nested values"),
    ],
)
def test_files_without_one_plain_label_get_a_message(data_dir, load, file, label, message):
    with pytest.raises(InputError, match=message):
        load(data_dir / file, label_column=label)


def test_positions_serve_both_files_of_cola(data_dir, load):
    folder = data_dir / "glue/CoLA"
    data = load(folder / "train.tsv", dev_file=folder / "dev.tsv", label_column="1")
    assert [len(split) for split in data.splits.values()] == [8551, 1043]


@pytest.mark.parametrize("name", ["SST-2", "MRPC", "STS-B", "WNLI"])
def test_an_unlabelled_test_file_gets_a_message(data_dir, load, name):
    folder = data_dir / "glue" / name
    with pytest.raises(InputError, match=r"test\.tsv has no obvious label column.*`predict`"):
        load(folder / "dev.tsv", test_file=folder / "test.tsv")


@pytest.mark.parametrize(
    ("task", "file", "label", "count", "rows"),
    [
        ("sst2", "shift/sentiment/cr.tsv", "positive", 2405, 3771),
        ("mrpc", "shift/paraphrase/paws_wiki.tsv", "equivalent", 869, 2000),
        ("mrpc", "glue/MRPC/msr_paraphrase_test.txt", "equivalent", 1147, 1725),
        ("rte", "shift/entailment/sick.tsv", "entailment", 1414, 4927),
        ("cola", "glue/CoLA/dev.tsv", "acceptable", 721, 1043),
    ],
)
def test_a_named_task_reads_other_files(data_dir, task, file, label, count, rows):
    task = TASKS[task].task
    split, _ = read_labelled(data_dir / file, task)
    assert (len(split), sum(split.labels == task.label_names.index(label))) == (rows, count)
