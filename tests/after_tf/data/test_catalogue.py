import collections
import subprocess
import sys

import numpy as np
import pytest

from after_tf.data.catalogue.named_tasks import TASKS, load_task
from after_tf.errors import InputError

SST2 = 'sentence\tlabel\n" an open quote \t1\ncafé , null \t0\n'


def load_sst2(folder, train):
    (folder / "glue/SST-2").mkdir(parents=True)
    (folder / "glue/SST-2/train.tsv").write_bytes(train)
    (folder / "glue/SST-2/dev.tsv").write_bytes(SST2.encode())
    return load_task("sst2", folder).splits["train"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "train", "dev"),
    [
        ("cola", 8551, 1043),
        ("sst2", 67349, 872),
        ("mrpc", 3668, 408),
        ("rte", 2490, 277),
        ("stsb", 5749, 1500),
        ("wnli", 635, 71),
    ],
)
def test_a_glue_task_has_its_published_size(data_dir, name, train, dev):
    splits = load_task(name, data_dir).splits
    assert {name: len(split) for name, split in splits.items()} == {"train": train, "dev": dev}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "label", "count"),
    [
        ("cola", "acceptable", 721),
        ("sst2", "positive", 444),
        ("mrpc", "equivalent", 279),
        ("rte", "entailment", 146),
        ("wnli", "entailment", 31),
    ],
)
def test_dev_labels_have_their_published_counts(data_dir, name, label, count):
    data = load_task(name, data_dir)
    assert np.sum(data.splits["dev"].labels == data.task.label_names.index(label)) == count


def test_each_task_has_the_metrics_of_the_benchmark():
    metrics = {name: entry.task.metrics for name, entry in TASKS.items() if name != "demo"}
    assert metrics == {
        "cola": ("mcc",),
        "stsb": ("pearson", "spearman"),
        **dict.fromkeys(["mrpc", "qqp"], ("accuracy", "f1")),
        **dict.fromkeys(["sst2", "rte", "qnli", "mnli", "wnli"], ("accuracy",)),
        **dict.fromkeys(["hate_speech", "business_news", "sentfin"], ("macro_f1", "accuracy")),
    }


@pytest.mark.parametrize(
    "content",
    [SST2, "\ufeff" + SST2, SST2.replace("\n", "\r\n"), SST2 + "\n\n", SST2.rstrip("\n")],
    ids=["clean", "bom", "crlf", "blank lines", "no last newline"],
)
def test_the_way_a_file_is_saved_does_not_change_its_rows(tmp_path, content):
    split = load_sst2(tmp_path, content.encode())
    assert split.texts == (['" an open quote ', "café , null "],)
    assert split.labels.tolist() == [1, 0]
    assert split.row_numbers.tolist() == [2, 3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ((SST2 + "cut short\n").encode(), "row 4: expected 2 tab-separated fields and found 1"),
        ((SST2 + "a\tb\t1\n").encode(), "row 4: expected 2 tab-separated fields and found 3"),
        ((SST2 + "text\t2\n").encode(), "row 4: label is '2', which is not one of 0, 1"),
        (b"index\tsentence\n0\ttext\n", "lacks 'label'"),
        (b"sentence\tlabel\n", "has no rows"),
        (b"", "has no rows"),
        (SST2.encode("latin-1"), "is not UTF-8"),
    ],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"SST-2/train\.tsv.*{message}"):
        load_sst2(tmp_path, content)


@pytest.mark.parametrize("score", ["nan", "inf", "", "high"])
def test_a_score_that_is_no_number_is_refused(tmp_path, score):
    (tmp_path / "glue/STS-B").mkdir(parents=True)
    for file in ("train.tsv", "dev.tsv"):
        (tmp_path / "glue/STS-B" / file).write_text(f"sentence1\tsentence2\tscore\na\tb\t{score}\n")
    with pytest.raises(InputError, match=r"row 2: score .* not a number"):
        load_task("stsb", tmp_path)


def test_every_file_missing_from_the_data_folder_is_named(tmp_path):
    with pytest.raises(InputError) as refusal:
        load_task("mnli", tmp_path)
    for file in ("train.tsv", "dev_matched.tsv", "dev_mismatched.tsv"):
        assert str(tmp_path / "glue/MNLI" / file) in str(refusal.value)


def test_an_unknown_task_lists_the_known_ones():
    with pytest.raises(InputError, match=r"'sst-2'.*cola, sst2"):
        load_task("sst-2", None)


def test_the_demo_is_balanced_and_repeats_no_text(tmp_path):
    splits = load_task("demo", tmp_path).splits
    assert collections.Counter(splits["train"].labels) == dict.fromkeys(range(4), 75)
    assert collections.Counter(splits["dev"].labels) == dict.fromkeys(range(4), 25)
    assert len({*splits["train"].texts[0], *splits["dev"].texts[0]}) == 400


def test_local_data_is_read_without_the_slow_libraries():
    script = """
import sys
from after_tf.data import auxiliary
from after_tf.data.catalogue import named_tasks
named_tasks.load_task("demo", None)
auxiliary.sample_auxiliary(["demo"], 10, 0, None)
print(*sys.modules)
"""
    line = [sys.executable, "-c", script]
    modules = subprocess.check_output(line, text=True, timeout=60).split()
    slow = {"tensorflow", "tensorflow_datasets", "huggingface_hub", "pandas", "pyarrow", "sklearn"}
    assert not slow.intersection(modules)
