"""The task head's first weights, fitted in closed form to the frozen encoder's features.

With classes it is linear discriminant analysis with a shrunk covariance. Each class's mean is drawn
towards the embedding of its name, as far as the means as a whole are seen to lie along their names,
so names that say nothing get no weight. With scores it is ridge regression.
"""

import dataclasses
from collections.abc import Callable

import numpy as np
from scipy import linalg, optimize, special

from after_tf.tasks import TaskType

_SHRINKAGE = 3.0  # Added to the scatter of residuals of unit length.
_LEAST_SPREAD = 0.02  # Of the class means about their names, which bounds a name's weight.
_SCALES = (0.02, 50.0)
_RIDGE_PENALTIES = np.logspace(-2, 2, 9)

Linear = tuple[np.ndarray, np.ndarray]


@dataclasses.dataclass(frozen=True, eq=False)
class HeadStart:
    """`features @ kernel + bias` are calibrated outputs.

    Attributes:
        out_of_fold: Each row's outputs from a head that was fitted without it.
    """

    kernel: np.ndarray
    bias: np.ndarray
    out_of_fold: np.ndarray


def fit_head(
    task_type: TaskType,
    features: np.ndarray,
    labels: np.ndarray,
    units: np.ndarray,
    num_outputs: int,
    names: np.ndarray | None = None,
) -> HeadStart:
    """`features` and `names` are of unit length. Rows of one of the `units` share a fold."""
    exclusive = task_type.one_class_a_row
    folds = _folds(units, labels if exclusive else np.zeros(len(labels), int))
    if not task_type.has_classes:
        return _cross_validate(_ridge, features, labels[:, None], folds)

    targets = np.eye(num_outputs, dtype=np.float32)[labels] if exclusive else labels
    names = np.zeros((num_outputs, features.shape[1])) if names is None else names - names.mean(0)
    names = names / np.maximum(np.linalg.norm(names, axis=1, keepdims=True), 1e-6)
    raw = _cross_validate(
        lambda x, y: _discriminants(x, y, names, exclusive), features, targets, folds
    )
    scale, prior = (_softmax_scale if exclusive else _sigmoid_scale)(raw.out_of_fold, targets)
    return HeadStart(raw.kernel * scale, raw.bias * scale + prior, raw.out_of_fold * scale + prior)


def _folds(units: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each fold takes a like share of every class."""
    _, firsts, members = np.unique(units, return_index=True, return_inverse=True)
    places = np.empty(len(firsts), int)
    for label in np.unique(classes[firsts]):
        own = classes[firsts] == label
        places[own] = np.arange(own.sum())
    return places[members] % (10 if len(units) <= 500 else 5)


def _cross_validate(
    fit: Callable[[np.ndarray, np.ndarray], Linear], x: np.ndarray, y: np.ndarray, folds: np.ndarray
) -> HeadStart:
    outputs = np.zeros(y.shape)
    for fold in np.unique(folds) if folds.any() else ():
        held_out = folds == fold
        kernel, bias = fit(x[~held_out], y[~held_out])
        outputs[held_out] = x[held_out] @ kernel + bias
    return HeadStart(*fit(x, y), outputs)


def _ridge(x: np.ndarray, y: np.ndarray) -> Linear:
    from sklearn.linear_model import RidgeCV

    if len(x) < 2:
        return np.zeros((x.shape[1], 1)), y[0]
    model = RidgeCV(_RIDGE_PENALTIES).fit(x, y[:, 0])
    return model.coef_[:, None], np.atleast_1d(model.intercept_)


def _discriminants(x: np.ndarray, y: np.ndarray, names: np.ndarray, exclusive: bool) -> Linear:
    """A direction for each class, all of one length in the metric of the residuals."""
    seen, counts = y.sum(0) > 0, np.maximum(y.sum(0), 1)[:, None]
    means = y.T @ x / counts
    centre = means[seen].mean(0) if exclusive else x.mean(0)
    residuals = x - (y @ means if exclusive else centre)
    freedom = len(x) - (seen.sum() if exclusive else 1)
    spread = max(np.sqrt(np.square(residuals).sum() / freedom), 1e-3) if freedom > 0 else 1.0
    means, residuals = (means - centre) / spread * seen[:, None], residuals / spread

    # Empirical Bayes: a class's true mean is `along` times its name, give or take `variance`.
    along = max((means * names).sum() / max(seen.sum(), 1), 0)
    variance = np.square(means - along * names)[seen].sum() / max(seen.sum() - 1, 1)
    variance -= (1 / counts[seen]).sum() / max(seen.sum(), 1)
    means = means + along / max(variance, _LEAST_SPREAD) * names / counts

    scatter = residuals.T @ residuals + _SHRINKAGE * np.eye(x.shape[1])
    kernel = linalg.cho_solve(linalg.cho_factor(scatter), means.T)
    kernel /= spread * np.sqrt(np.maximum((kernel * means.T).sum(0), 1e-12))
    return kernel, -centre @ kernel


def _softmax_scale(outputs: np.ndarray, targets: np.ndarray) -> Linear:
    """The factor with the least log-loss, and the classes' log shares."""
    counts = targets.sum(0)
    prior, unit = np.log((counts + 0.5) / len(targets)), 1 / max(outputs.std(), 1e-6)
    judged = targets @ counts > 1  # A class's only row says nothing of a head that has seen it.
    if not (judged.any() and outputs.any()):
        return np.ones(()), prior
    outputs, targets = outputs[judged], targets[judged]
    targets = (targets * len(targets) + 1 / len(counts)) / (len(targets) + 1)  # One row's doubt.

    def loss(scale: float) -> float:
        return -(targets * special.log_softmax(outputs * scale * unit + prior, axis=1)).sum()

    return np.array(_best_scale(loss) * unit), prior


def _sigmoid_scale(outputs: np.ndarray, targets: np.ndarray) -> Linear:
    """The factors with the least log-loss, and the biases that give each label its share."""
    rows, spreads = len(targets), outputs.std(0)
    counts, unit = targets.sum(0).clip(0.5, rows - 0.5), 1 / np.where(spreads > 1e-6, spreads, 1)

    def biases(scale: float) -> np.ndarray:
        found = special.logit(counts / rows)
        for _ in range(12):  # Newton's steps.
            chances = special.expit(outputs * scale * unit + found)
            slope = (chances * (1 - chances)).sum(0) + 1e-9
            found = found - np.clip((chances.sum(0) - counts) / slope, -2, 2)
        return found

    def loss(scale: float) -> float:
        logits = outputs * scale * unit + biases(scale)
        return -special.log_expit(np.where(targets > 0, logits, -logits)).sum() + scale

    scale = _best_scale(loss)
    return scale * unit, biases(scale)


def _best_scale(loss: Callable[[float], float]) -> float:
    best = optimize.minimize_scalar(
        lambda x: loss(np.exp(x)), bounds=np.log(_SCALES), method="bounded", options={"xatol": 0.01}
    )
    return float(np.exp(best.x))
