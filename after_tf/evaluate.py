"""Scores a trained run on labelled files. Prints each file's metrics as JSON."""

import dataclasses
import sys
from collections.abc import Sequence

from after_tf.api import load
from after_tf.cli.command import Command, Given, print_json, tell
from after_tf.cli.shared_flags import READING, TrainedModel, with_run_options
from after_tf.cli.summary import score_line
from after_tf.config.option import option


@dataclasses.dataclass
class Flags:
    """Scoring."""

    test_file: Sequence[str] = option(
        (), "Labelled files or folders: comma-separated, or repeat the flag.", required=True
    )
    output_dir: str = option(
        None, "Gets each file's predictions. Default: evaluations/ in the run folder."
    )


def main(given: Given) -> None:
    run = load(given.pop("run_dir"))
    results = run.evaluate(given.pop("test_file"), **given)
    print_json(results)
    for name, entry in results.items():
        tell(score_line(name, entry, run.task), *(f"  {line}" for line in entry["findings"]))


EXAMPLE = "after-tf evaluate --run_dir=runs/tickets --test_file=last_month.xlsx"
OPTIONS = with_run_options(TrainedModel, Flags, only=(*READING, "label_column"))
COMMAND = Command(__doc__, EXAMPLE, OPTIONS, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
