"""Prints, as JSON, the data files, run and artifacts that a served version came from."""

import dataclasses
import sys
from typing import Any

from after_tf.cli.command import print_json
from after_tf.config.option import option
from after_tf.errors import InputError
from components.deployment import Deployment, release_of
from components.lineage import Lineage
from pipelines.command import PipelineFlags, pipeline_command
from pipelines.config import PipelineConfig
from pipelines.store import Store

_FROM_RECORD = ("published", "backbone", "backbone_revision", "splits", "data_fingerprints")
_FROM_LINEAGE = ("run", "files", "gate", "override", "rollback")
_FROM_ARTIFACT = ("run", "created", "parameters", "input_artifacts", "code")


def trace(config: PipelineConfig, number: int | None = None) -> dict[str, Any]:
    """An artifact that has been pruned has a `path` alone."""
    deployment, store = Deployment(config.serving_dir), Store(config.root)
    version = deployment.version(number)
    if version.record is None:
        raise InputError(f"{version.path} has no record of where it came from.")
    lineage, artifacts = Lineage.of(version), {}
    for step, name in lineage.artifacts.items():
        record = store.record(name)
        made_by = {key: getattr(record, key) for key in _FROM_ARTIFACT} if record else {}
        artifacts[step] = {"path": str(store.root / name), **made_by}
    return {
        "version": version.number,
        "served": version == deployment.served,
        **{key: version.record[key] for key in _FROM_RECORD},
        **{key: value for key, value in lineage.to_json().items() if key in _FROM_LINEAGE},
        **({"released": release_of(version)} if lineage.rollback else {}),
        "artifacts": artifacts,
    }


@dataclasses.dataclass(frozen=True, kw_only=True)
class Flags(PipelineFlags):
    """Tracing."""

    version: int | None = option(None, "Default: the one served.")


def main(config: PipelineConfig, flags: Flags) -> None:
    print_json(trace(config, flags.version))


COMMAND = pipeline_command("trace", __doc__, Flags, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
