"""Fine-tunes a text classifier and exports it. Prints the run folder and its metrics as JSON."""

import json
import sys

from absl import flags

from after_tf.api import fine_tune
from after_tf.cli.command import Command
from after_tf.cli.run_flags import define_run_flags, run_config
from after_tf.training.plan import dry_run


def define_flags(values: flags.FlagValues) -> None:
    define_run_flags(values)
    flags.DEFINE_bool("dry_run", False, "Read the data, describe it and stop.", flag_values=values)


def main(values: flags.FlagValues) -> None:
    config = run_config(values)
    if values.dry_run:
        result = dry_run(config)
    else:
        run = fine_tune(config)
        result = {"run_dir": str(run.run_dir), **run.metrics}
    print(json.dumps(result, indent=2, ensure_ascii=False))


COMMAND = Command(__doc__, define_flags, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
