"""SHA-256 digests of values, files and folders. Stored records depend on these exact values."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from after_tf.data.run_data import RunData


def of_value(value: Any) -> str:
    """Of anything that JSON can hold, and of paths."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=os.fspath).encode()).hexdigest()


def of_columns(columns: Iterable[list[Any]]) -> str:
    """Of long lists, without holding their JSON."""
    digest = hashlib.sha256()
    for column in columns:
        for start in range(0, len(column), 4096):
            digest.update(json.dumps(column[start : start + 4096]).encode())
    return digest.hexdigest()


def of_data(data: RunData) -> dict[str, str]:
    """Of each split's texts and labels, and of the texts without labels."""
    found = {
        name: of_columns([*split.texts, split.labels.tolist()])
        for name, split in data.labelled.splits.items()
    }
    if data.labelled.label_descriptions:
        found["label_descriptions"] = of_value(data.labelled.label_descriptions)
    if data.auxiliary:
        found["auxiliary"] = of_columns(data.auxiliary)
    if data.unlabelled:
        found["unlabelled"] = of_columns(data.unlabelled)
    return found


def of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def of_folder(folder: Path, without: Iterable[str] = ()) -> str:
    """Of the files' names and contents, less those in a file or folder named in `without`."""
    skipped = set(without)
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return of_value({str(n): of_file(folder / n) for n in names if skipped.isdisjoint(n.parts)})
