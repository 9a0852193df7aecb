"""Ends the hold that a rollback put on the pipeline, so that later runs may push again."""

import dataclasses
import sys

from after_tf.cli.command import tell
from after_tf.config.option import option
from after_tf.serving.versions import ServingFolder
from components.deployment import Deployment
from pipelines.command import PipelineFlags, pipeline_command
from pipelines.config import PipelineConfig


@dataclasses.dataclass(frozen=True, kw_only=True)
class Flags(PipelineFlags):
    """Releasing."""

    reason: str | None = option(None, "Why. It is recorded with the version.")


def main(config: PipelineConfig, flags: Flags) -> None:
    Deployment(config.serving_dir).version()  # Refuses a wrong folder before the lock creates it.
    with ServingFolder(config.serving_dir).locked():
        deployment = Deployment(config.serving_dir)
        if deployment.held:
            deployment.release_hold(flags.reason)
            tell("The hold is released. The next run pushes its model, if the gate agrees.")
        else:
            tell("There is no hold to release.")


COMMAND = pipeline_command("release", __doc__, Flags, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
