"""Simulated studies, in which the true effect is known."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import matthews_corrcoef

from after_tf.data.task import Task
from after_tf.evaluation.effects import BLOCKS, paired_effect, pseudo_values
from after_tf.evaluation.predictions import Predictions
from after_tf.tasks import CLASSIFICATION, REGRESSION

ROWS = 900


def simulate(generator, *, seeds=5, arms=1, shift=0.0, seed_noise=0.05, row_noise=0.3):
    """Each arm's effect. A run gets a row right if its skill exceeds the row's difficulty.

    An arm suits some rows more than others, in the same way on every seed.
    """
    size = (arms + 1, seeds, ROWS)
    margins = 1 + generator.normal(size=ROWS) + 0.4 * generator.normal(size=size)
    margins += row_noise * generator.normal(size=(arms + 1, 1, ROWS))
    margins += seed_noise * generator.normal(size=(arms + 1, seeds, 1))
    margins[1:] += shift
    blocks = (margins > 0).reshape(arms + 1, seeds, BLOCKS, -1).mean(-1)
    return [paired_effect(gains.mean(1), gains, arms) for gains in blocks[1:] - blocks[0]]


@pytest.mark.parametrize(
    "noise",
    [
        {},
        {"seed_noise": 0, "row_noise": 0.8},
        {"seed_noise": 0.3, "row_noise": 0},
        {"seeds": 2},
        {"seeds": 20},
        {"arms": 6},
    ],
    ids=str,
)
def test_an_absent_effect_is_rarely_found(noise):
    generator = np.random.default_rng(0)
    studies = [simulate(generator, **noise) for _ in range(300)]
    assert np.mean([any(e.verdict != "cannot tell" for e in study) for study in studies]) < 0.075


@pytest.mark.parametrize(("shift", "verdict"), [(0.3, "helps"), (-0.3, "hurts")])
def test_a_planted_effect_is_found_and_lies_in_the_interval(shift, verdict):
    generator, spread = np.random.default_rng(1), np.sqrt(1 + 0.4**2 + 0.3**2 + 0.05**2)
    truth = stats.norm.cdf((1 + shift) / spread) - stats.norm.cdf(1 / spread)
    effects = [simulate(generator, shift=shift)[0] for _ in range(200)]
    assert np.mean([effect.verdict == verdict for effect in effects]) > 0.9
    assert np.mean([e.interval[0] < truth < e.interval[1] for e in effects]) > 0.93


def test_without_row_noise_it_is_a_paired_t_test_and_counts_the_seeds_needed():
    gains = np.array([0.03, -0.01, 0.02, 0.0, 0.01])
    effect = paired_effect(gains, np.tile(gains[:, None], BLOCKS))
    np.testing.assert_allclose(effect.interval, stats.ttest_1samp(gains, 0).confidence_interval())
    margins = [stats.t.ppf(0.975, n - 1) * gains.std(ddof=1) / n**0.5 for n in (12, 13)]
    assert (effect.verdict, effect.seeds_needed) == ("cannot tell", 13)
    assert margins[0] > gains.mean() > margins[1]


def test_no_number_of_seeds_makes_up_for_few_rows():
    blocks = np.tile(np.resize([0.11, -0.1], BLOCKS), (5, 1))
    assert paired_effect(blocks.mean(1), blocks).seeds_needed is None
    assert paired_effect(blocks.mean(1)[:1], blocks[:1]).interval is None


@pytest.mark.parametrize("metric", ["mcc", "spearman"])
def test_pseudo_values_are_those_of_leaving_each_block_out(metric):
    generator, blocks = np.random.default_rng(2), np.arange(100) % 7
    values = generator.random(100)
    labels = values + generator.normal(0, 0.3, 100)
    if metric == "mcc":
        task = Task("t", CLASSIFICATION, ("text",), "label", ("a", "b"), (metric,))
        predictions, labels = Predictions(task, np.c_[1 - values, values]), 1 * (labels > 0.5)
    else:
        predictions = Predictions(Task("t", REGRESSION, ("text",), "y", (), (metric,)), values)

    def score(rows):
        if metric == "mcc":
            return matthews_corrcoef(labels[rows], values[rows] > 0.5)
        return stats.spearmanr(labels[rows], values[rows]).statistic

    expected = [7 * score(blocks >= 0) - 6 * score(blocks != block) for block in range(7)]
    np.testing.assert_allclose(pseudo_values(predictions, labels, blocks, metric), expected)
