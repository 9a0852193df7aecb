"""Fine-tunes a text classifier and exports it. Prints the run folder and its metrics as JSON."""

import json
import sys

from absl import flags

from after_tf.api import fine_tune
from after_tf.cli.command import Command
from after_tf.cli.run_flags import define_run_flags, run_config
from after_tf.cli.summary import score_line
from after_tf.training.plan import dry_run


def define_flags(values: flags.FlagValues) -> None:
    define_run_flags(values)
    flags.DEFINE_bool("dry_run", False, "Read the data, describe it and stop.", flag_values=values)


def main(values: flags.FlagValues) -> None:
    config = run_config(values)
    if values.dry_run:
        print(json.dumps(dry_run(config), indent=2, ensure_ascii=False))
        return
    if (run := fine_tune(config)) is None:  # A worker other than the chief.
        return
    print(json.dumps({"run_dir": str(run.run_dir), **run.metrics}, indent=2, ensure_ascii=False))
    for name in run.config["splits"]:
        if name != "train":
            print(score_line(name, run.metrics[name], run.task), file=sys.stderr)
    print(f"Report: {run.run_dir / 'report.html'}", file=sys.stderr)


COMMAND = Command(__doc__, define_flags, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
