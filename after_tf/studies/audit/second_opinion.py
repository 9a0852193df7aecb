"""Each row's label as the other rows would have it, and how far that is from its own.

Rows are ranked as in confident learning (Northcutt, Jiang and Chuang, 2021).
"""

from typing import Any

import numpy as np
from scipy import optimize, sparse, special
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from after_tf.data.near_copies import plain_words
from after_tf.data.task import Split, Task
from after_tf.data.text_hashes import unit_hashes
from after_tf.evaluation.predictions import Predictions
from after_tf.models.head_start import fit_head

_NEIGHBOURS, _FALL_OFF, _LEAST_VOTE = 20, 0.1, 0.01
_MOST_VOTERS, _BLOCK_ROWS, _COMPARED_CHARACTERS = 20_000, 500, 1000
_WEIGHED_ROWS, _WRONG_SHARE = 2000, 0.05


def out_of_fold(task: Task, split: Split, features: np.ndarray) -> Predictions:
    """No row's answer has learnt from that row, a copy of it or its group.

    A linear head answers. With one class a row it is blended with the labels of the nearest rows,
    by `features` and by the words that they share.
    """
    units = unit_hashes(task, split) if split.groups is None else split.groups
    targets = task.task_type.targets(split.labels, task.num_outputs, balance=0, standardize=True)
    head = fit_head(task.task_type, features, targets.encode(split.labels), units, task.num_outputs)
    outputs = targets.decode(head.out_of_fold)
    if task.task_type.one_class_a_row:
        spaces = (features, _word_vectors(split))
        votes = (_votes(each, split.labels, units, task.num_outputs) for each in spaces)
        outputs = _blend([outputs, *votes], split.labels)
    return Predictions.from_outputs(task, outputs)


def doubts(predictions: Predictions, labels: np.ndarray) -> np.ndarray:
    """The chance of another class, the most that any one label is off, or a score's error."""
    task_type, values = predictions.task.task_type, predictions.values
    if task_type.one_class_a_row:
        return 1 - values[np.arange(len(labels)), labels]
    return task_type.mistake_sizes(values, labels)


def skill(predictions: Predictions, labels: np.ndarray) -> float:
    """The share of the labels' variance that the answers explain: 0 for the best constant one."""
    if predictions.task.task_type.one_class_a_row:
        labels = labels[:, None] == np.arange(predictions.task.num_outputs)
    return float(1 - np.square(predictions.values - labels).mean() / labels.var(0).mean())


def _word_vectors(split: Split) -> sparse.csr_matrix:
    rows = zip(*split.texts, strict=True)
    texts = (" ".join(text[:_COMPARED_CHARACTERS] for text in row) for row in rows)
    counter = HashingVectorizer(
        token_pattern=r"\S+", ngram_range=(1, 2), norm=None, alternate_sign=False, dtype=np.float32
    )
    counts = counter.transform(plain_words(text).decode(errors="replace") for text in texts)
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts)


def _votes(vectors: Any, labels: np.ndarray, units: np.ndarray, classes: int) -> np.ndarray:
    """The log of each class's share among a row's neighbours, where the nearest count most."""
    voters = np.argsort(units, kind="stable")[:: -(-len(units) // _MOST_VOTERS)]
    count, known = min(_NEIGHBOURS, len(voters)), vectors[voters].T
    known = known.tocsr() if sparse.issparse(known) else known
    votes = np.zeros((len(labels), classes), np.float32)
    for start in range(0, len(labels), _BLOCK_ROWS):
        rows = np.arange(start, min(start + _BLOCK_ROWS, len(labels)))[:, None]
        cosines = vectors[rows[:, 0]] @ known
        cosines = cosines.toarray() if sparse.issparse(cosines) else cosines
        cosines[units[rows] == units[voters]] = -1
        nearest = np.argpartition(-cosines, count - 1, axis=1)[:, :count]
        cosines = np.take_along_axis(cosines, nearest, 1)
        np.add.at(
            votes, (rows, labels[voters[nearest]]), np.exp(cosines / _FALL_OFF) * (cosines > 0)
        )
    return np.log(votes / np.maximum(votes.sum(1, keepdims=True), 1) + _LEAST_VOTE)


def _blend(opinions: list[np.ndarray], labels: np.ndarray) -> np.ndarray:
    """The weighted sum of logits that best gives the labels, allowing that some are wrong.

    Each opinion has the classes' shares in it, so a last weight may take them out again. Few rows
    leave the first opinion as it is.
    """
    shape = opinions[0].shape
    shares = np.log((np.bincount(labels, minlength=shape[1]) + 0.5) / len(labels))
    opinions = [*opinions, np.broadcast_to(shares, shape)]
    rows = np.unique(np.linspace(0, len(labels) - 1, _WEIGHED_ROWS, dtype=int))
    logits, first = np.stack([each[rows] for each in opinions]), np.eye(len(opinions))[0]
    given = (np.arange(len(rows)), labels[rows])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        chances = special.softmax(np.tensordot(weights, logits, 1), axis=1)
        right = (1 - _WRONG_SHARE) * chances[given]
        seen = right + _WRONG_SHARE / shape[1]
        slopes = (logits[:, given[0], given[1]] - (logits * chances).sum(2)) @ (right / seen)
        return np.square(weights - first).sum() - np.log(seen).sum(), 2 * (weights - first) - slopes

    bounds = [(0, None)] * (len(opinions) - 1) + [(None, 0)]
    weights = optimize.minimize(loss, first, jac=True, bounds=bounds, tol=1e-4).x
    return np.asarray(sum(map(np.multiply, weights, opinions)))
