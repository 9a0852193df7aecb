"""95% intervals: a percentile bootstrap, widened where rows are too few to resample.

A resample holds only the outcomes that were seen, so ten right answers out of ten would give
[1, 1]. Each interval therefore also covers one in closed form, which matters for small splits and
rare classes and makes next to no difference otherwise.
"""

import dataclasses

import numpy as np

from after_tf.evaluation.metrics import LOWER_IS_BETTER
from after_tf.evaluation.predictions import Predictions
from after_tf.evaluation.resampling import Bootstrap
from after_tf.evaluation.scorers import CORRELATIONS, LabelScorer, RegressionScorer, Tally, ratio

_Z = 1.959964


@dataclasses.dataclass(frozen=True, eq=False)
class Intervals:
    """`overall` maps a metric to its two ends; `per_class` to two ends by classes."""

    overall: dict[str, np.ndarray]
    per_class: dict[str, np.ndarray]


def intervals(
    predictions: Predictions, labels: np.ndarray, groups: np.ndarray | None = None
) -> Intervals:
    """A loss or error has no interval if it is the same in every row, or there is one group."""
    bootstrap = Bootstrap(len(labels), groups)
    if predictions.task.task_type.has_classes:
        found = _of_labels(LabelScorer(predictions, labels), bootstrap)
    else:
        found = _of_regression(RegressionScorer(predictions, labels), bootstrap)
    overall = {
        name: ends
        for name, ends in found.overall.items()
        if np.inf > ends[1] > ends[0] * (1 + 1e-9)
    }
    return Intervals(overall, found.per_class)


def _of_labels(scorer: LabelScorer, bootstrap: Bootstrap) -> Intervals:
    rows = bootstrap.rows
    tallies = [vars(scorer.tally(weights)) for weights in bootstrap.weights()]
    resampled = Tally(**{key: np.hstack([t[key] for t in tallies]) for key in tallies[0]})
    seen = Tally(
        **{key: sums[..., 0] for key, sums in vars(scorer.tally(np.ones((rows, 1)))).items()}
    )
    scores = scorer.metrics(seen)

    class_floors = {
        "precision": wilson(seen.hits, seen.predicted),
        "recall": wilson(seen.hits, seen.support),
        "f1": _wilson_f1(seen.hits, seen.predicted + seen.support),
    }
    averaged = scorer.averaged(seen)
    floors = {
        "accuracy": wilson(seen.right, seen.rows),
        "f1": class_floors["f1"][:, -1],
        "micro_f1": _wilson_f1(seen.hits.sum(), (seen.predicted + seen.support).sum()),
    }
    drawn = scorer.metrics(resampled)
    for name, trials in seen.trials().items():
        macro = f"macro_{name}"
        centre, ends = _unbiased_macro(seen.hits, trials, averaged, f1=name == "f1")
        # Resampling adds to the bias, which shrinks the spread along with the mean.
        drawn[macro] *= ratio(np.array(centre), drawn[macro].mean())
        floors[macro] = np.array([min(ends[0], scores[macro]), max(ends[1], scores[macro])])
    if "mcc" in scores:  # Like kappa, MCC moves by a change in accuracy over 1 - chance agreement.
        chance = (seen.predicted * seen.support).sum() / rows**2
        floors["mcc"] = _around(scores["mcc"], _unseen(rows) / max(1 - chance, 1e-9))

    overall = {
        name: _cover(bootstrap, name, samples, floors.get(name, np.repeat(scores[name], 2)))
        for name, samples in drawn.items()
    }
    counted = resampled.trials()
    per_class = {
        name: _cover(
            bootstrap, name, np.where(counted[name] > 0, samples, np.nan), class_floors[name]
        )
        for name, samples in resampled.per_class().items()
    }
    return Intervals(overall, per_class)


def _unbiased_macro(
    hits: np.ndarray, trials: np.ndarray, averaged: np.ndarray, *, f1: bool
) -> tuple[float, np.ndarray]:
    """What a macro average would be on many rows, and an interval for that in closed form.

    On few rows it is biased in two ways. F1 is concave in a class's share of hits, so it comes out
    low: the jackknife mends that. And a class that happens to have no rows is left out or scored 0.
    Such classes are counted as by Chao (1984) and pooled with those seen once, which they resemble.
    """
    once, unseen = trials == 1, trials == 0
    missed = min(once.sum() ** 2 / (2 * max((trials == 2).sum(), 1)), unseen.sum())
    classes = max((~unseen).sum() + missed, averaged.sum())
    apart = averaged & ~once
    weights = np.append(np.ones(apart.sum()), once.sum() + missed) / classes
    hits, trials = (np.append(each[apart], each[once].sum()) for each in (hits, trials))
    if f1:
        scores, ends = _f1(hits, trials), _wilson_f1(hits, hits + trials)
        less_one = hits * _f1(hits - 1, trials - 1) + (trials - hits) * _f1(hits, trials - 1)
        centre = weights @ (trials * scores - (trials - 1) * ratio(less_one, trials))
    else:
        scores, ends = ratio(hits, trials), wilson(hits, trials)
        centre = weights @ scores
    # The margins of the terms of a mean add in quadrature.
    return centre, centre + np.linalg.norm(weights * (ends - scores), axis=1) * [-1, 1]


def _f1(hits: np.ndarray, trials: np.ndarray) -> np.ndarray:
    return ratio(2 * hits, hits + trials)


def _of_regression(scorer: RegressionScorer, bootstrap: Bootstrap) -> Intervals:
    rows = bootstrap.rows
    batches = [scorer(weights) for weights in bootstrap.weights()]
    overall = {}
    for name, value in scorer(np.ones((rows, 1))).items():
        floor = _fisher(value.item(), rows) if name in CORRELATIONS else np.repeat(value, 2)
        overall[name] = _cover(
            bootstrap, name, np.hstack([batch[name] for batch in batches]), floor
        )
    return Intervals(overall, {})


def _cover(bootstrap: Bootstrap, metric: str, samples: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """The central 95% of the samples that are defined, stretched to hold `floor`."""
    undefined = np.isnan(samples).all(axis=-1, keepdims=True)
    low, high = bootstrap.ends(np.where(undefined, floor[0][..., None], samples), 0.025)
    if bootstrap.one_group:
        low, high = -np.inf, np.inf
    ends = np.stack([np.minimum(low, floor[0]), np.maximum(high, floor[1])])
    least = -1 if metric in (*CORRELATIONS, "mcc") else 0
    return ends.clip(least, np.inf if metric in LOWER_IS_BETTER else 1)


def wilson(hits: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """Wilson's score interval for a proportion; [0, 1] without trials."""

    def lower(count: np.ndarray) -> np.ndarray:
        spread = _Z * np.sqrt(ratio(count * (trials - count), trials) + _Z**2 / 4)
        return np.where(count > 0, (count + _Z**2 / 2 - spread) / (trials + _Z**2), 0)

    return np.stack([lower(hits), 1 - lower(trials - hits)])


def _wilson_f1(hits: np.ndarray, predicted_and_support: np.ndarray) -> np.ndarray:
    """F1 is 2J / (1 + J), where the Jaccard index J is a proportion."""
    jaccard = wilson(hits, predicted_and_support - hits)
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
