"""What every study takes beyond the flags of one run."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

from after_tf.config.option import Options, PathLike, at_least, between, option
from after_tf.config.run_config import RunConfig


def seeds_option(default: int, what: str) -> Any:
    return option(default, f"How many {what}. Raise it later to add more.", check=between(1, 1000))


@dataclasses.dataclass(frozen=True, kw_only=True)
class ScoringOptions(Options):
    """The rows that are scored."""

    test_file: PathLike | None = option(None, "Is only scored. A named task can have one too.")

    @classmethod
    def pick_with_run(cls, given: Mapping[str, Any]) -> tuple[RunConfig, Self]:
        """A named task's --test_file is the study's. That of your own files is the run's."""
        without = {**given, "test_file": None}
        if "task" in given:
            return RunConfig.pick(without), cls.pick(given)
        return RunConfig.pick(given), cls.pick(without)


@dataclasses.dataclass(frozen=True, kw_only=True)
class StudyOptions(ScoringOptions):
    """The study."""

    seeds: int = seeds_option(5, "seeds each way of training gets")
    shift_file: Sequence[PathLike] = option(
        (), "Labelled files from other domains, or folders of them, to be scored too."
    )
    train_rows: int | None = option(
        None, "Trains on this many of the rows, drawn anew for each seed.", check=at_least(2)
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class TuneOptions(StudyOptions):
    """The trials."""

    seeds: int = seeds_option(3, "seeds each trial gets")


@dataclasses.dataclass
class FolderFlag:
    """The results."""

    output_dir: str = option(None, "The study's folder. Default: under studies/.")
