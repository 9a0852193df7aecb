"""What a study takes beyond the flags of one run."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from after_tf.config.option import Options, PathLike, at_least, between, option
from after_tf.config.run_config import RunConfig


@dataclasses.dataclass(frozen=True, kw_only=True)
class StudyOptions(Options):
    """The study."""

    seeds: int = option(
        5,
        "How many seeds each way of training gets. Raise it later to add more.",
        check=between(1, 1000),
    )
    test_file: PathLike | None = option(None, "Is only scored. A named task can have one too.")
    shift_file: Sequence[PathLike] = option(
        (), "Labelled files from other domains, or folders of them, to be scored too."
    )
    train_rows: int | None = option(
        None, "Trains on this many of the rows, drawn anew for each seed.", check=at_least(2)
    )
    output_dir: PathLike | None = option(
        None, "The study's folder; the same command resumes it. Default: under studies/."
    )


def split_flags(given: Mapping[str, Any]) -> tuple[RunConfig, dict[str, Any]]:
    """A named task's --test_file is the study's. That of your own files is the run's."""
    without = {**given, "test_file": None}
    return (
        (RunConfig.pick(without), dict(given))
        if "task" in given
        else (RunConfig.pick(given), without)
    )
