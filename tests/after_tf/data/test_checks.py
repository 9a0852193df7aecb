import dataclasses
import hashlib
import json

import numpy as np
import pytest

from after_tf.data.catalogue.named_tasks import load_task
from after_tf.data.checks import check_data, overlap_finding, truncation_finding
from after_tf.data.task import Split, Task, TaskData
from after_tf.data.text_hashes import text_hashes
from after_tf.errors import InputError
from after_tf.tasks import CLASSIFICATION, MULTI_LABEL

TASK = Task("t", CLASSIFICATION, ("text",), "label", ("a", "b", "c"), ("accuracy",))


def split(texts, labels, second=None):
    columns = (list(texts),) if second is None else (list(texts), list(second))
    return Split(columns, np.array(labels), "file.csv", np.arange(len(labels)) + 2)


def check(train, dev, auxiliary=(), task=TASK):
    findings = check_data(TaskData(task, {"train": train, "dev": dev}), auxiliary)
    return {finding.check: finding for finding in findings}


@pytest.mark.slow
def test_cola_has_its_known_conflicts_and_overlap(data_dir):
    findings = check_data(load_task("cola", data_dir))
    counts = {(f.check, f.source.rsplit("/", 1)[1]): f.count for f in findings}
    assert counts["conflicting_labels", "train.tsv"] == 11
    assert counts["split_overlap", "dev.tsv"] == 16


def test_each_fault_is_reported_with_its_rows():
    train = split(["x", "y", "X ", "y", ""], [0, 1, 1, 1, 0])
    findings = check(train, split("ypq", [1, 2, 1]), auxiliary=["Q"])
    rows = {name: finding.rows for name, finding in findings.items() if finding.rows}
    assert rows == {
        "conflicting_labels": (2, 4),
        "duplicate_text": (4, 5),
        "empty_text_kept": (6,),
        "split_overlap": (2,),
        "unseen_label": (3,),
        "auxiliary_overlap": (4,),
        "rare_label": (2, 3, 4, 5, 6),
    }
    assert "'a'" in findings["label_not_scored"].message
    saved = json.dumps([dataclasses.asdict(finding) for finding in findings.values()])
    assert json.loads(saved)[0]["rows"] == [2]


def test_sets_of_labels_can_conflict():
    task = dataclasses.replace(TASK, task_type=MULTI_LABEL)
    train = split("xxyy", [[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 0]])
    assert check(train, split("z", [[1, 1, 0]]), task=task)["conflicting_labels"].rows == (2, 3)


def test_pairs_overlap_as_a_whole_but_meet_a_corpus_by_either_text():
    task = dataclasses.replace(TASK, text_columns=("one", "two"))
    findings = check(split("xy", [0, 1], "pq"), split("xy", [0, 1], "rs"), ["s"], task)
    assert "split_overlap" not in findings
    assert findings["auxiliary_overlap"].rows == (3,)


def test_a_dev_split_that_is_mostly_training_rows_stops():
    with pytest.raises(InputError, match=r"2 of 3 dev rows .* \(rows 2, 3\)"):
        check(split("xy", [0, 1]), split("xyz", [0, 1, 0]))


def test_a_single_class_stops():
    with pytest.raises(InputError, match="a single class, 'b'"):
        check(split("xy", [1, 1]), split("z", [0]))


def test_counts_default_to_those_of_the_splits():
    data = TaskData(TASK, {"train": split("xy", [0, 1]), "dev": split("z", [1])})
    assert (data.rows_read, data.label_counts) == (3, {"a": 1, "b": 2, "c": 0})


def test_truncation_is_given_as_a_share():
    rows = split("wxyz", [0, 1, 0, 1])
    finding = truncation_finding("train", rows, np.array([False, True, False, False]), 128)
    assert "1 of 4 train rows (25.0%)" in finding.message
    assert (finding.rows, finding.severity) == ((3,), "warning")
    assert truncation_finding("train", rows, np.zeros(4, bool), 128) is None


def test_hashes_are_blake2b_of_the_normalised_text():
    texts = [f"café no {i}" for i in range(600)]  # Some digests start or end with a zero byte.
    expected = [int(hashlib.blake2b(t.encode(), digest_size=8).hexdigest(), 16) for t in texts]
    written = [f" CAFE\u0301\u00a0No\n{i}" for i in range(600)]
    assert text_hashes(split(written, [0] * 600)).tolist() == expected


def test_stored_hashes_show_training_rows_in_another_file():
    seen = text_hashes(split("xy", [0, 1]))
    assert overlap_finding(TASK, split("pY", [0, 1]), seen).rows == (3,)
    assert overlap_finding(TASK, split("pq", [0, 1]), seen) is None


def test_stored_hashes_show_a_mirrored_pair():
    task = dataclasses.replace(TASK, text_columns=("one", "two"))
    seen = text_hashes(split("xy", [0, 1], "pq"))
    assert overlap_finding(task, split("xqq", [0, 1, 0], "pyx"), seen).rows == (2, 3)
