"""A run's options take data where they take files."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from after_tf import InputError, RunConfig
from after_tf.data.catalogue.named_tasks import load_task
from after_tf.data.estimator_input import Classes
from after_tf.training.plan import plan_run

DEMO = load_task("demo", None).splits["dev"]
TEXTS, LABELS = DEMO.texts[0], DEMO.labels.tolist()
ROWS = pd.DataFrame({"text": TEXTS, "label": LABELS})
OTHER = [f"The river rose by {number} feet." for number in range(30)]


@pytest.fixture
def plan(tiny_bert):
    return lambda **options: plan_run(RunConfig(backbone=tiny_bert, **options))


@pytest.mark.parametrize(
    "data",
    [
        ROWS,
        pa.Table.from_pandas(ROWS),
        ROWS.to_dict("list"),
        ROWS.to_dict("records"),
        list(zip(TEXTS, LABELS, strict=True)),
        (TEXTS, np.array(LABELS)),
        [ROWS[:40], ROWS[40:]],
    ],
)
def test_rows_in_memory_give_the_splits_that_their_file_does(plan, data, tmp_path):
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    ours, theirs = (plan(train_file=each).identity for each in (data, tmp_path / "rows.csv"))
    assert ours["data_fingerprints"] == theirs["data_fingerprints"]
    assert ours["label_values"] == [0, 1, 2, 3] and "label_values" not in theirs


@pytest.mark.parametrize("values", [[False, True], [1.0, 2.0], [9, 10], [" a", "b"]])
def test_labels_keep_their_type(plan, values):
    labels = [values[label % 2] for label in LABELS]
    found = plan(train_file=ROWS.assign(label=labels)).identity["label_values"]
    assert list(map(repr, found)) == list(map(repr, values))


def test_lists_of_zeros_and_ones_are_answered_with_positions(plan):
    labels = np.eye(4, dtype=int)[LABELS] | [0, 0, 0, 1]
    labels[::2, 3] = 0
    assert plan(train_file=(TEXTS, labels)).identity["label_values"] == [0, 1, 2, 3]


def test_the_classes_of_a_dataset_have_their_names_and_answer_with_their_numbers(plan):
    feature = {"_type": "ClassLabel", "names": ["dust", "clay", "brick", "ash"]}
    metadata = {"huggingface": json.dumps({"info": {"features": {"label": feature}}})}
    found = plan(train_file=pa.table(ROWS.to_dict("list"), metadata=metadata)).identity
    answers = dict(zip(found["label_names"], found["label_values"], strict=True))
    assert answers == {"dust": 0, "clay": 1, "brick": 2, "ash": 3}


@pytest.mark.parametrize("name", ["auxiliary", "deployment_file"])
@pytest.mark.parametrize("make", [list, pd.Series, lambda texts: pd.DataFrame({"text": texts})])
def test_every_other_file_may_be_in_memory(plan, name, make):
    found = plan(
        train_file=ROWS[:60],
        dev_file=ROWS[60:80],
        test_file=(TEXTS[80:], LABELS[80:]),
        label_descriptions={0: "logging in"},
        **{name: make(OTHER)},
    )
    assert sorted(found.auxiliary[0]) == sorted(OTHER)
    assert found.data.label_descriptions == {"0": "logging in"}
    assert found.record("float32")["sources"] == {
        "train": "train DataFrame",
        "dev": "dev DataFrame",
        "test": "test dict",
    }


@pytest.mark.parametrize(
    ("y", "classes", "cells"),
    [
        (pd.Series(["b", None, "a"]), ["a", "b"], ["b", None, "a"]),
        (np.array([[10], [9]]), [9, 10], [10, 9]),
        ([{"b", "a"}, []], ["a", "b"], [["a", "b"], []]),
        ([[0, 1, 1], [0, 0, 0]], [0, 1, 2], [[1, 2], []]),
        (pd.DataFrame({"b": [1, 0], "a": [True, True]}), ["b", "a"], [["b", "a"], ["a"]]),
    ],
)
def test_the_forms_of_y(y, classes, cells):
    found = Classes.of(y)
    assert (found.values.tolist(), found.cells) == (classes, cells)


@pytest.mark.parametrize(
    ("y", "cause"), [([0.5, 1], "fractions"), (["a", 1], "all strings"), (None, "a label for each")]
)
def test_a_y_that_is_no_classes_is_refused(y, cause):
    with pytest.raises(InputError, match=cause):
        Classes.of(y)
