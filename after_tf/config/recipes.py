"""The recipes: values for the options that a user leaves out."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any


@dataclasses.dataclass(frozen=True)
class Rule:
    """A value that depends on the run. `apply` sees its `Facts`, its options and its `steps`."""

    text: str
    apply: Callable[[Any], Any]

    def __str__(self) -> str:
        return self.text


def _rate(by_width: dict[float, float], text: str) -> Rule:
    def apply(run: Any) -> float:
        rate = next(rate for widest, rate in by_width.items() if run.width <= widest)
        return float(f"{10 * rate:.6g}") if run.lora_rank else rate

    return Rule(f"{text}, and ten times that with LoRA", apply)


def _epochs(run: Any) -> int:
    """More classes have more to learn, and a handful of rows is gone through in too few updates."""
    wanted = min(math.ceil(max(300, 50 * run.outputs) / run.steps_per_epoch), 6)
    return max(3, wanted, math.ceil(FEWEST_STEPS / run.steps_per_epoch))


def _head_scale(run: Any) -> float:
    """A softened head needs updates to grow back, and ends below its start without them."""
    has_time = run.steps >= max(FEWEST_STEPS, 5 * run.outputs)
    return 0.2 if run.has_classes and not run.multi_label and has_time else 1


def _dev_is_small(run: Any) -> bool:
    return run.dev_rows < max(200, 5 * run.outputs)


def _select_by(run: Any) -> str:
    return "last" if _dev_is_small(run) or TRAINED_SPLITS.get(run.given.train_on) else "metric"


def _train_on(run: Any) -> str:
    """A frozen backbone tells too little of pairs and entities for its scores to stand in."""
    spare = run.dev_is_ours and _dev_is_small(run) and run.single_texts and run.select_by == "last"
    wanted = run.given.evaluation_steps or run.given.min_precision
    return "train+dev" if spare and not wanted else "train"


def _length(run: Any) -> int:
    fitting = (length for length in (MAX_LENGTH, 256, 512, 1024) if run.long_row <= length)
    return min(next(fitting, 2048), run.longest_row)


def _by_width(at_768: float) -> Rule:
    text = f"3e-4 up to a width of 256, 1e-4 up to 512, {at_768 * 1e5:g}e-5 up to 768, then 1e-5"
    return _rate({256: 3e-4, 512: 1e-4, 768: at_768, math.inf: 1e-5}, text)


def _half_auxiliary(rows: int) -> Rule:
    text = f"{rows}, or {2 * rows} without auxiliary text"
    return Rule(text, lambda run: rows if run.auxiliary_sources else 2 * rows)


MAX_LENGTH = 128
_HANDFUL = 200
FEWEST_STEPS = 40
_STUDENT_PASSES = 4
TRAINED_SPLITS = {"train": (), "train+dev": ("dev",), "all": ("dev", "test")}
"""Those that each value of --train_on adds to train."""
_SHARED: dict[str, Any] = {
    "unlabelled_ratio": Rule(
        "as many as there are, up to 3",
        lambda run: float(f"{min(run.unlabelled_rows / run.trained_rows, 3):.2g}"),
    ),
    "max_length": Rule(str(MAX_LENGTH), lambda run: min(MAX_LENGTH, run.longest)),
    "warmup_steps": Rule("a tenth of the run", lambda run: int(run.steps * 0.1)),
}
RECIPES: dict[str, dict[str, Any]] = {
    "default": {
        **_SHARED,
        "head_start": "data",
        "head_scale": Rule(
            "0.2 with one class a row, in a run of at least 40 updates and 5 a class", _head_scale
        ),
        "train_on": Rule(
            "train+dev where dev would be too small to choose by, unless --min_precision needs it",
            _train_on,
        ),
        "select_by": Rule("metric, or last if dev has under 200 rows or 5 a class", _select_by),
        "pooling": Rule(
            "what the checkpoint was trained for; otherwise mean, or first for pairs",
            lambda run: run.trained_pooling or ("first" if run.is_pair else "mean"),
        ),
        "max_length": Rule("128, doubled up to 2,048 until it holds most rows whole", _length),
        "frozen_layers": Rule("1, the embeddings", lambda run: 0 if run.lora_rank else 1),
        "token_dropout": Rule(
            f"0.15 for single texts, under {_HANDFUL} rows",
            lambda run: 0.15 if run.single_texts and run.rows < _HANDFUL else 0,
        ),
        "keep_start": Rule(
            f"0.5 under {_HANDFUL} rows",
            lambda run: 0.5 if run.rows < _HANDFUL and run.select_by == "last" else 0,
        ),
        "head_learning_rate": 1e-3,
        "tune_thresholds": Rule("on", lambda run: run.multi_label),
        "batch_size": 16,
        "epochs": Rule(
            "3, up to 6 to reach 300 updates or 50 a class, and enough for 40 updates", _epochs
        ),
        "learning_rate": _by_width(5e-5),
        "bias_correction": True,
        "evaluation_steps": Rule(
            "up to 12 scorings a run",
            lambda run: max(math.ceil(run.steps / 12), min(run.steps_per_epoch, 50)),
        ),
        "balance": 0.5,
        "standardize_scores": True,
        "domain_weight": 0.03,
        "domain_confusion": Rule("on if lambda is above 0", lambda run: run.domain_weight > 0),
        "auxiliary_ratio": 0.5,
        "crop_auxiliary": True,
    },
    "paper": {
        **_SHARED,
        "batch_size": _half_auxiliary(14),
        "epochs": 4,
        "domain_weight": 0.1,
        "learning_rate": _rate({math.inf: 2e-5}, "2e-5"),
        "bias_correction": False,
        "evaluation_steps": Rule(
            "5 scorings an epoch", lambda run: max(run.steps_per_epoch // 5, 1)
        ),
        "select_by": "loss",
        "standardize_scores": False,
    },
}
_FOR_RANDOM_HEAD: dict[str, Any] = {
    "head_scale": 1,
    "train_on": "train",
    "select_by": "metric",
    "pooling": "first",
    "max_length": _SHARED["max_length"],
    "frozen_layers": 0,
    "token_dropout": 0,
    "keep_start": 0,
    "learning_rate": _by_width(3e-5),
    "head_learning_rate": None,
    "tune_thresholds": False,
    "domain_weight": 0.1,
    "domain_confusion": False,
    "epochs": Rule(
        "3, or up to 30 to reach 300 updates",
        lambda run: min(max(3, math.ceil(300 / run.steps_per_epoch)), 30),
    ),
}
"""What `default` has in place of its own values with --head_start=random."""
_FOR_FAMILY: dict[tuple[str, str], dict[str, Any]] = {
    ("paper", "xlnet"): {
        "batch_size": _half_auxiliary(13),
        "bias_correction": True,
        "shared_dropout": True,
        "lowercase": True,
        "weight_decay": 0.0,
        "warmup_steps": Rule("none", lambda run: int(run.steps * 0.1 * run.slanted_schedule)),
    },
}


def recipe_for(name: str, family: str, head_start: str | None = None) -> dict[str, Any]:
    for_start = _FOR_RANDOM_HEAD if (name, head_start) == ("default", "random") else {}
    return RECIPES[name] | for_start | _FOR_FAMILY.get((name, family), {})


def for_student(recipe: dict[str, Any]) -> dict[str, Any]:
    """With a teacher's answers on unlabelled rows, there are many rows however few the labels."""

    def epochs(run: Any) -> int:
        usual = recipe["epochs"]
        a_pass = run.unlabelled_rows / (run.unlabelled_ratio * run.trained_rows)
        return max(
            usual.apply(run) if isinstance(usual, Rule) else usual, round(_STUDENT_PASSES * a_pass)
        )

    passes = Rule(f"enough for {_STUDENT_PASSES} passes over the unlabelled rows", epochs)
    return recipe | {"epochs": passes, "head_scale": 1, "keep_start": 0, "token_dropout": 0}
