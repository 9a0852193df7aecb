"""The example of docs/python.md, and the estimator among scikit-learn's tools."""

import contextlib
import gc
import re
import subprocess
import sys
import tempfile
import weakref
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import after_tf
from after_tf.training.plan import plan_run

PAGE = Path(__file__).parents[2] / "docs/python.md"
CUES = {7: "refund", 10: "parcel"}
WORDS = ["the", "our", "order", "today", "again", "please", "team", "note", "week", "this"]
RNG = np.random.default_rng(0)
LABELS = RNG.choice(list(CUES), 120)
TICKETS = pd.DataFrame(
    {"text": [" ".join([*RNG.choice(WORDS, 4), CUES[y]]) for y in LABELS], "label": LABELS}
)


@pytest.fixture(scope="module")
def example(tiny_bert, verifying_here, tmp_path_factory):
    """The example's variables, and the folder that it ran in."""
    code = re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    code = code.replace('"minilm"', f'"{tiny_bert}"').replace("cv=5", "cv=2")
    folder = tmp_path_factory.mktemp("notebook")
    TICKETS.to_csv(folder / "tickets.csv", index=False)
    (folder / "temporary").mkdir()
    variables = {}
    scratch = mock.patch.object(tempfile, "tempdir", str(folder / "temporary"))
    with contextlib.chdir(folder), scratch, verifying_here():
        exec(code, variables)
    return variables, folder


@pytest.mark.slow
def test_the_example_scores_and_leaves_only_the_saved_model(example):
    variables, folder = example
    assert variables["scores"].min() > 0.9
    assert sorted(p.name for p in folder.iterdir()) == ["runs", "temporary", "tickets.csv"]
    left = [path for path in (folder / "temporary").iterdir() if path.name != "__pycache__"]
    assert all("autograph" in path.name for path in left)  # TensorFlow's, until the process ends.
    assert [path.name for path in (folder / "runs").iterdir()] == ["tickets"]


@pytest.mark.slow
def test_fit_trains_as_the_command_does_when_given_a_test_file(example, tiny_bert):
    test = {"text": ["a refund", "a parcel"], "label": [7, 10]}
    plan = plan_run(after_tf.RunConfig(train_file=TICKETS, test_file=test, backbone=tiny_bert))
    del plan.identity["data_fingerprints"]["test"]
    config = after_tf.load(example[1] / "runs/tickets").config
    assert {name: config[name] for name in plan.identity} == plan.identity


@pytest.mark.slow
def test_the_saved_run_answers_as_the_estimator_does_and_in_the_type_of_y(example):
    model, run = example[0]["model"], after_tf.load(example[1] / "runs/tickets")
    texts = ["please refund", "our parcel"]
    answers = run.predict({"text": texts})
    assert answers.prediction.tolist() == model.predict(texts).tolist() == [7, 10]
    np.testing.assert_allclose(answers.iloc[:, 2:], model.predict_proba(texts), atol=1e-4)

    inbox = pd.DataFrame({"id": pd.array([1, None], "Int8"), "text": [None, texts[0]]}, ["a", "b"])
    expected = pd.Series([None, 7], inbox.index, "Int64", "prediction")
    pd.testing.assert_series_equal(run.predict(inbox).prediction, expected)
    sheet = run.suggest(inbox)
    pd.testing.assert_frame_equal(sheet[["id", "text"]], inbox[1:])
    assert sheet.label.tolist() == [None] and sheet.prediction.tolist() == [7]
    assert run.suggest([{"text": "cut \ud83d"}]).text.tolist() == ["cut \ufffd"]
    assert run.evaluate(TICKETS)["test DataFrame"]["accuracy"] == model.score(TICKETS, LABELS)


@pytest.mark.slow
def test_a_search_over_a_multi_label_pipeline_keeps_no_weights(tiny_bert):
    seen = []

    def score(pipeline, X, y):
        seen.extend(weakref.ref(weight.value) for weight in pipeline[-1].model_.weights)
        assert pipeline.predict_proba(X).shape == y.shape
        return pipeline.score(X, y)

    pipeline = make_pipeline(
        FunctionTransformer(lambda rows: rows.text), after_tf.TextClassifier(backbone=tiny_bert)
    )
    y = np.stack([LABELS == 10, np.zeros(len(LABELS)), LABELS == 7], 1).astype(int)
    grid, once = {"textclassifier__max_steps": np.arange(2, 3)}, ShuffleSplit(1, random_state=0)
    search = GridSearchCV(pipeline, grid, scoring=score, cv=once, refit=False, error_score="raise")
    assert search.fit(TICKETS, y).best_score_ > 0.9
    gc.collect()
    assert seen and not any(weight() is not None for weight in seen)


def test_misuse_is_refused_before_training():
    with pytest.raises(NotFittedError):
        after_tf.TextClassifier().predict(["a text"])
    with pytest.raises(after_tf.InputError, match="X has 2 rows, and y has 1"):
        after_tf.TextClassifier().fit(["a", "b"], [0])
    with pytest.raises(after_tf.InputError, match="epochs must be"):
        after_tf.TextClassifier(epochs=-1).fit(TICKETS.text, LABELS)


def test_importing_the_package_shows_its_api_and_loads_no_library():
    program = "import sys, after_tf; print(*dir(after_tf), *sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60).split()
    assert {"TextClassifier", "fine_tune", "load", "RunConfig"} <= set(words)
    assert not {"numpy", "pandas", "sklearn", "tensorflow"} & set(words)
