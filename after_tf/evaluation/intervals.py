"""95% intervals: a percentile bootstrap over rows, widened where rows are too few to resample.

A resample holds only the outcomes that were seen, so ten right answers out of ten would give
[1, 1]. Each interval therefore also covers one in closed form, which matters for small splits and
rare classes and makes next to no difference otherwise.
"""

import dataclasses
from collections.abc import Iterator

import numpy as np

from after_tf.evaluation.predictions import Predictions
from after_tf.evaluation.scorers import CORRELATIONS, LabelScorer, RegressionScorer, Tally, ratio

RESAMPLES = 1000
_SEED = 0
_Z = 1.959964
_WEIGHTS_AT_ONCE = 1_000_000


@dataclasses.dataclass(frozen=True, eq=False)
class Intervals:
    """`overall` maps a metric to its two ends; `per_class` to two ends by classes."""

    overall: dict[str, np.ndarray]
    per_class: dict[str, np.ndarray]


def intervals(predictions: Predictions, labels: np.ndarray) -> Intervals:
    """A loss or error that is the same in every row has no interval."""
    if predictions.task.task_type.has_classes:
        found = _of_labels(LabelScorer(predictions, labels), len(labels))
    else:
        found = _of_regression(RegressionScorer(predictions, labels), len(labels))
    overall = {name: ends for name, ends in found.overall.items() if ends[1] > ends[0] * (1 + 1e-9)}
    return Intervals(overall, found.per_class)


def _of_labels(scorer: LabelScorer, rows: int) -> Intervals:
    tallies = [vars(scorer.tally(weights)) for weights in resamples(rows)]
    resampled = Tally(**{key: np.hstack([t[key] for t in tallies]) for key in tallies[0]})
    seen = Tally(
        **{key: sums[..., 0] for key, sums in vars(scorer.tally(np.ones((rows, 1)))).items()}
    )
    scores, class_scores = scorer.metrics(seen), seen.per_class()

    class_floors = {
        "precision": _wilson(seen.hits, seen.predicted),
        "recall": _wilson(seen.hits, seen.support),
        "f1": _wilson_f1(seen.hits, seen.predicted + seen.support),
    }
    averaged = scorer.averaged(seen)
    floors = {
        "accuracy": _wilson(seen.right, seen.rows),
        "f1": class_floors["f1"][:, -1],
        "micro_f1": _wilson_f1(seen.hits.sum(), (seen.predicted + seen.support).sum()),
    }
    for name, ends in class_floors.items():  # The margins of the terms of a mean add in quadrature.
        margins = np.linalg.norm((ends - class_scores[name])[:, averaged], axis=1) / averaged.sum()
        floors[f"macro_{name}"] = scores[f"macro_{name}"] + margins * [-1, 1]
    if "mcc" in scores:  # Like kappa, MCC moves by a change in accuracy over 1 - chance agreement.
        chance = (seen.predicted * seen.support).sum() / rows**2
        floors["mcc"] = _around(scores["mcc"], _unseen(rows) / max(1 - chance, 1e-9))

    overall = {
        name: _cover(samples, floors.get(name, np.repeat(scores[name], 2)))
        for name, samples in scorer.metrics(resampled).items()
    }
    counted = {
        "precision": resampled.predicted,
        "recall": resampled.support,
        "f1": resampled.predicted + resampled.support,
    }
    per_class = {
        name: _cover(np.where(counted[name] > 0, samples, np.nan), class_floors[name])
        for name, samples in resampled.per_class().items()
    }
    return Intervals(overall, per_class)


def _of_regression(scorer: RegressionScorer, rows: int) -> Intervals:
    batches = [scorer(weights) for weights in resamples(rows)]
    overall = {}
    for name, value in scorer(np.ones((rows, 1))).items():
        floor = _fisher(value.item(), rows) if name in CORRELATIONS else np.repeat(value, 2)
        overall[name] = _cover(np.hstack([batch[name] for batch in batches]), floor)
    return Intervals(overall, {})


def resamples(rows: int) -> Iterator[np.ndarray]:
    """How often each row is drawn, as matrices of rows by samples."""
    generator = np.random.default_rng(_SEED)
    at_once = max(_WEIGHTS_AT_ONCE // rows, 1)
    for done in range(0, RESAMPLES, at_once):
        weights = np.empty((min(at_once, RESAMPLES - done), rows))
        for sample in weights:
            sample[:] = np.bincount(generator.integers(rows, size=rows), minlength=rows)
        yield np.ascontiguousarray(weights.T)


def _cover(samples: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """The central 95% of the samples that are defined, stretched to hold `floor`."""
    undefined = np.isnan(samples).all(axis=-1, keepdims=True)
    samples = np.where(undefined, floor[0][..., None], samples)
    low, high = np.nanquantile(samples, [0.025, 0.975], axis=-1)
    return np.stack([np.minimum(low, floor[0]), np.maximum(high, floor[1])])


def _wilson(hits: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """Wilson's score interval for a proportion; [0, 1] without trials."""

    def lower(count: np.ndarray) -> np.ndarray:
        spread = _Z * np.sqrt(ratio(count * (trials - count), trials) + _Z**2 / 4)
        return np.where(count > 0, (count + _Z**2 / 2 - spread) / (trials + _Z**2), 0)

    return np.stack([lower(hits), 1 - lower(trials - hits)])


def _wilson_f1(hits: np.ndarray, predicted_and_support: np.ndarray) -> np.ndarray:
    """F1 is 2J / (1 + J), where the Jaccard index J is a proportion."""
    jaccard = _wilson(hits, predicted_and_support - hits)
    return 2 * jaccard / (1 + jaccard)


def _fisher(correlation: float, rows: int) -> np.ndarray:
    if rows <= 3:
        return np.array([-1.0, 1.0])
    if abs(correlation) > 1 - 1e-9:  # Unseen rows might correlate the opposite way.
        return _around(correlation, 2 * _unseen(rows))
    centre = np.arctanh(np.nan_to_num(correlation))
    return np.tanh(centre + np.array([-_Z, _Z]) / np.sqrt(rows - 3))


def _unseen(rows: int) -> float:
    """How common an outcome can be and still not occur in this many rows, by Wilson's interval."""
    return _Z**2 / (rows + _Z**2)


def _around(correlation: float | np.ndarray, margin: float) -> np.ndarray:
    return np.clip([correlation - margin, correlation + margin], -1, 1)
