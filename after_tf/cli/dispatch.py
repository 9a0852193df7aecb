"""A program whose first argument names a command."""

import importlib
import sys
from collections.abc import Mapping, Sequence

import after_tf


def dispatch(program: str, package: str, commands: Mapping[str, str], words: Sequence[str]) -> None:
    """Each of `commands` is a module of `package` that has a `COMMAND`."""
    name, *arguments = words or [""]
    listing = "\n".join(f"  {command:10}{purpose}" for command, purpose in commands.items())
    usage = f"Usage: {program} <command> [flags]\n\n{listing}\n\nEach command answers --help."
    if name in commands:
        importlib.import_module(f"{package}.{name}").COMMAND.run(arguments)
    elif name in ("-h", "--help", "help", "--version"):
        print(after_tf.__version__ if name == "--version" else usage)
    else:
        print(usage, file=sys.stderr)
        sys.exit(2)
