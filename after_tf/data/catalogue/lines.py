"""Reads the line-per-row files of the named tasks and corpora."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from after_tf.errors import InputError


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Streams the numbered lines of a UTF-8 file, gzipped if named `.gz`, without blank ones."""
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            for number, line in enumerate(file, start=1):
                if line.strip():
                    yield number, line.removesuffix("\n")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path} ({error}). Put a complete copy there.") from error
