"""Fine-tunes a text classifier and exports it. Piped, it prints its folder and metrics as JSON."""

import sys

from after_tf.api import fine_tune
from after_tf.cli.command import Command, Given, print_json, tell
from after_tf.cli.run_summary import run_lines
from after_tf.cli.shared_flags import DryRun
from after_tf.config.option import options_of
from after_tf.config.run_config import RUN_OPTIONS, RunConfig
from after_tf.training.plan import dry_run


def main(given: Given) -> None:
    config = RunConfig.pick(given)
    if given.get("dry_run"):
        print_json(dry_run(config))
    elif run := fine_tune(config):  # A worker other than the chief gets none.
        if not sys.stdout.isatty():
            print_json({"run_dir": str(run.run_dir), **run.metrics})
        tell(*run_lines(run))


EXAMPLE = "after-tf train --train_file=tickets.csv --output_dir=runs/tickets"
COMMAND = Command(__doc__, EXAMPLE, RUN_OPTIONS | options_of(DryRun), main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
