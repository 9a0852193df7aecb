"""Writes a model's verified ONNX export, for the Pusher to publish with it."""

import dataclasses
from pathlib import Path
from typing import Literal

from after_tf.api import Run
from after_tf.errors import ExportError
from components.artifacts import Model, OnnxExport
from components.component import Component


@dataclasses.dataclass(frozen=True)
class OnnxExporter(Component):
    """A model that int8 would cost too much is exported in float32, so that the night goes on."""

    OUTPUT = OnnxExport

    weights: Literal["float32", "int8"] = "float32"

    def run(self, *, model: Model, output: Path) -> OnnxExport:
        run, target = Run(model.run.path), output / OnnxExport.FOLDER
        description: str = self.weights
        try:
            run.export_onnx(target, int8=self.weights == "int8")
        except ExportError:
            if self.weights != "int8":
                raise
            run.export_onnx(target)
            description = "float32, as int8 failed its check"
        return OnnxExport.write(
            output, description=description, model=model.digest, requested=self.weights
        )
