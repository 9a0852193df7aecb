"""Publishes a blessed model as the next version."""

import dataclasses
from pathlib import Path

from after_tf.config.option import PathLike
from after_tf.errors import ExportError, LockedError, RefusedError
from after_tf.runtime import import_tensorflow
from after_tf.serving import release
from after_tf.serving.versions import ServingFolder
from after_tf.storage import disk
from components.artifacts import Blessing, InfraBlessing, Model, PushedModel
from components.component import Component
from components.deployment import Deployment
from components.lineage import BestModel, Lineage


@dataclasses.dataclass(frozen=True)
class Pusher(Component):
    """There is no pushing without both blessings, given to this very model."""

    OUTPUT = PushedModel

    serving_dir: PathLike

    def run(
        self,
        *,
        model: Model,
        blessing: Blessing,
        infra_blessing: InfraBlessing,
        output: Path,
        provenance: Lineage | None = None,
    ) -> PushedModel:
        """`provenance` goes into the version's record."""
        for verdict in (blessing, infra_blessing):
            verdict.require()
            if verdict.model != model.digest:
                raise RefusedError(f"{verdict.uri} is about another model than {model.uri}.")
        if not blessing.push:
            description = f"nothing to push: {blessing.description}"
            return PushedModel.write(output, description=description, version=None)
        serving = ServingFolder(self.serving_dir)
        with serving.locked():
            deployment = Deployment(self.serving_dir)
            if deployment.digest != blessing.deployment:
                raise LockedError(
                    f"Another process changed {self.serving_dir} after the model was judged, so "
                    "it was not pushed. Run again."
                )
            number = serving.next_number()
            lineage = _lineage(model, blessing, deployment, number, provenance or Lineage())
            import_tensorflow()
            with serving.adding(number) as partial:
                release.assemble(model.run, _card(model, blessing), partial, lineage.to_json())
                if disk.read_json(partial / release.RECORD)["model"] != model.digest:
                    raise ExportError(f"{model.uri} has changed since it was blessed. Delete it.")
        description = f"pushed version {number} to {self.serving_dir}"
        return PushedModel.write(output, description=description, version=number)


def _card(model: Model, blessing: Blessing) -> str:
    from after_tf.reports.card_text import render_card

    config, metrics = model.run.read_config(), model.run.read_metrics()
    return render_card(config, metrics, [f"Passed the gate with {blessing.description}."])


def _lineage(
    model: Model, blessing: Blessing, deployment: Deployment, number: int, provenance: Lineage
) -> Lineage:
    best, served = deployment.lineage.best, deployment.served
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
        best=best,
        withdrawn=deployment.lineage.withdrawn,
    )
