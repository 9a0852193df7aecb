"""Tells a file that is still as `write_table` left it, by an extended attribute with its digest."""

import contextlib
import dataclasses
import hashlib
import json
import os

from after_tf.config.option import PathLike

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


def _digest(path: PathLike) -> str:
    with open(path, "rb") as file:  # noqa: PTH123
        return hashlib.file_digest(file, "sha256").hexdigest()
