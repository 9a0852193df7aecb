"""The options that say which text a run reads."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from after_tf.config import in_memory
from after_tf.config.option import Check, PathLike, as_list, as_sources, one_of, option
from after_tf.config.reading_options import ReadingOptions
from after_tf.errors import InputError
from after_tf.tasks import TASK_TYPES

OWN_FILE = Check("--train_file", lambda config: config.train_sources)
_TO_SPLIT = Check(
    "a --train_file to split, and so no --dev_file",
    lambda config: config.train_sources and not config.dev_file,
)
_SOURCES: dict[str, Callable[[Any], Any]] = {
    "train_file": lambda value: in_memory.as_labelled_sources(value, "train"),
    "dev_file": lambda value: in_memory.as_labelled_source(value, "dev"),
    "test_file": lambda value: in_memory.as_labelled_source(value, "test"),
    "deployment_file": lambda value: in_memory.as_source(value, "deployment"),
    "unlabelled": lambda value: in_memory.as_source(value, "unlabelled"),
    "label_descriptions": in_memory.as_descriptions,
    "auxiliary": in_memory.as_corpora,
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class FileOptions(ReadingOptions):
    """Your own files.

    A column is given by name or by 0-based position. Whatever is None is found from the content.
    """

    train_file: Sequence[PathLike] | in_memory.Source | None = option(
        None,
        "Your labelled texts: CSV, JSON, Parquet, a spreadsheet, an annotation tool's export or a "
        "folder for each class. Several, comma-separated, are read as one.",
    )
    dev_file: PathLike | None = option(
        None, "Chooses the checkpoint. Default: a tenth of the training file.", needs=OWN_FILE
    )
    test_file: PathLike | None = option(
        None, "Is only scored. Default: another tenth, unless --dev_file is given.", needs=OWN_FILE
    )
    text_columns: str | Sequence[str | int] | None = option(
        None, "Names or 0-based positions; two make a pair. Found when obvious.", needs=OWN_FILE
    )
    entity_column: str | int | None = option(
        None, "Names what in the text a row's label is about, such as a company.", needs=OWN_FILE
    )
    label_column: str | int | Sequence[str | int] | None = option(
        None,
        "A name or 0-based position; or several, comma-separated, with 1 or 0 for a label each. "
        "Found when obvious.",
        needs=OWN_FILE,
    )
    task_type: str | None = option(
        None,
        f"{', '.join(TASK_TYPES)}. Inferred from the labels.",
        check=one_of(TASK_TYPES),
        needs=OWN_FILE,
    )
    label_separator: str | None = option(
        None, "What stands between the labels of one row, for multi-label.", needs=OWN_FILE
    )
    group_column: str | int | None = option(
        None, "Rows with the same value here share a split.", needs=OWN_FILE
    )
    time_column: str | int | None = option(
        None, "The newest rows by this column are held out.", needs=_TO_SPLIT
    )
    keep_leaks: bool = option(
        False, "Keeps near-copies of training rows in the splits made of your file.", needs=OWN_FILE
    )
    normalize_tweets: bool | None = option(
        None,
        "Replaces links by URL and @names by MENTION, in the export too. Default: on for "
        "hate_speech.",
        phrase="links and @names replaced",
    )

    splits_off_test: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._name_data_in_memory()
        super().__post_init__()

    def _name_data_in_memory(self) -> None:
        for name, convert in _SOURCES.items():
            if (value := getattr(self, name, None)) is not None:
                object.__setattr__(self, name, convert(value))

    @property
    def train_sources(self) -> list[PathLike]:
        """Each source of `train_file`. Empty for a named task."""
        return as_sources(self.train_file)


@dataclasses.dataclass(frozen=True, kw_only=True)
class DataOptions(FileOptions):
    """Named tasks and other text."""

    task: str | None = option(None, "A named task, in place of --train_file: {tasks}.")
    data_dir: PathLike | None = option(
        None,
        "Local copies of named tasks and corpora. Default: $AFTER_TF_DATA_DIR; without it they "
        "are downloaded.",
    )
    label_descriptions: PathLike | None = option(
        None, "A table of label and description, for labels whose names say little."
    )
    unlabelled: PathLike | None = option(
        None, "A file of texts of the task's own kind, without labels, to learn from as well."
    )
    auxiliary: str | Sequence[PathLike] | None = option(
        None,
        "Unlabelled text for AFTER, comma-separated: {corpora}, or files. none is plain "
        "fine-tuning. Default: news for a named task, none for your own files.",
    )
    deployment_file: PathLike | None = option(
        None, "Unlabelled rows of the kind that the model will meet, in place of --auxiliary."
    )

    def __post_init__(self) -> None:
        self._name_data_in_memory()
        if bool(self.task) == bool(self.train_sources):
            raise InputError(
                "Give either --train_file, with your own labelled text, or a named task such as "
                "--task=demo."
            )
        if self.deployment_file and self.auxiliary is not None:
            raise InputError("--deployment_file takes the place of --auxiliary. Give one of them.")
        if "none" in self.auxiliary_sources:
            raise InputError("--auxiliary=none cannot be combined with a corpus.")
        super().__post_init__()

    @property
    def reads_own_files(self) -> bool:
        others = (self.unlabelled, self.deployment_file, self.label_descriptions, self.auxiliary)
        return bool(self.train_sources) or any(each is not None for each in others)

    @property
    def corpus_reading(self) -> dict[str, Any]:
        """The reading options that are not about the layout of the labelled files."""
        return {"encoding": self.encoding, "skip_bad_rows": self.skip_bad_rows}

    @property
    def data_folder(self) -> str | None:
        return os.fspath(self.data_dir or os.environ.get("AFTER_TF_DATA_DIR", "")) or None

    @property
    def auxiliary_sources(self) -> tuple[str, ...]:
        """Corpus names and files. Empty for plain fine-tuning."""
        if self.deployment_file:
            return (os.fspath(self.deployment_file),)
        if self.auxiliary is None:
            if self.train_sources:  # We do not know their language, or what licences they allow.
                return ()
            return ("demo",) if self.task == "demo" else ("news",)
        if isinstance(self.auxiliary, in_memory.InMemory):
            return (self.auxiliary,)
        sources = tuple(as_list(self.auxiliary))
        return () if sources == ("none",) else sources
