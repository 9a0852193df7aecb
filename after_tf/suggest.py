"""Lists the rows of an unlabelled file that are most worth labelling next, best first."""

import dataclasses
import sys

from after_tf.api import Run
from after_tf.cli.command import Command, Given, print_json, tell
from after_tf.cli.shared_flags import READING, TrainedRun, Writing, with_run_options
from after_tf.config.option import option
from after_tf.data.tables.encoders.json_files import json_record


@dataclasses.dataclass
class Flags:
    """What to suggest."""

    input_file: str = option(None, "A table, or plain text with one text a line.", required=True)
    output_file: str = option(
        None, "Gets the rows as a table. Default: JSON lines on standard output."
    )
    rare_label: str = option(None, "Looks for rows of this label. Default: the least certain rows.")
    count: int = option(100, "How many rows to suggest.")


def main(given: Given) -> None:
    found = Run(given.pop("run_dir")).suggest(**given)
    if "output_file" in given:
        print_json({**found.attrs, "output_file": given["output_file"]})
        return
    for row in found.to_dict("records"):
        print(json_record(list(row), list(row.values())))
    counts = dict(found.attrs)
    columns, notes = ", ".join(counts.pop("text_columns")), counts.pop("notes")
    counted = "; ".join(f"{name.replace('_', ' ')}: {count:,}" for name, count in counts.items())
    tell(f"Text columns: {columns}; {counted}", *notes)


EXAMPLE = "after-tf suggest --run_dir=runs/tickets --input_file=inbox.csv --output_file=next.csv"
COMMAND = Command(
    __doc__, EXAMPLE, with_run_options(TrainedRun, Flags, Writing, only=READING), main
)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
