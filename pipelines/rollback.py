"""Serves an earlier model again, under the next version number, and prints that folder.

Nothing is then pushed until `release`.
"""

import dataclasses
import sys

from after_tf.cli.command import tell
from after_tf.config.option import option
from after_tf.errors import InputError
from after_tf.runtime import import_tensorflow
from after_tf.serving import release
from after_tf.serving.versions import ServingFolder, Version
from after_tf.storage import disk, locations
from components.deployment import Deployment
from components.lineage import Lineage
from pipelines.command import PipelineFlags, pipeline_command
from pipelines.config import PipelineConfig


@locations.downloads()
def roll_back(config: PipelineConfig, number: int | None = None) -> Version:
    """The model that it replaces is withdrawn: the same data and settings will not push it again.

    A run of the pipeline need not be waited for, as its Pusher notices the change.
    """
    serving = ServingFolder(config.serving_dir)
    Deployment(config.serving_dir).version()  # Refuses a wrong folder before the lock creates it.
    with serving.locked():
        deployment = Deployment(config.serving_dir)
        target = _previous(deployment) if number is None else deployment.version(number)
        if target.record is None:
            raise InputError(f"{target.path} has no record in {target.private} to check it by.")
        if target.record["model"] in _digests(deployment.version()):
            raise InputError(f"The model of version {target.number} is served already.")
        lineage = _lineage(deployment, target).to_json()
        import_tensorflow()
        with serving.adding(new := serving.next_number()) as partial:
            locations.copy_folder(target.path, partial)
            if release.model_digest(partial) != target.record["model"]:
                raise InputError(f"{target.path} is damaged. Choose another with --version.")
            record = {**target.record, "published": release.timestamp(), "pipeline": lineage}
            disk.write_json(partial / release.RECORD, record)
            locations.copy_file(target.training_hashes, partial / release.TRAINING_HASHES)
    return Version(new, serving.path / str(new))


def _lineage(deployment: Deployment, target: Version) -> Lineage:
    served, latest, own = deployment.version(), deployment.lineage, Lineage.of(target)
    withdrawn = set(latest.withdrawn)
    if _digests(target) & withdrawn:  # Undoing a rollback faults no model.
        bests = [own.best]
    else:
        bests = [latest.best, own.best]
        withdrawn |= _digests(served)
    withdrawn -= _digests(target)
    return dataclasses.replace(
        own,
        rollback={"from": served.number, "to": target.number},
        last_examples=latest.last_examples or latest.examples,
        # A model that was rolled back may owe its score to the very fault, so it sets no bar.
        best=next((best for best in bests if best and best.model not in withdrawn), None),
        withdrawn=sorted(withdrawn),
    )


def _digests(version: Version) -> set[str]:
    """What a model is known by: the digest of its export, and that of its data and settings."""
    if version.record is None:
        return {release.model_digest(locations.fetch(version.path))}
    return set(filter(None, (version.record["model"], Lineage.of(version).origin)))


def _previous(deployment: Deployment) -> Version:
    withdrawn = {*deployment.lineage.withdrawn, *_digests(deployment.version())}
    for version in reversed(deployment.versions[:-1]):
        if not _digests(version) & withdrawn:
            return version
    raise InputError(
        f"{deployment.serving_dir} has no earlier model that has not been rolled back. To serve "
        "one that has, name it with --version."
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class Flags(PipelineFlags):
    """Rolling back."""

    version: int | None = option(
        None, "The version to serve again. Default: the last before the served model."
    )


def main(config: PipelineConfig, flags: Flags) -> None:
    version = roll_back(config, flags.version)
    print(version.path)
    change = Lineage.of(version).rollback or {}
    tell(
        f"Version {version.number} is the model of version {change['to']}, and replaces version "
        f"{change['from']}. Nothing will be pushed until you run `after-tf-pipeline release`."
    )


COMMAND = pipeline_command("rollback", __doc__, Flags, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
