"""What the caller has said about a file."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Request:
    """The options of one read. `in_memory` brings in the limits on a table held whole."""

    source: str
    header: bool | None = None
    encoding: str | None = None
    expected_columns: tuple[str, ...] = ()
    in_memory: bool = False


def extension(path: str) -> str:
    """The lower-case extension that names the format: "csv" for `Data.CSV.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix.lstrip(".")
