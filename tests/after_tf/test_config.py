import pytest

from after_tf import InputError, RunConfig
from after_tf.config.settings import resolve


def settings(rows=3668, width=768, **flags):
    return resolve(RunConfig(task="mrpc", **flags), rows=rows, width=width, longest=512)


def test_the_paper_recipe_has_the_published_values():
    paper = settings(recipe="paper")
    assert (paper.batch_size, paper.steps, paper.warmup_steps) == (14, 4 * 262, 104)
    assert (paper.learning_rate, paper.adam_epsilon, paper.bias_correction) == (2e-5, 1e-6, False)
    assert (paper.weight_decay, paper.clip_norm, paper.dropout) == (0.01, 1, 0.1)
    assert (paper.max_length, paper.evaluation_steps, paper.select_by) == (128, 52, "loss")


def test_the_papers_baseline_doubles_the_batch_and_its_control_does_not():
    assert settings(recipe="paper", auxiliary="none").batch_size == 28
    assert settings(recipe="paper", domain_weight=0).batch_size == 14


def test_a_flag_overrides_the_recipe():
    chosen = settings(recipe="paper", batch_size=100, epochs=2, learning_rate=1e-3, dropout=0)
    assert (chosen.steps, chosen.learning_rate, chosen.dropout) == (74, 1e-3, 0)
    assert settings(max_steps=5000).steps == 5000
    assert settings(max_steps=5000, epochs=1, batch_size=100).steps == 37


def test_the_default_recipe_adapts_to_small_data_and_small_backbones():
    assert settings(rows=200).steps >= 300
    assert settings(width=128).learning_rate > settings(width=768).learning_rate


@pytest.mark.parametrize(
    "flags",
    [
        {"batch_size": 0},
        {"epochs": -1},
        {"learning_rate": float("nan")},
        {"domain_weight": float("inf")},
        {"dropout": 1},
        {"seed": -1},
        {"recipe": "best"},
        {"precision": "int8"},
        {"max_length": 513},
        {"auxiliary": "news,none"},
    ],
)
def test_a_bad_value_is_refused_by_name(flags):
    with pytest.raises(InputError, match=f"--{next(iter(flags))}"):
        settings(**flags)
