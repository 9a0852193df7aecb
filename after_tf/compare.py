"""Says whether AFTER, or another way of training, beats its control on your data."""

import dataclasses
import sys
from collections.abc import Sequence

from after_tf.cli.command import Command, Given
from after_tf.cli.shared_flags import DryRun, with_run_options
from after_tf.cli.summary import arm_lines, show_study
from after_tf.config.option import option
from after_tf.studies.compare.requests import ALIASES
from after_tf.studies.engine.options import FolderFlag, StudyOptions


@dataclasses.dataclass
class Flags:
    """Comparing."""

    arms: Sequence[str] = option(
        (),
        "What to compare with the control, comma-separated: a training option, as in "
        f"layer_decay=0.9, one of {', '.join(ALIASES)}, or several joined by +. Default: after, "
        "or what --unlabelled, --teacher or --deployment_file is for.",
    )


def main(given: Given) -> None:
    deployment_file, dry_run = given.get("deployment_file"), given.get("dry_run", False)
    if given.get("auxiliary") or given.get("task"):  # A run has one kind of unlabelled text.
        given = given | {"deployment_file": None}
    config, options = StudyOptions.pick_with_run(given)
    from after_tf.studies.compare.comparison import compare

    summary = compare(config, options, given.get("arms", ()), deployment_file, dry_run=dry_run)
    show_study(summary, arm_lines(summary), dry_run=dry_run)


EXAMPLE = "after-tf compare --train_file=tickets.csv --auxiliary=news"
COMMAND = Command(__doc__, EXAMPLE, with_run_options(Flags, StudyOptions, FolderFlag, DryRun), main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
