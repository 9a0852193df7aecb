"""Runs a command: parses its flags, and turns failures into a message and an exit status."""

import contextlib
import dataclasses
import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

from absl import flags

from after_tf.config.option import Option, as_list
from after_tf.errors import AfterError, InputError
from after_tf.runtime import file_errors, own_process

Given = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Command:
    """`main` gets the flags that were given, by name. Importing a command defines none globally."""

    description: str | None
    example: str
    options: Mapping[str, Option]
    main: Callable[[Given], None]

    def run(self, arguments: Sequence[str]) -> None:
        if {"-h", "--help", "--helpfull", "--helpshort"} & set(arguments):
            from after_tf.cli.help import help_text

            print(help_text(self.description or "", self.example, self.options.values()))
            return
        with as_command():
            self.main(self._parse(arguments))

    def _parse(self, arguments: Sequence[str]) -> Given:
        values = flags.FlagValues()
        for name, each in self.options.items():
            define: Any = flags.DEFINE_bool if each.kind is bool else flags.DEFINE_multi_string
            define(name, None, each.help, flag_values=values)
        try:
            _, *stray = values(["after-tf", *arguments])
        except flags.Error as error:
            raise InputError(f"{str(error).rstrip('.')}. See --help.") from None
        if stray:
            raise InputError(f"Unexpected argument {stray[0]!r}. Flags are written --name=value.")
        given = {
            name: _value(each, values[name].value)
            for name, each in self.options.items()
            if values[name].present
        }
        for name, each in self.options.items():
            if each.required and given.get(name) in (None, "", []):
                raise InputError(f"--{name} is required. See --help.")
        return given


def _value(option: Option, texts: Any) -> Any:
    if option.kind is bool:
        return texts
    if not option.is_list:
        return option.parse(texts[-1])
    items = [item for text in texts for item in as_list(text)] if option.split else texts
    return list(map(option.parse, items))


@contextlib.contextmanager
def as_command() -> Iterator[None]:
    """Takes the process for its own, and ends it with a message if the block fails."""
    own_process()
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        with file_errors():
            yield
    except AfterError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        _fail(str(error), 1)
    except KeyboardInterrupt:
        _fail("Interrupted.", 130)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False))


def tell(*lines: str) -> None:
    """For the person at the terminal. Standard output is for programs."""
    print(*lines, sep="\n", file=sys.stderr)


def _fail(message: str, status: int) -> NoReturn:
    tell(f"Error: {message}")
    sys.exit(status)
