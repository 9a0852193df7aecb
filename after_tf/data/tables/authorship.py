"""Tells a file that is still as `write_table` left it, by an extended attribute with its digest."""

import contextlib
import dataclasses
import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from after_tf.config.option import PathLike
from after_tf.errors import InputError

_ATTRIBUTE = "user.after_tf"


@dataclasses.dataclass(frozen=True)
class Authorship:
    """`command` wrote the file, and `guarded` says whether it put apostrophes before formulas."""

    command: str | None
    guarded: bool


def sign(path: PathLike, authorship: Authorship) -> None:
    """On a file system without extended attributes, the file stays like any other."""
    with contextlib.suppress(OSError):
        record = [_digest(path), authorship.command, authorship.guarded]
        os.setxattr(path, _ATTRIBUTE, json.dumps(record).encode())


def authorship_of(path: PathLike) -> Authorship | None:
    """None for a file that another program wrote, or has changed since."""
    try:
        digest, command, guarded = json.loads(os.getxattr(path, _ATTRIBUTE))
        return Authorship(command, guarded) if digest == _digest(path) else None
    except (OSError, ValueError, TypeError):
        return None


def refuse_to_replace(
    target: Path, command: str, inputs: Mapping[str, Sequence[PathLike]], *, overwrite: bool
) -> None:
    """Never one of the `inputs`, by flag, and without `overwrite` only the command's own output."""
    if not target.is_file():
        return
    for flag, sources in inputs.items():
        if any(isinstance(x, Path) and x.exists() and x.samefile(target) for x in sources):
            raise InputError(f"--output_file must differ from --{flag}.")
    if overwrite or not target.stat().st_size:
        return
    if not (authorship := authorship_of(target)) or authorship.command != command:
        raise InputError(
            f"{target} exists, and is not known to be an unchanged output of {command}, so it was "
            "left as it is. Give a new --output_file, or pass --overwrite."
        )


def _digest(path: PathLike) -> str:
    with open(path, "rb") as file:  # noqa: PTH123
        return hashlib.file_digest(file, "sha256").hexdigest()
