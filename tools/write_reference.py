"""Writes docs/options.md from the declarations of every command's options."""

import importlib
from pathlib import Path

import after_tf.__main__
import pipelines.__main__
from after_tf.cli.command import Command
from after_tf.cli.help import markdown_tables
from after_tf.config.run_config import RUN_OPTIONS

PAGE = Path(__file__).parents[1] / "docs/options.md"
_PROGRAMS = {"after-tf": after_tf.__main__, "after-tf-pipeline": pipelines.__main__}
_HEAD = """<!-- `make reference` writes this page from the options' declarations. -->
# Options

Every flag of every command, as `--help` shows it. The [options of a run](#options-of-a-run) are
also the keywords of `RunConfig` in Python, and the keys under `train` in a pipeline's file."""


def commands() -> dict[str, Command]:
    """By the words that start each."""
    return {
        f"{program} {name}": importlib.import_module(f"{main.__package__}.{name}").COMMAND
        for program, main in _PROGRAMS.items()
        for name in main.COMMANDS
    }


def page() -> str:
    lines = [_HEAD, "", "## Options of a run", *markdown_tables(RUN_OPTIONS.values())]
    for name, command in commands().items():
        shared = [key for key, each in command.options.items() if each == RUN_OPTIONS.get(key)]
        own = (each for key, each in command.options.items() if key not in shared)
        lines += ["", f"## {name}", "", command.description or ""]
        lines += ["", "```sh", command.example, "```", *markdown_tables(own)]
        if shared:
            lines += ["", _sentence_on(command, shared)]
    return "\n".join(lines) + "\n"


def _sentence_on(command: Command, shared: list[str]) -> str:
    others = [name for name in RUN_OPTIONS if name not in command.options]
    if not others:
        return "It also takes the options of a run."
    if len(others) < len(shared):
        return f"It also takes the options of a run, apart from {_flags(others)}."
    return f"It also takes these options of a run: {_flags(shared)}."


def _flags(names: list[str]) -> str:
    return ", ".join(f"`--{name}`" for name in names)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
