"""What a user can say about their files. Whatever is None is found from the content."""

import dataclasses
from pathlib import Path

from after_tf.data.task import TaskType


@dataclasses.dataclass(frozen=True, kw_only=True)
class FileOptions:
    """The data flags of `train`. A column is given by name or by 0-based position."""

    train_file: Path | None = None
    dev_file: Path | None = None
    test_file: Path | None = None
    text_columns: tuple[str, ...] | None = None
    entity_column: str | None = None
    label_column: str | None = None
    task_type: TaskType | None = None
    label_separator: str | None = None
    header: bool | None = None
    encoding: str | None = None
    group_column: str | None = None
    time_column: str | None = None
    normalize_tweets: bool = False
