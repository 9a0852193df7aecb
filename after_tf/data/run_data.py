"""All the text that a run trains on and is scored on, from wherever its configuration says."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

import numpy as np

from after_tf.config import FILE_OPTIONS, RunConfig, as_list
from after_tf.data.auxiliary import sample_auxiliary
from after_tf.data.catalogue import load_task
from after_tf.data.own_files import FileOptions, load_files
from after_tf.data.task import TaskData
from after_tf.data.text_hashes import hash_keys


@dataclasses.dataclass(frozen=True, eq=False)
class RunData:
    labelled: TaskData
    auxiliary: list[str]

    def in_fixed_order(self) -> "RunData":
        """With each split's rows in an order that follows from their content alone."""
        splits = {}
        for name, split in self.labelled.splits.items():
            exact = hash_keys(map("\n".join, zip(*split.texts, strict=True)))
            splits[name] = split.take(np.lexsort((split.label_ids(), exact)))
        return RunData(dataclasses.replace(self.labelled, splits=splits), self.auxiliary)

    def renamed(self, rename: Callable[[str], str]) -> "RunData":
        """With other names for the files that it was read from."""
        splits = {
            name: dataclasses.replace(split, source=rename(split.source))
            for name, split in self.labelled.splits.items()
        }
        findings = tuple(
            dataclasses.replace(each, source=rename(each.source), message=rename(each.message))
            for each in self.labelled.findings
        )
        labelled = dataclasses.replace(self.labelled, splits=splits, findings=findings)
        return RunData(labelled, self.auxiliary)


def load_run_data(config: RunConfig) -> RunData:
    labelled = load_labelled(config)
    if not config.auxiliary_sources:
        return RunData(labelled, [])
    rows = len(labelled.splits["train"])
    sample = sample_auxiliary(config.auxiliary_sources, rows, config.seed, data_dir(config))
    return RunData(labelled, sample.texts)


def load_labelled(config: RunConfig) -> TaskData:
    if config.task:
        return load_task(config.task, data_dir(config))
    options = {name: value for name in FILE_OPTIONS if (value := getattr(config, name)) is not None}
    for name, value in options.items():
        if name.endswith("_file"):
            options[name] = Path(value).expanduser()
        elif name.endswith("_column"):
            options[name] = str(value)
        elif name == "text_columns":
            options[name] = tuple(as_list(value))
    return load_files(FileOptions(**options))


def data_dir(config: RunConfig) -> Path | None:
    return Path(config.data_folder).expanduser() if config.data_folder else None
