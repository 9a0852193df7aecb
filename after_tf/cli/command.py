"""Runs a command: parses its flags, and turns failures into a message and an exit status."""

import dataclasses
import os
import sys
import textwrap
from collections.abc import Callable, Sequence
from typing import NoReturn

from absl import flags

from after_tf.errors import AfterError, InputError
from after_tf.runtime import file_errors, own_process


@dataclasses.dataclass(frozen=True)
class Command:
    """Each command has flags of its own, so that importing one defines none globally."""

    description: str | None
    define_flags: Callable[[flags.FlagValues], None]
    main: Callable[[flags.FlagValues], None]
    required: Sequence[str] = ()

    def run(self, arguments: Sequence[str]) -> None:
        values = flags.FlagValues()
        self.define_flags(values)
        if {"-h", "--help", "--helpfull", "--helpshort"} & set(arguments):
            print(self._help(values))
            return
        own_process()
        os.environ.setdefault("HF_HUB_VERBOSITY", "error")
        if not sys.stderr.isatty():
            os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        try:
            self._parse(values, arguments)
            with file_errors():
                self.main(values)
        except AfterError as error:
            _fail(str(error), error.exit_status)
        except OSError as error:
            _fail(str(error), 1)
        except KeyboardInterrupt:
            _fail("Interrupted.", 130)

    def _parse(self, values: flags.FlagValues, arguments: Sequence[str]) -> None:
        try:
            _, *stray = values(["after-tf", *arguments])
        except flags.Error as error:
            raise InputError(f"{str(error).rstrip('.')}. See --help.") from None
        if stray:
            raise InputError(f"Unexpected argument {stray[0]!r}. Flags are written --name=value.")
        for name in self.required:
            if not values[name].value:
                raise InputError(f"--{name} is required. See --help.")

    def _help(self, values: flags.FlagValues) -> str:
        lines = [self.description or "", ""]
        for flag in map(values.__getitem__, values):
            default = "" if flag.default in (None, False, []) else f" Default: {flag.default}."
            text = flag.help.split(";\n")[0] + default
            lines.append(
                textwrap.fill(
                    text, 100, initial_indent=f"  --{flag.name:19} ", subsequent_indent=" " * 24
                )
            )
        return "\n".join(lines)


def _fail(message: str, status: int) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
