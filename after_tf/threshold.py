"""Sets the confidence from which a trained run accepts its answers, without training again."""

import dataclasses
import sys

from after_tf.api import Run
from after_tf.cli.command import Command, Given, print_json, tell
from after_tf.cli.shared_flags import READING, TrainedRun, with_run_options
from after_tf.config.option import option
from after_tf.reports.wording import acceptance_sentence, accepted_phrase


@dataclasses.dataclass
class Flags:
    """The threshold."""

    min_precision: float = option(
        None,
        "The share of accepted answers that must be right, such as 0.95. 0 removes the threshold.",
        required=True,
    )
    dev_file: str = option(
        None, "Labelled rows that the run was not trained on. Default: the run's dev split."
    )


def main(given: Given) -> None:
    run = Run(given.pop("run_dir"))
    found = run.set_threshold(**given)
    print_json(found)
    advice = "Versions and ONNX exports made earlier are as they were. Export again to serve this."
    if run.task.min_precision and found["min_confidence"] is None:
        advice = (
            "Until you set another threshold, the run hands every text to a person. Ask for a "
            "lower --min_precision, or train on more rows. Earlier exports are as they were."
        )
    tell(
        *found["findings"],
        acceptance_sentence(found) if run.task.min_precision else "The run has no threshold now.",
        *(f"{name}: {accepted_phrase(each)}" for name, each in found["accepted"].items()),
        advice,
    )


EXAMPLE = "after-tf threshold --run_dir=runs/tickets --min_precision=0.95"
OPTIONS = with_run_options(TrainedRun, Flags, only=(*READING, "label_column"))
COMMAND = Command(__doc__, EXAMPLE, OPTIONS, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
