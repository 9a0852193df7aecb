"""The cells of an answer: confidence, accepted and the likeliest labels."""

import dataclasses
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from after_tf.data.task import Task
from after_tf.errors import InputError
from after_tf.evaluation.predictions import Predictions
from after_tf.inference.answers import Answerer, beside
from after_tf.inference.frames import answers_frame
from after_tf.tasks import CLASSIFICATION, REGRESSION

TASK = Task("t", CLASSIFICATION, ("text",), "label", ("a", "b", "c"), ("accuracy",))


def always(task, values):
    return lambda texts: Predictions(task, np.tile(np.float32(values), (len(texts[0]), 1)))


def test_top_k_gives_the_likeliest_labels_in_order_and_in_their_own_type():
    task = dataclasses.replace(TASK, min_precision=0.9, min_confidence=0.7)
    answerer = Answerer(always(task, [0.1, 0.2, 0.7]), task, [10, 20, 30], top_k=2)
    expected = {
        "prediction": pd.array([30, None]),
        "confidence": [0.7, None],
        "accepted": [True, False],
        "top_1_label": pd.array([30, None]),
        "top_1_probability": [0.7, None],
        "top_2_label": pd.array([20, None]),
        "top_2_probability": [0.2, None],
    }
    found = answers_frame(answerer.answer([["a text", " "]]), answerer.columns, None)
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected), check_exact=True)


@pytest.mark.parametrize(("top_k", "cells"), [(0, 2), (9, 8), (None, 5)])
def test_top_k_may_be_none_of_the_labels_or_more_than_all(top_k, cells):
    answerer = Answerer(always(TASK, [0.1, 0.2, 0.7]), TASK, None, top_k)
    assert len(next(answerer.answer([["a text"]]))) == len(answerer.columns) == cells


def test_top_k_is_refused_where_it_means_nothing():
    scores = dataclasses.replace(TASK, task_type=REGRESSION, label_names=())
    for task, top_k in ((scores, 1), (TASK, -1), (TASK, 1.5)):
        with pytest.raises(InputError, match="--top_k"):
            Answerer(None, task, None, top_k)


def test_with_top_k_the_probabilities_of_all_rows_are_never_held():
    task = dataclasses.replace(TASK, label_names=tuple(map(str, range(5000))))
    answerer = Answerer(always(task, np.arange(5000)), task, None, top_k=3)
    tracemalloc.start()
    rows = list(answerer.answer([["a text"] * 5000]))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(rows) == 5000 and peak < 50e6  # All of them are 100 MB.


def test_a_tables_own_confidence_renames_only_the_models():
    added = ["prediction", "confidence", "probability_a"]
    assert beside(["confidence"], added) == ["prediction", "new_confidence", "probability_a"]
    assert beside(["prediction"], added) == [f"new_{name}" for name in added]
