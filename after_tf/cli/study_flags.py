"""The flags that `compare` and `tune` share."""

from collections.abc import Mapping
from typing import Any

from absl import flags

from after_tf.cli.run_flags import define_run_flags, run_config
from after_tf.config import RunConfig, as_list
from after_tf.studies.engine.options import StudyOptions


def define_study_flags(values: flags.FlagValues, seeds: int) -> None:
    helps = {
        "seeds": "How many seeds each way of training gets. Raise it later to add more.",
        "shift_file": "Labelled files from other domains, or folders of them, to be scored too.",
        "train_rows": "Trains on this many of the rows, drawn anew for each seed.",
        "output_dir": "The study's folder; the same command resumes it. Default: under studies/.",
        "dry_run": "Checks the data and the flags, says what would be run, and stops.",
    }
    flags.DEFINE_integer("seeds", seeds, helps["seeds"], flag_values=values)
    flags.DEFINE_multi_string("shift_file", [], helps["shift_file"], flag_values=values)
    flags.DEFINE_integer("train_rows", None, helps["train_rows"], flag_values=values)
    flags.DEFINE_string("output_dir", None, helps["output_dir"], flag_values=values)
    flags.DEFINE_bool("dry_run", False, helps["dry_run"], flag_values=values)
    define_run_flags(values, without=["output_dir"])


def study_request(values: flags.FlagValues, **changes: Any) -> tuple[RunConfig, StudyOptions]:
    """Here a named task can have a --test_file too."""
    named: Mapping[str, Any] = {"test_file": None} if values.task else {}
    options = StudyOptions(
        seeds=values.seeds,
        test_file=values.test_file if values.task else None,
        shift_files=[path for listed in values.shift_file for path in as_list(listed)],
        train_rows=values.train_rows,
    )
    return run_config(values, **named, **changes), options
