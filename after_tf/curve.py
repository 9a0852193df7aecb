"""Says how many labels you need, and which model to use with as many as you have."""

import json
import sys
from collections.abc import Callable
from typing import Any

from absl import flags

from after_tf.cli.command import Command
from after_tf.cli.run_flags import define_run_flags, run_config
from after_tf.cli.summary import curve_lines
from after_tf.config import as_list

_FLAGS: tuple[tuple[Callable[..., Any], str, Any, str], ...] = (
    (
        flags.DEFINE_string,
        "models",
        "tfidf,finetune:minilm",
        "Comma-separated: majority (always), tfidf, vectors:FILE, frozen:NAME, finetune:BACKBONE, "
        "after:BACKBONE. + stacks vectors and frozen ones.",
    ),
    (
        flags.DEFINE_string,
        "sizes",
        None,
        "Numbers of labels, comma-separated. Default: 100,200,500,1000,3000,7000,all.",
    ),
    (
        flags.DEFINE_integer,
        "seeds",
        3,
        "How many samples of each size. Raise it later to add more.",
    ),
    (flags.DEFINE_string, "score_on", "test", "test, or dev while you are still trying settings."),
    (
        flags.DEFINE_string,
        "metric",
        None,
        "What the advice goes by. Default: the task's headline one, or else accuracy.",
    ),
    (flags.DEFINE_float, "target", None, "The score to reach. Default: nearly the best found."),
    (flags.DEFINE_string, "output_dir", None, "The same command resumes it. Default: in studies/."),
    (
        flags.DEFINE_bool,
        "dry_run",
        False,
        "Finds the data and the models, and says what would be run.",
    ),
)


def define_flags(values: flags.FlagValues) -> None:
    for define, name, default, description in _FLAGS:
        define(name, default, description, flag_values=values)
    define_run_flags(values, without=["output_dir", "backbone"])


def main(values: flags.FlagValues) -> None:
    config = run_config(values, **({"test_file": None} if values.task else {}))
    from after_tf.studies.curve.learning_curve import CurveOptions, curve

    options = CurveOptions(
        models=as_list(values.models),
        sizes=as_list(values.sizes or []),
        test_file=values.test_file if values.task else None,
        **{name: getattr(values, name) for name in ("seeds", "score_on", "metric", "target")},
    )
    summary = curve(config, options, dry_run=values.dry_run)
    print(json.dumps(summary, indent=2, ensure_ascii=False))
    if not values.dry_run:
        report = f"Report: {summary['study_dir']}/report.html"
        print(*curve_lines(summary), report, sep="\n", file=sys.stderr)


COMMAND = Command(__doc__, define_flags, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
