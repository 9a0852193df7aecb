"""Deletes old artifacts, and prints their paths. What is served, and the best model, are kept."""

import dataclasses
import sys
from collections.abc import Iterator

from after_tf.config.option import at_least, option
from after_tf.errors import InputError
from after_tf.serving.versions import ServingFolder
from components.deployment import Deployment
from components.lineage import Lineage
from pipelines.command import PipelineFlags, pipeline_command
from pipelines.config import PipelineConfig
from pipelines.store import Store


def prune_artifacts(config: PipelineConfig, keep_runs: int, *, dry_run: bool) -> Iterator[str]:
    store = Store(config.root)
    with store.locked():
        deployment, runs = Deployment(config.serving_dir), list(store.runs().values())
        kept = {step.artifact for run in runs[max(len(runs) - keep_runs, 0) :] for step in run}
        if not deployment.versions and any(run[-1].step == "pusher" for run in runs):
            raise InputError(
                f"{config.serving_dir} has no versions, though the pipeline has pushed, so there "
                "is no telling what is served. Nothing was deleted."
            )
        kept.add(store.accepted(deployment.served_number))
        if best := deployment.lineage.best:
            kept.add(best.artifact)
        # After a rollback to any version, drift is measured from its statistics.
        kept |= {Lineage.of(each).artifacts.get("statistics_gen") for each in deployment.versions}
        if deployment.served:
            kept.update(Lineage.of(deployment.served).artifacts.values())
        for name in store.artifacts():
            if name not in kept:
                if not dry_run:
                    store.discard(name)
                yield str(store.root / name)


def prune_versions(config: PipelineConfig, keep_versions: int, *, dry_run: bool) -> Iterator[str]:
    serving = ServingFolder(config.serving_dir)
    with serving.locked():
        deployment = Deployment(config.serving_dir)
        # The newest that a pipeline wrote says which is the best, and which were rolled back.
        kept = [last.number] if (last := deployment.last_by_pipeline) else []
        if best := deployment.lineage.best:
            kept.append(best.version)
        for version in deployment.versions[:-keep_versions]:
            if version.record and version.number not in kept:
                if not dry_run:
                    serving.remove(version)
                yield str(version.path)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Flags(PipelineFlags):
    """Pruning."""

    keep_runs: int = option(
        7, "Keeps the artifacts of this many of the latest runs.", check=at_least(0)
    )
    keep_versions: int | None = option(
        None,
        "Also deletes all but this many of the latest versions. Default: none is deleted.",
        check=at_least(2),
    )
    dry_run: bool = option(False, "Prints the paths only.")


def main(config: PipelineConfig, flags: Flags) -> None:
    for path in prune_artifacts(config, flags.keep_runs, dry_run=flags.dry_run):
        print(path)
    if flags.keep_versions:
        for path in prune_versions(config, flags.keep_versions, dry_run=flags.dry_run):
            print(path)


COMMAND = pipeline_command("prune", __doc__, Flags, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
