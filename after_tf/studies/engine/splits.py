"""Which rows train, which choose and which report."""

import dataclasses
import functools
import re
from pathlib import PurePath

from after_tf.config.run_config import RunConfig
from after_tf.data.leaks import leave_out_leaks
from after_tf.data.own_files import read_labelled
from after_tf.data.own_files.scoring_files import files_in
from after_tf.data.run_data import load_labelled
from after_tf.data.subsets import with_test_split
from after_tf.data.tables.table import unique_names
from after_tf.data.task import TaskData
from after_tf.errors import InputError
from after_tf.storage.disk import local_path
from after_tf.studies.engine.options import StudyOptions


def load_splits(
    config: RunConfig, options: StudyOptions, *, hold_out: bool
) -> tuple[TaskData, list[str]]:
    """The data with a split for each shift file, and the names of those splits.

    With `hold_out`, data that lacks a test split gets one: its dev split takes that part, and some
    of its training rows take dev's.
    """
    if config.strategy == "multi_worker":
        raise InputError(
            "A study shares out whole runs. In place of --strategy=multi_worker, start the same "
            "command on each machine, with one shared --output_dir."
        )
    if config.train_on:
        raise InputError("--train_on does nothing in a study, which needs its held-out rows.")
    data = load_labelled(config)
    splits, findings = dict(data.splits), list(data.findings)
    read = functools.partial(read_labelled, task=data.task)
    if options.test_file:
        splits["test"], found = read(options.test_file, **config.reading)
        findings += found
    if hold_out:
        data = with_test_split(dataclasses.replace(data, splits=splits, findings=tuple(findings)))
        splits, findings = dict(data.splits), list(data.findings)
    if (options.train_rows or 0) > len(splits["train"]):
        raise InputError(f"--train_rows is at most {len(splits['train'])} for this data.")

    paths = files_in([local_path(path) for path in options.shift_file])
    taken = ["auxiliary", "test", "shift", "domain", *(name for name in splits if name != "test")]
    stems = [re.sub(r"\W", "_", PurePath(path.name.removesuffix(".gz")).stem) for path in paths]
    names = [re.sub(r"\W+", "_", name) for name in unique_names([*taken, *stems])[len(taken) :]]
    for name, path in zip(names, paths, strict=True):
        splits[name], found = read(path, **config.reading)
        findings += found
    given = {name: splits[name] for name in (["test"] if options.test_file else []) + names}
    if given:
        findings += leave_out_leaks(data.task, {"train": splits["train"], **given}, carved=())[1]
    return dataclasses.replace(data, splits=splits, findings=tuple(findings)), names
