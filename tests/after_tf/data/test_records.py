import numpy as np
import pytest
import tensorflow as tf

from after_tf.data import records
from after_tf.data.run_data import RunData
from after_tf.data.task import Split, Task, TaskData
from after_tf.errors import InputError
from after_tf.tasks import TASK_TYPES

TEXTS = ["", "naïve 東京 🙂", "a\0\nb\0", "x", "y"]
LABELS = {
    "classification": np.array([0, 1, 1, 0, 1], np.int32),
    "multi_label": np.array([[0, 1], [0, 0], [1, 1], [1, 0], [0, 1]], np.float32),
    "regression": np.array([0.1, -3, 1e9, 0, 2.5], np.float32),
}


def run_data(task_type):
    names = () if task_type == "regression" else ("a", "b")
    task = Task("t", TASK_TYPES[task_type], ("p", "q"), "label", names, ("loss",))
    split = Split((TEXTS, TEXTS[::-1]), LABELS[task_type], "f.csv", np.arange(2, 7))
    labelled = TaskData(task, {"train": split, "dev": split.take([1])})
    return RunData(labelled, (["other", "text"],), unlabelled=(["a", "b", "c"], ["d", "e", "f"]))


@pytest.mark.parametrize("task_type", LABELS)
def test_rows_come_back_as_they_were_from_several_shards(task_type, tmp_path, monkeypatch):
    monkeypatch.setattr(records, "SHARD_ROWS", 2)
    written = run_data(task_type)
    records.write_records(written, tmp_path)
    assert len(list(tmp_path.glob("train-*-of-00003.tfrecord"))) == 3
    read = records.read_records(tmp_path)
    assert (read.labelled.task, read.auxiliary) == (written.labelled.task, written.auxiliary)
    assert read.unlabelled == written.unlabelled
    for name, split in written.labelled.splits.items():
        found = read.labelled.splits[name]
        assert found.texts == split.texts
        np.testing.assert_array_equal(found.labels, split.labels, strict=True)
        np.testing.assert_array_equal(found.row_numbers, split.row_numbers)


def test_a_shard_is_plain_tf_examples_and_damage_to_it_is_named(tmp_path):
    records.write_records(run_data("classification"), tmp_path)
    shard = tmp_path / "dev-00000-of-00001.tfrecord"
    (record,) = tf.data.TFRecordDataset(str(shard))
    features = tf.train.Example.FromString(record.numpy()).features.feature
    assert features["text"].bytes_list.value == [TEXTS[1].encode()]
    shard.write_bytes(shard.read_bytes().replace(b"text", b"txet"))
    with pytest.raises(InputError, match=r"dev-00000.* damaged"):
        records.read_records(tmp_path)
