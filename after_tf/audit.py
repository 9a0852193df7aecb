"""Lists the rows of a labelled file by how likely their label is wrong, likeliest first."""

import dataclasses
import sys

from after_tf.cli.command import Command, Given, print_json, tell
from after_tf.cli.shared_flags import Writing, with_run_options
from after_tf.config.option import option
from after_tf.data.tables.encoders.json_files import json_record
from after_tf.studies.audit.label_audit import MAX_LENGTH, OPTIONS, audit_labels


@dataclasses.dataclass
class Flags:
    """Auditing."""

    output_file: str = option(
        None, "Gets the rows as a table. Default: JSON lines on standard output."
    )
    overwrite: bool = option(
        False, "Replaces --output_file even if audit did not write it, or it was changed since."
    )
    dev_file: str = option(None, "More rows, audited with those of --train_file.")
    test_file: str = option(None, "The same.")
    group_column: str = option(None, "A row is judged without those that have its value here.")
    time_column: str = option(None, "Is then not taken for the label.")
    backbone: str = option(None, "Reads the texts, and is not trained. Default: auto.")
    max_length: int = option(None, f"Tokens read of each text. Default: {MAX_LENGTH}.")


def main(given: Given) -> None:
    found = audit_labels(**given)
    summary = found.attrs
    if "output_file" in given:
        print_json({**summary, "output_file": given["output_file"]})
    else:
        for row in found.to_dict("records"):
            print(json_record(list(row), list(row.values())))
    counts = f"Audited {summary['audited']:,} of {summary['rows_read']:,} rows."
    if summary["disputed"] is not None:
        counts += f" For {summary['disputed']:,} the other rows suggest another label."
    pairs = (
        "{labels[0]!r} and {labels[1]!r} may be one class: {mixed_up:,} of their {rows:,} rows are "
        "taken for the other.".format(**pair)
        for pair in summary["alike_classes"]
    )
    tell(counts, *pairs, *summary["notes"])


EXAMPLE = "after-tf audit --train_file=tickets.csv --output_file=check_these.xlsx"
COMMAND = Command(__doc__, EXAMPLE, with_run_options(Flags, Writing, only=OPTIONS), main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
