"""Loads the export in a fresh process, as TF Serving would, and sends it requests."""

import dataclasses
from pathlib import Path
from typing import Any

from after_tf.errors import ExportError
from after_tf.runtime import import_tensorflow
from after_tf.serving.release import model_digest
from components.artifacts import Artifact, InfraBlessing, Model
from components.component import Component


@dataclasses.dataclass(frozen=True)
class InfraValidator(Component):
    OUTPUT = InfraBlessing

    def run(self, *, model: Model, output: Path) -> InfraBlessing:
        import_tensorflow()
        from after_tf.serving.verification import verify_export

        objections = []
        try:
            verify_export(model.run.saved_model, model.run.read_task())
        except ExportError as error:
            objections.append(str(error))
        return InfraBlessing.write(
            output,
            description="fails" if objections else "loads and answers in a fresh process",
            objections=objections,
            model=model_digest(model.run.saved_model),
        )

    def can_reuse(self, made: Artifact, **arguments: Any) -> bool:
        """An export can fail to load for want of memory or disk, which says nothing of tomorrow."""
        return not made.summary["objections"]
