"""Says how many labels you need, and which model to use with as many as you have."""

import sys

from after_tf.cli.command import Command, Given
from after_tf.cli.shared_flags import DryRun, with_run_options
from after_tf.cli.summary import curve_lines, show_study
from after_tf.studies.curve.options import CurveOptions
from after_tf.studies.engine.options import FolderFlag


def main(given: Given) -> None:
    config, options = CurveOptions.pick_with_run(given)
    dry_run = given.get("dry_run", False)
    from after_tf.studies.curve.learning_curve import curve

    summary = curve(config, options, dry_run=dry_run)
    show_study(summary, [] if dry_run else curve_lines(summary), dry_run=dry_run)


EXAMPLE = "after-tf curve --train_file=tickets.csv"
OPTIONS = with_run_options(CurveOptions, FolderFlag, DryRun)
del OPTIONS["backbone"]  # Each model names its own.
COMMAND = Command(__doc__, EXAMPLE, OPTIONS, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
