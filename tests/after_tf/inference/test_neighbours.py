import numpy as np
import pytest

from after_tf.data.task import Split, Task
from after_tf.inference.neighbours import TrainingRows
from after_tf.tasks import TASK_TYPES


def summarize(columns):
    """All lie in one narrow cone, as a sentence encoder's do."""
    return np.array([[100, text.count("a"), text.count("b")] for text in columns[0]], np.float32)


@pytest.mark.parametrize(
    ("kind", "labels", "values", "nearest"),
    [
        ("classification", np.array([0, 1]), [10, 20], 20),
        ("multi_label", np.array([[1, 0], [1, 1]], np.float32), None, '["x", "y"]'),
        ("regression", np.array([1, 0.1], np.float32), None, 0.1),
    ],
)
def test_stored_rows_come_back_with_their_texts_and_labels(kind, labels, values, nearest, tmp_path):
    task = Task("t", TASK_TYPES[kind], ("a", "b"), "label", ("x", "y"), ())
    train = Split((["a", "b"], ["one", "é" * 600]), labels, "a.csv", np.array([2, 9]))
    TrainingRows.of(task, train, summarize, rows_seen=16).write(tmp_path / "rows.npz")
    kept = TrainingRows.read(tmp_path / "rows.npz")
    ((first, second),) = kept.nearest(task, summarize([["bbb"]]), values)
    assert (first.row, first.label, second.row) == (9, nearest, 2) and second.similarity < 0
    assert first.texts == {"text": "b", "text_pair": "é" * 500 + "…"}


def test_a_short_training_on_many_rows_keeps_a_sample_with_every_class():
    task = Task("t", TASK_TYPES["classification"], ("text",), "label", ("x", "y"), ())
    train = Split((["a"] * 5000,), (np.arange(5000) == 77).astype(int), "a.csv", np.arange(5000))
    short, whole = (TrainingRows.of(task, train, summarize, seen).rows for seen in (160, 15_000))
    assert (len(short), len(whole)) == (2000, 5000) and 77 in short.row_numbers
