"""Publishes a blessed model as the next version."""

import dataclasses
from pathlib import Path

from after_tf.config.option import PathLike
from after_tf.errors import ExportError, LockedError, RefusedError
from after_tf.runtime import import_tensorflow
from after_tf.serving import release
from after_tf.serving.versions import ServingFolder
from after_tf.storage import disk, locations
from components.artifacts import Blessing, InfraBlessing, Model, OnnxExport, PushedModel
from components.component import Component
from components.deployment import Deployment
from components.lineage import BestModel, Lineage

_ONNX = f"{release.EXTRAS}/onnx"


@dataclasses.dataclass(frozen=True)
class Pusher(Component):
    """There is no pushing without both blessings, given to this very model, or during a hold."""

    OUTPUT = PushedModel

    serving_dir: PathLike

    def run(
        self,
        *,
        model: Model,
        blessing: Blessing,
        infra_blessing: InfraBlessing,
        output: Path,
        onnx: OnnxExport | None = None,
        provenance: Lineage | None = None,
    ) -> PushedModel:
        """`onnx` goes into the version, so that both change in one step, and `provenance` into
        its record."""
        blessing.require()
        infra_blessing.require()
        for artifact in (blessing, infra_blessing, onnx):
            if artifact and artifact.model != model.digest:
                raise RefusedError(f"{artifact.uri} is about another model than {model.uri}.")
        if not (blessing.push or _served_without(onnx, Deployment(self.serving_dir))):
            description = f"nothing to push: {blessing.description}"
            return PushedModel.write(output, description=description, version=None)
        serving = ServingFolder(self.serving_dir)
        with serving.locked():
            deployment = Deployment(self.serving_dir)
            self._require_open(deployment, blessing)
            number = serving.next_number()
            lineage = dataclasses.replace(
                _lineage(model, blessing, deployment, number, provenance or Lineage()),
                onnx=onnx.requested if onnx else None,
            )
            import_tensorflow()
            with serving.adding(number) as partial:
                release.assemble(model.run, _card(model, lineage), partial, lineage.to_json())
                if disk.read_json(partial / release.RECORD)["model"] != model.digest:
                    raise ExportError(f"{model.uri} has changed since it was blessed. Delete it.")
                if onnx:
                    locations.copy_folder(onnx.folder / onnx.FOLDER, partial / _ONNX)
        description = f"pushed version {number} to {self.serving_dir}"
        return PushedModel.write(output, description=description, version=number)

    def _require_open(self, deployment: Deployment, blessing: Blessing) -> None:
        if deployment.digest != blessing.deployment:
            raise LockedError(
                f"Another process changed {self.serving_dir} after the model was judged, so it was "
                "not pushed. Run again."
            )
        if deployment.held:
            raise RefusedError(
                "The model passed the gate, but nothing is pushed after a rollback until a person "
                "releases the hold. Once the cause is mended, run `after-tf-pipeline release`."
            )


def _served_without(onnx: OnnxExport | None, deployment: Deployment) -> bool:
    """Whether the pipeline has pushed this export's model, and has only now been asked for it."""
    served = deployment.served
    if not (onnx and served and served.record and served == deployment.last_by_pipeline):
        return False
    return served.record["model"] == onnx.model and deployment.lineage.onnx != onnx.requested


def _card(model: Model, lineage: Lineage) -> str:
    from after_tf.reports.card_text import render_card

    config, metrics = model.run.read_config(), model.run.read_metrics()
    verdict = "Passed the gate with"
    if lineage.override:
        verdict = "Published by a person's override. The gate had refused it with"
    return render_card(config, metrics, [f"{verdict} {lineage.gate}."] if lineage.gate else [])


def _lineage(
    model: Model, blessing: Blessing, deployment: Deployment, number: int, provenance: Lineage
) -> Lineage:
    best, served = deployment.lineage.best, deployment.served
    if not blessing.push:  # The served model again, with its ONNX export.
        return dataclasses.replace(deployment.lineage, rollback=None)
    if blessing.best == "candidate":
        best = BestModel(number, model.digest, provenance.artifacts.get("trainer"))
    elif blessing.best == "served" and served and served.record:
        artifact = Lineage.of(served).artifacts.get("trainer")
        best = BestModel(served.number, served.record["model"], artifact)
    return dataclasses.replace(
        provenance,
        origin=model.origin,
        examples=model.examples,
        gate=blessing.description,
        lead=blessing.summary.get("lead"),
        override=blessing.override,
        best=best,
        withdrawn=deployment.lineage.withdrawn,
    )
