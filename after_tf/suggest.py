"""Lists the rows of an unlabelled file that are most worth labelling next, best first."""

import json
import sys

from absl import flags

from after_tf.api import load
from after_tf.cli.command import Command
from after_tf.cli.run_flags import define_shared_flags

_READING = ("text_columns", "header", "encoding")


def define_flags(values: flags.FlagValues) -> None:
    for name, description in {
        "run_dir": "The folder that train wrote.",
        "input_file": "A table, or plain text with one text a line.",
        "output_file": "Gets the rows as a table. Default: JSON lines on standard output.",
        "rare_label": "Looks for rows of this label. Default: the least certain rows.",
    }.items():
        flags.DEFINE_string(name, None, description, flag_values=values)
    flags.DEFINE_integer("count", 100, "How many rows to suggest.", flag_values=values)
    define_shared_flags(values, _READING)


def main(values: flags.FlagValues) -> None:
    options = {
        name: getattr(values, name) for name in ("count", "rare_label", "output_file", *_READING)
    }
    found = load(values.run_dir).suggest(values.input_file, **options)
    if values.output_file:
        summary = {**found.attrs, "output_file": values.output_file}
        print(json.dumps(summary, indent=2, ensure_ascii=False))
        return
    for row in found.to_dict("records"):
        print(json.dumps(row, ensure_ascii=False))
    counts = dict(found.attrs)
    columns, notes = ", ".join(counts.pop("text_columns")), counts.pop("notes")
    counted = "; ".join(f"{name.replace('_', ' ')}: {count:,}" for name, count in counts.items())
    print(f"Text columns: {columns}; {counted}", *notes, sep="\n", file=sys.stderr)


COMMAND = Command(__doc__, define_flags, main, required=["run_dir", "input_file"])

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
