"""Searches lambda, the auxiliary corpus and the learning rate, and scores the winner afresh."""

import sys

from after_tf.cli.command import Command, Given
from after_tf.cli.shared_flags import DryRun, with_run_options
from after_tf.cli.summary import show_study, tuning_lines
from after_tf.studies.engine.options import FolderFlag, TuneOptions
from after_tf.studies.search import SearchSpace


def main(given: Given) -> None:
    config, options = TuneOptions.pick_with_run(given)
    space, dry_run = SearchSpace.pick(given), given.get("dry_run", False)
    from after_tf.studies.compare.tuning import tune

    summary = tune(config, options, space, dry_run=dry_run)
    show_study(summary, [] if dry_run else tuning_lines(summary), dry_run=dry_run)


EXAMPLE = "after-tf tune --train_file=tickets.csv --auxiliary=news --max_trials=8"
OPTIONS = with_run_options(SearchSpace, TuneOptions, FolderFlag, DryRun)
COMMAND = Command(__doc__, EXAMPLE, OPTIONS, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
