"""What a study takes beyond the flags of one run."""

import dataclasses
from collections.abc import Sequence

from after_tf.config import PathLike
from after_tf.errors import InputError


@dataclasses.dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """The flags of the same names.

    Attributes:
        seeds: How many, counting up from the configuration's.
        test_file: The test split of a named task.
        shift_files: Labelled files, or folders of them, from other domains.
        train_rows: Trains on this many rows, drawn anew for each seed.
    """

    seeds: int
    test_file: PathLike | None = None
    shift_files: Sequence[PathLike] = ()
    train_rows: int | None = None

    def __post_init__(self) -> None:
        if not 0 < self.seeds <= 1000:
            raise InputError(f"--seeds is a number of seeds from 1 to 1,000, not {self.seeds}.")
        if self.train_rows is not None and self.train_rows < 2:
            raise InputError(f"--train_rows must be 2 or more, not {self.train_rows}.")
