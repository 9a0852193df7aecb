import itertools

import pytest

from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.config.run_config import RunConfig
from after_tf.errors import DivergedError, InputError
from after_tf.studies.compare.tuning import tune
from after_tf.studies.engine.options import TuneOptions
from after_tf.studies.search import SearchSpace, search
from components import ExampleGen, Tuner

VALUES = {"learning_rate": [1e-4, 1e-3, 1.0], "domain_weight": [0.1, 0.01]}


@pytest.fixture
def run(tiny_bert):
    def run(score, values=VALUES, max_trials=None, **options):
        config = RunConfig(task="demo", **options)
        return search(config, find_checkpoint(str(tiny_bert)), values, score, max_trials)

    return run


def score(config):
    return None if config.learning_rate == 1 else config.learning_rate + (config.domain_weight or 0)


@pytest.mark.slow
def test_the_whole_grid_and_the_controls_are_tried_and_a_diverged_trial_comes_last(run, capsys):
    trials = run(score)
    tried = sorted(tuple(trial.choice.values()) for trial in trials)
    assert tried == sorted(itertools.product([1e-4, 1e-3, 1.0], [0.1, 0.01, 0.0]))
    assert trials[0].choice == {"learning_rate": 1e-3, "domain_weight": 0.1}
    assert trials[-1].score is None and not capsys.readouterr().out


@pytest.mark.slow
def test_the_control_wins_a_tie_with_afters_batches_and_no_auxiliary_text(run):
    best, *others = run(lambda _: 0.5, VALUES | {"learning_rate": [1e-3]}, recipe="paper")
    assert best.choice == {"learning_rate": 1e-3, "domain_weight": 0.0}
    assert (best.config.auxiliary_sources, best.config.batch_size) == ((), 14)
    assert [trial.config.domain_weight for trial in others] == [0.01, 0.1]
    (alone,) = run(score, {"learning_rate": [1e-3]}, recipe="paper", auxiliary="none")
    assert (alone.choice, alone.config.batch_size) == ({"learning_rate": 1e-3}, None)


@pytest.mark.slow
def test_a_random_search_asks_for_the_same_trials_again(run):
    first, again = (run(score, max_trials=4) for _ in range(2))
    after = [trial.choice for trial in first if trial.choice["domain_weight"]]
    assert first == again and len(set(map(str, after))) == 4
    assert len(first) == 4 + len({choice["learning_rate"] for choice in after})


@pytest.mark.slow
def test_a_failure_ends_the_search_as_itself(run):
    def fail(_):
        raise InputError("bad")

    with pytest.raises(InputError, match="bad"):
        run(fail)
    with pytest.raises(DivergedError):
        run(lambda _: None)


@pytest.mark.slow
def test_the_pipelines_control_trains_without_the_auxiliary_rows_of_its_examples(
    tiny_bert, tmp_path
):
    config = RunConfig(task="demo", backbone=tiny_bert, max_steps=1, max_length=8)
    (tmp_path / "examples").mkdir()
    examples = ExampleGen(config).run(output=tmp_path / "examples")
    space = SearchSpace(learning_rates=[1e-12], domain_weights=[0.1])  # Nothing is learnt: a tie.
    found = Tuner(config, space).run(examples=examples, output=tmp_path)
    assert found.best == {"learning_rate": 1e-12, "domain_weight": 0.0}
    assert [list(trial) for trial in found.summary["trials"]] == [["choice", "score"]] * 2
    outcomes = sorted(file.read_text() for file in tmp_path.glob("trials/*/outcome.json"))
    assert ["domain_accuracy" in outcome for outcome in outcomes] == [False, True]


@pytest.mark.parametrize(
    ("flags", "space", "message"),
    [
        ({"auxiliary": "none"}, {"domain_weights": [0.1]}, "without --auxiliary"),
        ({"domain_weight": 0.5}, {"domain_weights": [0.1]}, "beside --domain_weights"),
        ({"learning_rate": 0.5}, {"learning_rates": [0.1]}, "beside --learning_rates"),
        ({}, {"learning_rates": [0.1, 0]}, "above 0"),
        ({}, {"max_trials": 0}, "above 0"),
    ],
)
def test_a_search_that_makes_no_sense_is_refused(flags, space, message):
    with pytest.raises(InputError, match=message):
        tune(RunConfig(task="demo", **flags), TuneOptions(), SearchSpace(**space), dry_run=True)


def test_lambda_is_searched_only_where_it_is_open():
    def searched(**options):
        return SearchSpace().values(RunConfig(task="demo", **options), 1e-4)

    assert searched()["domain_weight"] == [0.1, 0.01, 0.001, 0.0001]
    assert searched(auxiliary="none") == {"learning_rate": [1e-4, 5e-5, 2e-4]}
    assert "domain_weight" not in searched(domain_weight=0.5)
