"""What Hugging Face's `datasets` adds to Arrow: the names of classes, and `save_to_disk`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from after_tf.data.tables.table import list_columns
from after_tf.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

_UNLABELLED = -1


def name_classes(data: "pa.Table", source: str) -> tuple[dict[str, list[Any]], tuple[str, ...]]:
    """The values of each `ClassLabel` column with names in place of numbers, and notes."""
    try:
        features = json.loads(data.schema.metadata[b"huggingface"])["info"]["features"].items()
    except (TypeError, KeyError, ValueError, AttributeError):
        return {}, ()
    named = {
        column: [_name(value, names, source, column) for value in data[column].to_pylist()]
        for column, feature in features
        if (names := _class_names(feature)) and data.column_names.count(column) == 1
    }
    note = f"The numbers in {list_columns(list(named))} are read as their ClassLabel names."
    return named, (note,) if named else ()


def saved_shards(folder: Path) -> list[Path] | None:
    """The Arrow files that `save_to_disk` wrote, in order. None for any other folder."""
    try:
        if (folder / "dataset_dict.json").is_file():
            splits = json.loads((folder / "dataset_dict.json").read_bytes())["splits"]
            if len(splits) != 1:
                raise InputError(
                    f"{folder} holds several splits ({list_columns(splits)}). Give the folder of "
                    f"one, such as {folder / splits[0]}; --dev_file and --test_file take others."
                )
            folder = folder / splits[0]
        elif not all((folder / name).is_file() for name in ("state.json", "dataset_info.json")):
            return None
        files = json.loads((folder / "state.json").read_bytes())["_data_files"]
        shards = [folder / Path(file["filename"]).name for file in files]
    except InputError:
        raise
    except (TypeError, LookupError, ValueError) as error:
        raise InputError(
            f"{folder} is a saved dataset that is damaged ({error!r}). Save it again."
        ) from error
    if not shards:
        raise InputError(f"{folder} is a saved dataset without rows. Give one that has some.")
    return shards


def _class_names(feature: Any) -> list[str] | None:
    """Of a `ClassLabel`, or of a list of them."""
    if isinstance(feature, list) and len(feature) == 1:
        return _class_names(feature[0])
    if not isinstance(feature, dict):
        return None
    if feature.get("_type") in ("Sequence", "List", "LargeList"):
        return _class_names(feature.get("feature"))
    names = feature.get("names") if feature.get("_type") == "ClassLabel" else None
    return names if isinstance(names, list) else None


def _name(value: Any, names: list[str], source: str, column: str) -> Any:
    if isinstance(value, list):
        named = [_name(item, names, source, column) for item in value]
        return None if named and not any(named) else [name for name in named if name is not None]
    if type(value) is not int:
        return value
    if not _UNLABELLED <= value < len(names):
        raise InputError(
            f"{source}: column {column!r} has the class {value}, but names for only {len(names)} "
            "classes. Correct its ClassLabel, and save it again."
        )
    return None if value == _UNLABELLED else names[value]
