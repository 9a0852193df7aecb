"""Says whether AFTER, or another way of training, beats its control on your data."""

import json
import sys

from absl import flags

from after_tf.cli.command import Command
from after_tf.cli.study_flags import define_study_flags, study_request
from after_tf.cli.summary import arm_lines
from after_tf.config import as_list
from after_tf.studies.compare.arms import WORDS


def define_flags(values: flags.FlagValues) -> None:
    arms = (
        f"What to compare with the control, comma-separated: {', '.join(WORDS[1:])}, or several "
        "joined by +. Default: after."
    )
    flags.DEFINE_string("arms", None, arms, flag_values=values)
    define_study_flags(values, seeds=5)


def main(values: flags.FlagValues) -> None:
    # Beside other auxiliary text, the deployment file is for its own arm alone.
    alone = not (values.auxiliary or values.task)
    config, options = study_request(values, **({} if alone else {"deployment_file": None}))
    from after_tf.studies.compare.comparison import compare

    requests = as_list(values.arms or [])
    summary = compare(config, options, requests, values.deployment_file, dry_run=values.dry_run)
    print(json.dumps(summary, indent=2, ensure_ascii=False))
    print(*arm_lines(summary), sep="\n", file=sys.stderr)
    if not values.dry_run:
        print(f"Report: {summary['study_dir']}/report.html", file=sys.stderr)


COMMAND = Command(__doc__, define_flags, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
