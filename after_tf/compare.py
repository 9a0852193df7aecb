"""Says whether AFTER, or another way of training, beats its control on your data."""

import dataclasses
import sys
from collections.abc import Sequence

from after_tf.cli.command import Command, Given, print_json, tell
from after_tf.cli.shared_flags import DryRun, with_run_options
from after_tf.cli.summary import arm_lines
from after_tf.config.option import option
from after_tf.studies.compare.arms import WORDS
from after_tf.studies.engine.options import StudyOptions, split_flags


@dataclasses.dataclass
class Flags:
    """Comparing."""

    arms: Sequence[str] = option(
        (),
        f"What to compare with the control, comma-separated: {', '.join(WORDS[1:])}, or several "
        "joined by +. Default: after.",
    )


def main(given: Given) -> None:
    # Beside other auxiliary text, the deployment file is for its own arm alone.
    beside = given.get("auxiliary") or given.get("task")
    config, rest = split_flags(given | ({"deployment_file": None} if beside else {}))
    options, dry_run = StudyOptions.pick(rest), given.get("dry_run", False)
    from after_tf.studies.compare.comparison import compare

    summary = compare(
        config, options, given.get("arms", ()), given.get("deployment_file"), dry_run=dry_run
    )
    print_json(summary)
    tell(*arm_lines(summary))
    if not dry_run:
        tell(f"Report: {summary['study_dir']}/report.html")


EXAMPLE = "after-tf compare --train_file=tickets.csv --auxiliary=news"
COMMAND = Command(__doc__, EXAMPLE, with_run_options(Flags, StudyOptions, DryRun), main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
