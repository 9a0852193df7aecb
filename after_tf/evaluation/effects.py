"""Whether one way of training beats another, given that both seeds and test rows are samples.

Each run is reduced to its score and to jackknife pseudo-values over fixed blocks of test rows. An
analysis of variance of the paired differences, seeds by blocks, then separates the two kinds of
noise, as that of Dorfman, Berbaum and Metz (1992) does for readers and cases.
"""

import dataclasses
import math

import numpy as np
from scipy import stats

from after_tf.data.task import Split
from after_tf.data.text_hashes import text_hashes
from after_tf.evaluation.predictions import Predictions
from after_tf.evaluation.scorers import make_scorer

BLOCKS = 30
_ALPHA = 0.05
_MOST_SEEDS = 1000


def row_blocks(split: Split) -> np.ndarray:
    """Each row's block. The rows of a group, or else the copies of a text, share one."""
    units = text_hashes(split) if split.groups is None else split.groups
    return np.unique(units, return_inverse=True)[1] % BLOCKS


def pseudo_values(
    predictions: Predictions, labels: np.ndarray, blocks: np.ndarray, metric: str
) -> np.ndarray:
    """What each block says that the score is. For accuracy, that is the block's own accuracy."""
    count = blocks.max() + 1
    kept = blocks[:, None] != np.arange(-1, count)
    weights = kept * (len(labels) / np.maximum(kept.sum(0), 1))
    with np.errstate(all="ignore"):
        scores = np.nan_to_num(make_scorer(predictions, labels)(weights)[metric])
    return count * scores[0] - (count - 1) * scores[1:]


@dataclasses.dataclass(frozen=True)
class Effect:
    """The mean paired difference in score.

    Attributes:
        interval: None with a single seed. The intervals of all comparisons made together hold
            their true values at once 95% of the time, or more.
        verdict: `helps`, `hurts` or `cannot tell`.
        seeds_needed: How many would put 0 outside the interval, if the difference and the noise
            stayed as they are. None if the test rows are too few for any number to.
    """

    seeds: int
    gain: float
    interval: tuple[float, float] | None
    verdict: str
    seeds_needed: int | None


def paired_effect(gains: np.ndarray, block_gains: np.ndarray, comparisons: int = 1) -> Effect:
    """From the differences in score, by seed, and in pseudo-values, by seed and block."""
    (seeds, blocks), gain = block_gains.shape, float(gains.mean())
    if seeds < 2 or blocks < 2:
        return Effect(seeds, gain, None, "cannot tell", None)
    centred = block_gains - block_gains.mean(1, keepdims=True)
    residual = centred.var(0, ddof=1).sum() / (blocks - 1)
    row_variance = max(centred.mean(0).var(ddof=1) - residual / seeds, 0) / blocks
    # Seeds that disagree row by row and still tie overall do so by chance.
    seed_variance = max(gains.var(ddof=1), residual / blocks)

    # Bonferroni's level, and each part with its own degrees of freedom (Banerjee, 1960).
    level, counts = 1 - _ALPHA / 2 / comparisons, np.arange(seeds, seeds + _MOST_SEEDS)
    margins = np.hypot(
        stats.t.ppf(level, counts - 1) * np.sqrt(seed_variance / counts),
        stats.t.ppf(level, blocks - 1) * math.sqrt(row_variance),
    )
    enough, margin = counts[margins < abs(gain)], float(margins[0])
    verdict = "helps" if gain > margin else "hurts" if gain < -margin else "cannot tell"
    needed = int(enough[0]) if len(enough) else None
    return Effect(seeds, gain, (gain - margin, gain + margin), verdict, needed)
