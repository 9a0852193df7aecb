"""Answers on unlabelled rows that are better than the model's own, from how the rows lie together.

A model that learns its own answers learns nothing new, and drifts towards the classes that it
already favours. So each row's answer is drawn towards its neighbours' (Zhou et al., 2004) and
towards a discriminant of all the rows, while every class keeps the share that the model gave it.
"""

import dataclasses

import numpy as np
from scipy import special

from after_tf.models.head_start import HeadStart, fit_head
from after_tf.tasks import TaskType
from after_tf.tasks.sureness import matching_scale

_NEIGHBOURS, _FROM_NEIGHBOURS, _ROUNDS = 10, 0.7, 10
_BLOCK = 10_000  # Neighbours are sought among this many rows, so time grows only with the rows.
_FITTED_ROWS = 50_000  # At most, as fitting a head takes several copies of its rows.
_SHARPNESS = 2.0
_TINY = 1e-7


@dataclasses.dataclass(frozen=True, eq=False)
class Proposal:
    """What there is to learn from the unlabelled rows.

    Attributes:
        soft: Each one's probabilities.
        kernel, bias: A head that has learnt from them.
        recovered: Outputs on the labelled rows from a head that saw only the unlabelled ones.
    """

    soft: np.ndarray
    kernel: np.ndarray
    bias: np.ndarray
    recovered: np.ndarray


def propose(
    task_type: TaskType,
    head: tuple[np.ndarray, np.ndarray],
    labelled: np.ndarray,
    labels: np.ndarray,
    unlabelled: np.ndarray,
) -> Proposal:
    """The rows are features of unit length, to which `head` gives calibrated logits."""
    kernel, bias = head
    truth = np.eye(len(bias), dtype=np.float32)[labels] if task_type.one_class_a_row else labels
    order = np.random.default_rng(0).permutation(len(unlabelled))
    blocks = np.array_split(order, -(-len(order) // _BLOCK))
    graphs = [_neighbours(unlabelled[block], labelled) for block in blocks]

    def smoothed(by: tuple[np.ndarray, np.ndarray], sharpness: float = 1.0) -> np.ndarray:
        found = np.empty((len(unlabelled), len(bias)), np.float32)
        for block, graph in zip(blocks, graphs, strict=True):
            rows = unlabelled[block]
            own = task_type.values(rows @ kernel + bias)
            spread = _propagate(task_type.values(rows @ by[0] + by[1]), truth, graph)
            logits = _link(task_type, spread)
            logits *= sharpness * matching_scale(task_type, logits, own)
            found[block] = task_type.values(logits + _matching_shift(task_type, logits, own))
        return found

    def fitted(features: np.ndarray, answers: np.ndarray) -> HeadStart:
        return fit_head(task_type, features, answers, np.arange(len(answers)), len(bias))

    chosen = np.sort(order[:_FITTED_ROWS])
    answers = task_type.decide(smoothed(head)[chosen]).astype(labels.dtype)
    alone = fitted(unlabelled[chosen], answers)
    joint = fitted(np.vstack([labelled, unlabelled[chosen]]), np.concatenate([labels, answers]))

    rows = unlabelled[blocks[0]]
    own = task_type.values(rows @ kernel + bias)
    scale = matching_scale(task_type, rows @ joint.kernel + joint.bias, own)
    mixed, offset = (kernel + scale * joint.kernel) / 2, (bias + scale * joint.bias) / 2
    offset = offset + _matching_shift(task_type, rows @ mixed + offset, own)
    soft = smoothed((mixed, offset), _SHARPNESS)
    return Proposal(soft, mixed, offset, labelled @ alone.kernel + alone.bias)


def _matching_shift(task_type: TaskType, logits: np.ndarray, like: np.ndarray) -> np.ndarray:
    """What to add to the logits for each class to have the share that it has in `like`."""
    wanted, shift = _link(task_type, like.mean(0)), np.zeros(logits.shape[1], np.float32)
    for _ in range(30):
        shift += wanted - _link(task_type, task_type.values(logits + shift).mean(0))
    return shift


def _link(task_type: TaskType, probabilities: np.ndarray) -> np.ndarray:
    inverse = np.log if task_type.one_class_a_row else special.logit
    return inverse(probabilities.clip(_TINY, 1 - _TINY))


def _neighbours(unlabelled: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """For each unlabelled row, the places of its nearest among those rows and then the labelled."""
    from sklearn.neighbors import NearestNeighbors
    from sklearn.preprocessing import normalize

    rows = np.vstack([unlabelled, labelled])
    rows = normalize(rows - rows.mean(0))
    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS + 1, len(rows)), algorithm="brute")
    return search.fit(rows).kneighbors(rows[: len(unlabelled)], return_distance=False)[:, 1:]


def _propagate(own: np.ndarray, truth: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    found = own
    for _ in range(_ROUNDS):
        known = np.vstack([found, truth])
        around = sum(known[column] for column in neighbours.T) / neighbours.shape[1]
        found = (1 - _FROM_NEIGHBOURS) * own + _FROM_NEIGHBOURS * around
    return found
