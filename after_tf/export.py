"""Publishes a run's SavedModel as the next numbered version, and prints that folder.

A SavedModel that is missing or damaged is first rebuilt from the run's model.keras.
"""

import dataclasses
import sys

from after_tf.api import load
from after_tf.cli.command import Command, Given
from after_tf.cli.shared_flags import TrainedRun
from after_tf.config.option import option, options_of


@dataclasses.dataclass
class Flags:
    """Serving."""

    serving_dir: str = option(
        None, "The folder that TF Serving watches. Without it, nothing is published."
    )


def main(given: Given) -> None:
    print(load(given["run_dir"]).export(given.get("serving_dir")))


EXAMPLE = "after-tf export --run_dir=runs/tickets --serving_dir=models/tickets"
COMMAND = Command(__doc__, EXAMPLE, options_of(TrainedRun, Flags), main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
