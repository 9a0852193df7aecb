"""Publishes a run's SavedModel as the next numbered version, and prints that folder."""

import sys

from absl import flags

from after_tf.api import load
from after_tf.cli.command import Command


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("run_dir", None, "The folder that train wrote.", flag_values=values)
    flags.DEFINE_string("serving_dir", None, "The folder TF Serving watches.", flag_values=values)


def main(values: flags.FlagValues) -> None:
    print(load(values.run_dir).export(values.serving_dir))


COMMAND = Command(__doc__, define_flags, main, required=["run_dir", "serving_dir"])

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
