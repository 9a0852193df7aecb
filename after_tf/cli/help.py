"""`--help` and the reference page, both from the options' declarations."""

import textwrap
from collections.abc import Iterable, Iterator

from after_tf.backbones.checkpoint import SHORT_NAMES
from after_tf.config.option import Option
from after_tf.config.recipes import RECIPES
from after_tf.data.auxiliary import CORPORA
from after_tf.data.catalogue.named_tasks import TASKS

_NAMES = {"{tasks}": TASKS, "{corpora}": CORPORA, "{backbones}": SHORT_NAMES}
_WIDTH, _INDENT = 100, 28


def help_text(description: str, example: str, options: Iterable[Option]) -> str:
    lines = [f"Example: {example}", "", description]
    for title, group in _groups(options).items():
        lines += ["", f"{title}:"]
        for flag, text in group:
            first, rest = f"  {flag} ".ljust(_INDENT), " " * _INDENT
            lines += textwrap.wrap(
                text, _WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
            )
    return "\n".join(lines)


def markdown_tables(options: Iterable[Option]) -> Iterator[str]:
    for title, group in _groups(options).items():
        yield from ("", f"| {title} | |", "| --- | --- |")
        for flag, text in group:
            yield f"| `{flag}` | {text.replace('<', '&lt;').replace('|', '&#124;')} |"


def _groups(options: Iterable[Option]) -> dict[str, list[tuple[str, str]]]:
    """Each flag and its description. Other recipes' defaults show only beside --recipe."""
    options = list(options)
    has_recipes = any(each.name == "recipe" for each in options)
    groups: dict[str, list[tuple[str, str]]] = {}
    for each in options:
        groups.setdefault(each.group, []).append((_flag(each), _describe(each, has_recipes)))
    return groups


def _flag(option: Option) -> str:
    return f"--[no]{option.name}" if option.kind is bool else f"--{option.name}"


def _describe(option: Option, has_recipes: bool) -> str:
    text = option.help
    for mark, names in _NAMES.items():
        text = text.replace(mark, ", ".join(names))
    if option.required:
        return f"{text} Required."
    if "Default:" in text:
        return text
    values = {name: _spell(each.get(option.name, option.default)) for name, each in RECIPES.items()}
    usual = values.pop("default")
    if usual:
        text += f" Default: {usual}."
    if has_recipes:
        others = {name: value or "none" for name, value in values.items() if value != usual}
        text += "".join(f" In {name}: {value}." for name, value in others.items())
    return text


def _spell(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return "" if value is None else str(value)
