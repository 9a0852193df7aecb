"""Scores a trained run on labelled files. Prints each file's metrics as JSON."""

import json
import sys

from absl import flags

from after_tf.api import load
from after_tf.cli.command import Command
from after_tf.cli.run_flags import define_shared_flags
from after_tf.cli.summary import score_line
from after_tf.config import as_list

_READING = ("text_columns", "label_column", "header", "encoding")


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("run_dir", None, "The folder that train wrote.", flag_values=values)
    files = "Labelled files, or folders of them: comma-separated, or repeat the flag."
    flags.DEFINE_multi_string("test_file", [], files, flag_values=values)
    saved = "Gets each file's predictions. Default: evaluations/ in the run folder."
    flags.DEFINE_string("output_dir", None, saved, flag_values=values)
    define_shared_flags(values, _READING)


def main(values: flags.FlagValues) -> None:
    run = load(values.run_dir)
    files = [path for listed in values.test_file for path in as_list(listed)]
    options = {name: getattr(values, name) for name in (*_READING, "output_dir")}
    results = run.evaluate(files, **options)
    print(json.dumps(results, indent=2, ensure_ascii=False))
    for name, entry in results.items():
        print(score_line(name, entry, run.task), *entry["findings"], sep="\n  ", file=sys.stderr)


COMMAND = Command(__doc__, define_flags, main, required=["run_dir", "test_file"])

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
