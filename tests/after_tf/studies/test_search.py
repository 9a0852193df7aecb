import itertools

import pytest

from after_tf.config.run_config import RunConfig
from after_tf.errors import DivergedError, InputError
from after_tf.studies.search import SearchSpace, search

VALUES = {"learning_rate": [1e-4, 1e-3, 1.0], "domain_weight": [0.1, 0.0]}


def score(choice):
    return None if choice["learning_rate"] == 1 else sum(choice.values())


def test_the_whole_grid_is_tried_and_a_diverged_trial_comes_last(capsys):
    trials = search(VALUES, score, max_trials=None, seed=0)
    tried = sorted(tuple(trial.choice.values()) for trial in trials)
    assert tried == sorted(itertools.product(*VALUES.values()))
    assert trials[0].choice == {"learning_rate": 1e-3, "domain_weight": 0.1}
    assert trials[-1].score is None and not capsys.readouterr().out


def test_a_random_search_asks_for_the_same_trials_again():
    first, again = (search(VALUES, score, max_trials=4, seed=0) for _ in range(2))
    assert first == again and len({str(trial.choice) for trial in first}) == 4


def test_a_failure_ends_the_search_as_itself():
    def fail(_):
        raise InputError("bad")

    with pytest.raises(InputError, match="bad"):
        search(VALUES, fail, max_trials=None, seed=0)
    with pytest.raises(DivergedError):
        search(VALUES, lambda _: None, max_trials=None, seed=0)


def test_lambda_is_searched_only_where_it_is_open():
    def searched(**options):
        return SearchSpace().values(RunConfig(task="demo", **options), 1e-4)

    assert searched()["domain_weight"] == [0.1, 0.01, 0.001, 0.0001]
    assert searched(auxiliary="none") == {"learning_rate": [1e-4, 5e-5, 2e-4]}
    assert "domain_weight" not in searched(domain_weight=0.5)
