"""The layout of an ONNX export."""

import importlib.util
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from after_tf.errors import InputError
from after_tf.storage import disk

FORMAT_VERSION = 1
EXPORT_AGAIN = "Copy the whole folder again, or repeat `after-tf export --format=onnx`."


class OnnxFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = path / "model.onnx"
        self.tokenizer = path / "tokenizer.json"
        self.record = path / "export.json"
        self.model_card = path / "model_card.md"

    def read_record(self) -> dict[str, Any]:
        record = disk.read_json(self.record, EXPORT_AGAIN)
        with disk.reading(self.record, EXPORT_AGAIN):
            version = int(record["format_version"])
        disk.require_format(self.path, version, FORMAT_VERSION)
        return record

    def write_record(self, record: Mapping[str, Any]) -> None:
        disk.write_json(self.record, {"format_version": FORMAT_VERSION, **record})

    def require_replaceable(self) -> None:
        """An export takes the place of a whole folder, so that nobody ever opens half of one."""
        if not self.path.exists():
            return
        if self.path.is_mount() or self.path.samefile("."):
            raise InputError(f"{self.path} cannot be replaced. Give --output_dir a folder in it.")
        own = {self.model, self.tokenizer, self.record, self.model_card}
        held = set(self.path.iterdir()) if self.path.is_dir() else {self.path}
        # Each of these names is common alone: labelling tools, too, write an export.json.
        is_export = self.record in held and not held.isdisjoint({self.model, self.tokenizer})
        if held and not (is_export and held <= own):
            raise InputError(
                f"{self.path} holds other files and was left as it is. Give --output_dir a new "
                "or empty folder."
            )


def require_packages(*names: str) -> None:
    for name in names:
        if importlib.util.find_spec(name) is None:
            raise InputError(f"ONNX needs the package {name}: pip install 'after_tf[onnx]'.")
