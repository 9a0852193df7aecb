"""Searches lambda, the auxiliary corpus and the learning rate, and scores the winner afresh."""

import dataclasses
import sys
from collections.abc import Sequence

from after_tf.cli.command import Command, Given, print_json, tell
from after_tf.cli.shared_flags import DryRun, with_run_options
from after_tf.cli.summary import arm_lines
from after_tf.config.option import option
from after_tf.studies.engine.options import StudyOptions, split_flags
from after_tf.studies.search import SearchSpace


@dataclasses.dataclass
class Flags:
    """Searching."""

    domain_weights: Sequence[float] = option(
        (), "Lambdas. Default: 0.1, 0.01, 0.001 and 0.0001, or --domain_weight."
    )
    learning_rates: Sequence[float] = option(
        (), "Default: the recipe's, half and twice that, or --learning_rate."
    )
    max_trials: int = option(None, "Tries this many combinations at random. Default: all.")
    seeds: int = option(3, "How many seeds each trial gets.")


def main(given: Given) -> None:
    config, rest = split_flags({"seeds": 3} | given)
    options = StudyOptions.pick(rest)
    space = SearchSpace(
        **{k: given.get(k) for k in ("domain_weights", "learning_rates", "max_trials")}
    )
    from after_tf.studies.compare.tuning import tune

    summary = tune(config, options, space, dry_run=given.get("dry_run", False))
    print_json(summary)
    if not given.get("dry_run"):
        tell(f"Best on dev: {summary['winner']}. On new seeds:", *arm_lines(summary))
        tell(f"Report: {summary['study_dir']}/report.html", f"To train it: {summary['command']}")


EXAMPLE = "after-tf tune --train_file=tickets.csv --auxiliary=news --max_trials=8"
COMMAND = Command(__doc__, EXAMPLE, with_run_options(Flags, StudyOptions, DryRun), main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
