"""How an option is declared: as a field of a dataclass, whose docstring names its group."""

import dataclasses
import inspect
import math
import os
import typing
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Self, TypeVar

from after_tf.errors import InputError

PathLike = str | os.PathLike[str]
Unset = TypeVar("Unset", bound="None")
"""`int | Unset` is `int | None` in a `RunConfig`, and plain `int` in the resolved `Settings`."""


@dataclasses.dataclass(frozen=True)
class Check:
    """A test, and the words for what passes it."""

    what: str
    holds: Callable[[Any], Any]


COUNT = Check("a whole number above 0", lambda x: isinstance(x, int) and 0 < x < 2**31)
POSITIVE = Check("a number above 0", lambda x: 0 < x < math.inf)
FINITE = Check("a finite number", math.isfinite)
SHARE = Check("above 0 and at most 1", lambda x: 0 < x <= 1)


def between(least: float, most: float) -> Check:
    return Check(f"between {least:,} and {most:,}", lambda x: least <= x <= most)


def at_least(least: float) -> Check:
    return Check(f"{least} or more", lambda x: least <= x < math.inf)


def one_of(names: Collection[str]) -> Check:
    return Check(f"one of {', '.join(names)}", lambda x: x in tuple(names))


@dataclasses.dataclass(frozen=True)
class Option:
    """A flag, a keyword in Python, and a key of a pipeline's file.

    Attributes:
        default: For a setting, the neutral value: what a recipe that is silent on it means, and
            what a stored run that lacks it was trained with.
        check: Of the value or, in a list, of each item.
        needs: Of the other options. Without it this one would do nothing, so giving it is an error.
        suits: The same, of the `Facts` about a run's data and backbone.
        at_most: The one of those facts that it may not exceed.
        phrase: How reports mention a setting that is not neutral; "" if they show it anyway.
        split: Whether a list's flag takes commas. It may always be repeated.
    """

    default: Any
    help: str
    check: Check | None = None
    needs: Check | None = None
    suits: Check | None = None
    at_most: str | None = None
    phrase: str = "{name} {value}"
    required: bool = False
    split: bool = True
    name: str = ""
    group: str = ""
    annotation: Any = None

    @property
    def is_list(self) -> bool:
        return typing.get_origin(self._types[0]) is Sequence

    @property
    def kind(self) -> type:
        """The type of its value, or of each item, as a flag spells it."""
        first = typing.get_args(self._types[0])[0] if self.is_list else self._types[0]
        return first if first in (bool, int, float) else str

    @property
    def _types(self) -> tuple[Any, ...]:
        if typing.get_origin(self.annotation) is Sequence:
            return (self.annotation,)
        return typing.get_args(self.annotation) or (self.annotation,)

    def parse(self, text: str) -> Any:
        """One value, or one item of a list."""
        try:
            if self.kind is bool:
                return {"true": True, "false": False}[text.lower()]
            return self.kind(text)
        except (KeyError, ValueError):
            what = {bool: "true or false", int: "a whole number", float: "a number"}[self.kind]
            raise InputError(f"--{self.name} must be {what}, not {text}.") from None

    def require(self, condition: Check | None, value: Any, subject: Any) -> None:
        """Refuses a value that would do nothing, as `subject` fails `needs` or `suits`."""
        if condition and value not in (None, self.default) and not condition.holds(subject):
            raise InputError(f"--{self.name} does nothing without {condition.what}.")


def option(default: Any, help: str, **rest: Any) -> Any:
    """Declares a field as an `Option`."""
    return dataclasses.field(default=default, metadata={"option": Option(default, help, **rest)})


def setting(neutral: Any, help: str, **rest: Any) -> Any:
    """Declares an option that is None until it is given, which leaves its value to the recipe."""
    return dataclasses.field(default=None, metadata={"option": Option(neutral, help, **rest)})


def options_of(*classes: type) -> dict[str, Option]:
    """By name, in the order of the classes and their bases. Of two with one name, the first."""
    found: dict[str, Option] = {}
    for group in (base for cls in classes for base in cls.__mro__):
        for name, annotation in inspect.get_annotations(group).items():
            declared = vars(group)["__dataclass_fields__"][name].metadata.get("option")
            if declared and name not in found:
                title = (group.__doc__ or "").partition("\n")[0].rstrip(".")
                found[name] = dataclasses.replace(
                    declared, name=name, group=title, annotation=annotation
                )
    return found


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """A dataclass of options that checks them as it is made."""

    def __post_init__(self) -> None:
        for name, each in options_of(type(self)).items():
            value = getattr(self, name)
            items = value if each.is_list and each.check and value is not None else [value]
            for item in items:
                if each.check and item is not None and not each.check.holds(item):
                    raise InputError(f"--{name} must be {each.check.what}, not {item}.")
            each.require(each.needs, value, self)

    @classmethod
    def pick(cls, given: Mapping[str, Any]) -> Self:
        """From those of a command's flags that are its own."""
        return cls(**{name: given[name] for name in options_of(cls) if name in given})

    def given(self) -> dict[str, Any]:
        """The options that are not as they would be if left out."""
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        return {field.name: value for field, value in values if value != field.default}


def as_sources(value: Any) -> list[Any]:
    """The files of an option that takes one, or a list of them."""
    if value is None or (isinstance(value, str) and not value):
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def as_list(value: Any) -> list[str]:
    """The items of a comma-separated flag, or of the sequence or path given in its place.

    The name of an existing file is one item, commas and all.
    """
    if isinstance(value, str) and not os.path.exists(os.path.expanduser(value)):  # noqa: PTH110, PTH111
        return [item.strip() for item in value.split(",") if item.strip()]
    if isinstance(value, str | os.PathLike | int):
        return [str(value)]
    return [str(item) for item in value]
