"""Searches lambda, the auxiliary corpus and the learning rate, and scores the winner afresh."""

import json
import sys

from absl import flags

from after_tf.cli.command import Command
from after_tf.cli.study_flags import define_study_flags, study_request
from after_tf.cli.summary import arm_lines
from after_tf.config import as_list
from after_tf.errors import InputError
from after_tf.studies.search import SearchSpace


def define_flags(values: flags.FlagValues) -> None:
    weights = "Lambdas, comma-separated. Default: 0.1, 0.01, 0.001 and 0.0001, or --domain_weight."
    rates = "Comma-separated. Default: the recipe's, half and twice that, or --learning_rate."
    trials = "Tries this many combinations at random. Default: all."
    flags.DEFINE_string("domain_weights", None, weights, flag_values=values)
    flags.DEFINE_string("learning_rates", None, rates, flag_values=values)
    flags.DEFINE_integer("max_trials", None, trials, flag_values=values)
    define_study_flags(values, seeds=3)


def _numbers(values: flags.FlagValues, name: str) -> list[float] | None:
    try:
        return list(map(float, as_list(values[name].value or []))) or None
    except ValueError:
        raise InputError(f"--{name} must be numbers, not {values[name].value}.") from None


def main(values: flags.FlagValues) -> None:
    config, options = study_request(values)
    space = SearchSpace(
        domain_weights=_numbers(values, "domain_weights"),
        learning_rates=_numbers(values, "learning_rates"),
        max_trials=values.max_trials,
    )
    from after_tf.studies.compare.tuning import tune

    summary = tune(config, options, space, dry_run=values.dry_run)
    print(json.dumps(summary, indent=2, ensure_ascii=False))
    if not values.dry_run:
        lines = [f"Best on dev: {summary['winner']}. On new seeds:", *arm_lines(summary)]
        lines += [
            f"Report: {summary['study_dir']}/report.html",
            f"To train it: {summary['command']}",
        ]
        print(*lines, sep="\n", file=sys.stderr)


COMMAND = Command(__doc__, define_flags, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
