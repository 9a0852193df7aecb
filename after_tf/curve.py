"""Says how many labels you need, and which model to use with as many as you have."""

import dataclasses
import sys
from collections.abc import Sequence

from after_tf.cli.command import Command, Given, print_json, tell
from after_tf.cli.shared_flags import DryRun, with_run_options
from after_tf.cli.summary import curve_lines
from after_tf.config.option import option, options_of
from after_tf.studies.engine.options import split_flags


@dataclasses.dataclass
class Flags:
    """The curve."""

    models: Sequence[str] = option(
        ("tfidf", "finetune:minilm"),
        "Comma-separated: majority (always), tfidf, vectors:FILE, frozen:NAME, finetune:BACKBONE, "
        "after:BACKBONE. + stacks vectors and frozen ones.",
    )
    sizes: Sequence[str] = option(
        (), "Numbers of labels, comma-separated. Default: 100,200,500,1000,3000,7000,all."
    )
    seeds: int = option(3, "How many samples of each size. Raise it later to add more.")
    score_on: str = option("test", "test, or dev while you are still trying settings.")
    metric: str = option(
        None, "What the advice goes by. Default: the task's headline one, or else accuracy."
    )
    target: float = option(None, "The score to reach. Default: nearly the best found.")
    output_dir: str = option(None, "The same command resumes it. Default: in studies/.")


def main(given: Given) -> None:
    config, rest = split_flags(given)
    from after_tf.studies.curve.learning_curve import CurveOptions, curve

    own = {
        name: given.get(name, each.default)
        for name, each in options_of(Flags).items()
        if name != "output_dir"
    }
    options = CurveOptions(**own, test_file=rest.get("test_file"))
    summary = curve(config, options, dry_run=given.get("dry_run", False))
    print_json(summary)
    if not given.get("dry_run"):
        tell(*curve_lines(summary), f"Report: {summary['study_dir']}/report.html")


EXAMPLE = "after-tf curve --train_file=tickets.csv"
COMMAND = Command(
    __doc__,
    EXAMPLE,
    {k: v for k, v in with_run_options(Flags, DryRun).items() if k != "backbone"},
    main,
)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
