"""Models that need no pretraining, from scikit-learn. Each `fit` returns its own predictor."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn import dummy, linear_model, pipeline
from sklearn.feature_extraction.text import TfidfVectorizer

from after_tf.data.task import Task
from after_tf.evaluation.predictions import Predictions
from after_tf.tasks.targets import Targets

Words = Sequence[Sequence[str]]
Predict = Callable[[Words], Predictions]

_INVERSE_PENALTY = 10
_MOST_WEIGHTS = 1_000_000  # L-BFGS keeps some 25 copies of them.


def fit_majority(task: Task, rows: Words, labels: np.ndarray, targets: Targets) -> Predict:
    """The commonest class, each label's commoner side, or the mean score."""
    make = dummy.DummyClassifier if task.task_type.has_classes else dummy.DummyRegressor
    predict = _fit(task, make, np.zeros(len(rows)), labels, Targets())
    return lambda rows: predict(np.zeros(len(rows)))


def fit_tfidf(
    task: Task, rows: Words, labels: np.ndarray, targets: Targets, most_weights: int = _MOST_WEIGHTS
) -> Predict:
    """A linear model of words, pairs of words, and runs of two to five characters."""
    shared = {"sublinear_tf": True, "max_features": max(most_weights // task.num_outputs, 1000)}
    features = pipeline.make_union(
        TfidfVectorizer(token_pattern=r"\S+", ngram_range=(1, 2), **shared),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **shared),
    )

    def make() -> Any:
        if not task.task_type.has_classes:
            return linear_model.Ridge()
        return linear_model.LogisticRegression(C=_INVERSE_PENALTY, max_iter=1000)

    predict = _fit(task, make, features.fit_transform(list(map(" ".join, rows))), labels, targets)
    return lambda rows: predict(features.transform(list(map(" ".join, rows))))


def _fit(
    task: Task, make: Callable[[], Any], features: Any, labels: np.ndarray, targets: Targets
) -> Callable[[Any], Predictions]:
    if not task.task_type.has_classes:
        model = make().fit(features, labels)
        return lambda features: Predictions(task, model.predict(features).astype(np.float64))

    def classifier(classes: np.ndarray, weights: np.ndarray) -> Callable[[Any], np.ndarray]:
        """A few rows may lack a class, or have only one."""
        model = make() if len(set(classes)) > 1 else dummy.DummyClassifier()
        model.fit(features, classes, sample_weight=weights[classes])
        return lambda x: model.predict_proba(x) @ np.eye(len(weights))[model.classes_]

    weights = np.array(targets.class_weights or [1.0] * task.num_outputs)
    if task.task_type.one_class_a_row:
        predict = classifier(labels, weights)
        return lambda features: Predictions(task, predict(features))
    sides = zip(labels.T.astype(int), weights, strict=True)
    each = [classifier(column, np.array([1, weight])) for column, weight in sides]
    return lambda features: Predictions(task, np.stack([p(features)[:, 1] for p in each], 1))
