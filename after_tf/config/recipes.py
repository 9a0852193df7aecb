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


def _half_auxiliary(rows: int) -> Rule:
    text = f"{rows}, or {2 * rows} without auxiliary text"
    return Rule(text, lambda run: rows if run.auxiliary_sources else 2 * rows)


MAX_LENGTH = 128
_SHARED = {
    "domain_weight": 0.1,
    "max_length": Rule(str(MAX_LENGTH), lambda run: min(MAX_LENGTH, run.longest)),
    "warmup_steps": Rule("a tenth of the run", lambda run: int(run.steps * 0.1)),
}
RECIPES: dict[str, dict[str, Any]] = {
    "default": {
        **_SHARED,
        "batch_size": 16,
        "epochs": Rule(
            "3, or up to 30 to reach 300 updates",
            lambda run: min(max(3, math.ceil(300 / run.steps_per_epoch)), 30),
        ),
        "learning_rate": _rate(
            {256: 3e-4, 512: 1e-4, 768: 3e-5, math.inf: 1e-5},
            "3e-4 up to a width of 256, 1e-4 up to 512, 3e-5 up to 768, then 1e-5",
        ),
        "bias_correction": True,
        "evaluation_steps": Rule(
            "up to 12 scorings a run",
            lambda run: max(math.ceil(run.steps / 12), min(run.steps_per_epoch, 50)),
        ),
        "select_by": "metric",
        "balance": 0.5,
        "standardize_scores": True,
        "auxiliary_ratio": 0.5,
        "crop_auxiliary": True,
    },
    "paper": {
        **_SHARED,
        "batch_size": _half_auxiliary(14),
        "epochs": 4,
        "learning_rate": _rate({math.inf: 2e-5}, "2e-5"),
        "bias_correction": False,
        "evaluation_steps": Rule(
            "5 scorings an epoch", lambda run: max(run.steps_per_epoch // 5, 1)
        ),
        "select_by": "loss",
        "standardize_scores": False,
    },
}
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


def recipe_for(name: str, family: str) -> dict[str, Any]:
    return RECIPES[name] | _FOR_FAMILY.get((name, family), {})
