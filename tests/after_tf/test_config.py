import dataclasses
from collections.abc import Sequence

import pytest

from after_tf import InputError, RunConfig
from after_tf.cli.command import Command
from after_tf.config.option import SHARE, option, options_of
from after_tf.config.settings import Facts, resolve
from after_tf.config.training_options import AUXILIARY
from tools import write_reference


def settings(rows=3668, width=768, **flags):
    return resolve(RunConfig(task="mrpc", **flags), Facts(rows=rows, width=width))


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
    assert settings(rows=200, head_start="random").steps >= 300
    assert settings(rows=16).steps == 40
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
        {"warmup_steps": 10, "max_steps": 10},
    ],
)
def test_a_bad_value_is_refused_by_name(flags):
    with pytest.raises(InputError, match=f"--{next(iter(flags))}"):
        settings(**flags)


@pytest.mark.parametrize(
    ("flags", "missing"),
    [
        ({"domain_weight": 0.5, "auxiliary": "none"}, "--auxiliary text"),
        ({"auxiliary_ratio": 0.5, "auxiliary": "none"}, "--auxiliary text"),
        ({"shared_dropout": True, "auxiliary": "none"}, "--auxiliary text"),
        ({"header": False}, "--train_file"),
        ({"label_column": 0}, "--train_file"),
        ({"standardize_scores": True}, "a regression task"),
        ({"lowercase": True}, "an XLNet backbone"),
    ],
)
def test_a_flag_that_would_do_nothing_is_an_error(flags, missing):
    with pytest.raises(InputError, match=f"--{next(iter(flags))} does nothing without {missing}"):
        settings(**flags)


def test_asking_for_what_happens_anyway_is_no_error():
    plain = settings(auxiliary="none")
    assert settings(auxiliary="none", domain_weight=0, crop_auxiliary=False) == plain


@dataclasses.dataclass(frozen=True, kw_only=True)
class Noisy(RunConfig):
    """Noise."""

    noise: float = option(0.25, "The share of words swapped.", check=SHARE, needs=AUXILIARY)
    noise_steps: Sequence[int] = option((), "The updates that get it.")


def test_a_declaration_gives_an_option_its_flag_its_checks_and_its_help(run_command):
    made = []
    command = Command(
        "Adds noise.", "noisy", options_of(Noisy), lambda g: made.append(Noisy.pick(g))
    )
    run_command(command, "--task=demo", "--noise=0.5", "--noise_steps=1,2", "--noise_steps=7")
    assert made == [Noisy(task="demo", noise=0.5, noise_steps=[1, 2, 7])]
    assert resolve(made[0], Facts(rows=300)).batch_size == 16
    for flags, message in (
        (["--noise=much"], "--noise must be a number, not much."),
        (["--noise=2"], "--noise must be above 0 and at most 1, not 2.0."),
        (["--noise=1", "--auxiliary=none"], "--noise does nothing without --auxiliary text."),
    ):
        assert run_command(command, "--task=demo", *flags, status=2).err == f"Error: {message}\n"
    shown = " ".join(run_command(command, "--help").out.split())
    assert "Noise: --noise The share of words swapped. Default: 0.25. --noise_steps" in shown


@pytest.mark.parametrize(("name", "command"), write_reference.commands().items())
def test_help_starts_with_an_example_and_lists_each_flag_in_a_group(run_command, name, command):
    example, _, rest = run_command(command, "--help").out.partition(command.description)
    groups = rest.strip().split("\n\n")
    assert example.startswith(f"Example: {name} --")
    titles = [group.splitlines()[0] for group in groups]
    assert len(set(titles)) == len(titles) and all(title.endswith(":") for title in titles)
    listed = [line.split()[0] for g in groups for line in g.splitlines() if line.startswith("  --")]
    assert sorted(flag[2:].removeprefix("[no]") for flag in listed) == sorted(command.options)


def test_help_has_the_defaults_of_the_recipes_that_the_command_takes(run_command):
    train, adapt = (" ".join(run_command(n, "--help").out.split()) for n in ("train", "adapt"))
    assert "come on top. Default: 16. In paper: 14, or 28 without auxiliary text." in train
    assert "--batch_size Passages an update. Default: 16. --epochs" in adapt


def test_the_reference_page_is_up_to_date():
    assert write_reference.PAGE.read_text() == write_reference.page(), "Run `make reference`."
