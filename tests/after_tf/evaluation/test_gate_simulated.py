"""What the docs claim of the gate, on a part of the benchmark's simulations."""

import numpy as np
import pytest

from benchmarks.gate import ACCURACY, Simulation

CASES = [
    Simulation(1000),
    Simulation(1000, groups=100),
    Simulation(1000, added_class=True),
]


@pytest.mark.parametrize(
    "case", [Simulation(60), Simulation(200, groups=10), Simulation(100, added_class=True)], ids=str
)
def test_an_equal_model_passes_nine_nights_in_ten(case):
    assert case.pass_rate(0, trials=100) >= 0.9


@pytest.mark.parametrize("case", CASES, ids=str)
def test_one_that_is_five_points_worse_does_not_where_the_rows_can_tell(case):
    assert case.pass_rate(0.05, trials=30) <= 0.1


def test_a_lucky_model_does_not_block_its_equals():
    case = Simulation(200)
    pushes = np.array([case.nights([ACCURACY] * 22, seed, lucky=True)[2:] for seed in range(5)])
    assert pushes.mean() >= 0.85 and pushes.mean(1).min() > 0.5


def test_small_losses_do_not_add_up_as_they_would_against_the_served_model_alone():
    case = Simulation(1000)
    assert case.decline(0.005, 30, seed=0) < 0.05
    assert case.decline(0.005, 30, seed=0, with_best=False) > 0.1
