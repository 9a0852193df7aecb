"""What --arms takes: overrides such as `layer_decay=0.9`, and words that stand for some."""

import dataclasses
import difflib
import re
from collections.abc import Iterator
from typing import Any, Self

from after_tf.config.option import options_of
from after_tf.config.recipes import Rule
from after_tf.config.run_config import ADVERSARY_OPTIONS, RUN_OPTIONS, LengthOptions
from after_tf.config.settings import Settings
from after_tf.errors import InputError
from after_tf.reports.wording import public_name

CONTROL = "control"
ALIASES: dict[str, dict[str, Any]] = {
    CONTROL: {},
    # The published baseline fills the batch with labelled rows, and so has half the updates.
    "plain": {
        "batch_size": Rule("twice", lambda run: 2 * run.batch_size),
        "max_steps": Rule("half", lambda run: run.max_steps and -(-run.max_steps // 2)),
        "epochs": Rule("the same", lambda run: run.epochs if run.max_steps else _epochs(run)),
    },
    "after": {},
    "multitask": {"domain_weight": Rule("below 0", lambda run: -abs(run.domain_weight))},
    "paired": {"pair_auxiliary": True},
    "ramp": {"domain_ramp": True},
    "separate": {"separate_domains": True},
    "deployment": {},
    "unlabelled": {},
    "teacher": {},
    "reinit": {"reinit_layers": Rule("a quarter", lambda run: max(run.layers // 4, 1))},
    "average": {"average_weights": True},
}
# All arms share their seeds and rows, so that their runs can be paired.
_OVERRIDABLE = [
    name
    for name in ("backbone", *options_of(Settings, LengthOptions))
    if name not in ("seed", "train_on")
]


def _epochs(run: Any) -> float:
    """Left to the recipe, they would rise to make up for the fewer updates."""
    return run.epochs or run.steps // run.steps_per_epoch


@dataclasses.dataclass(frozen=True)
class Request:
    """One item of --arms, in a fixed order and spelling, so that one arm has one name."""

    words: tuple[str, ...]
    overrides: dict[str, Any]
    is_after: bool

    @classmethod
    def parse(cls, text: str) -> Self:
        parts = re.split(r"\+(?=[A-Za-z_])", text)  # Not the + of 1e+3.
        given: dict[str, Any] = {}
        for part in parts:
            name, _, value = part.partition("=")
            if part in ALIASES:
                continue
            if not (value and name in _OVERRIDABLE):
                raise InputError(f"--arms has {part!r}. {_advice(name)}")
            if name in given:
                raise InputError(f"The arm {text} sets {name} twice.")
            given[name] = RUN_OPTIONS[name].parse(value)
        words = tuple(word for word in ALIASES if word in parts)
        changed = {*given, *(name for word in words for name in ALIASES[word])}
        is_after = bool({"after", "deployment"} & set(words) or changed & set(ADVERSARY_OPTIONS))
        if is_after and words[:1] in ((CONTROL,), ("plain",)):
            raise InputError(f"--arms cannot have {text}: {words[0]} uses no auxiliary text.")
        if words[:1] == (CONTROL,) and {"unlabelled", "teacher"} & set(words):
            raise InputError(f"--arms cannot have {text}: the control learns from labels alone.")
        if given.get("domain_weight") == 0:
            raise InputError(f"--arms cannot have {text}: lambda 0 is the control.")
        return cls(words, {name: given[name] for name in _OVERRIDABLE if name in given}, is_after)

    @property
    def name(self) -> str:
        return "+".join([*self.words, *map(self._spell, self.overrides)])

    def without_each_part(self) -> Iterator[tuple[str, Self]]:
        """Each part that has to make a difference. A list of lambdas may hold the usual one."""
        for word in self.words:
            if ALIASES[word].keys() - {"domain_weight"}:
                others = tuple(each for each in self.words if each != word)
                yield word, dataclasses.replace(self, words=others)
        for name in self.overrides:
            if name != "domain_weight":
                rest = {key: value for key, value in self.overrides.items() if key != name}
                yield self._spell(name), dataclasses.replace(self, overrides=rest)

    def _spell(self, name: str) -> str:
        value = self.overrides[name]
        if isinstance(value, str):
            return f"{name}={public_name(value)}"
        return f"{name}={str(value).lower().removesuffix('.0')}"


def _advice(name: str) -> str:
    if name in _OVERRIDABLE:
        return f"Give it a value: {name}=VALUE."
    if name in RUN_OPTIONS:
        return f"--{name} is the same for every arm, which can differ only in how they train."
    if near := difflib.get_close_matches(name, [*ALIASES, *_OVERRIDABLE], 1):
        return f"Did you mean {near[0]}?"
    return f"Choose from {', '.join(ALIASES)}, or set a training option, as in layer_decay=0.9."
