"""All the text that a run trains on and is scored on, from wherever its configuration says."""

import dataclasses
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from after_tf.config.run_config import RunConfig
from after_tf.data.auxiliary import iter_corpus, sample_auxiliary
from after_tf.data.catalogue.named_tasks import load_task
from after_tf.data.entities import grouped_by_text
from after_tf.data.findings import Finding
from after_tf.data.label_descriptions import read_descriptions
from after_tf.data.leaks import leave_out_leaks
from after_tf.data.own_files import load_files
from after_tf.data.task import TaskData
from after_tf.data.text_hashes import hash_keys
from after_tf.data.unlabelled import Columns, not_held_out, read_unlabelled, sample_deployment, take


@dataclasses.dataclass(frozen=True, eq=False)
class RunData:
    """Labelled rows, and texts without labels.

    Attributes:
        auxiliary: A list of texts, two lists if each row has a second text or an entity, or none.
        auxiliary_corpora: The position of each one's corpus, if there are several.
        unlabelled: A list for each of the task's text columns, or none.
    """

    labelled: TaskData
    auxiliary: tuple[list[str], ...] = ()
    auxiliary_corpora: list[int] = dataclasses.field(default_factory=list)
    unlabelled: Columns = ()

    @property
    def auxiliary_texts(self) -> list[str]:
        return [text for column in self.auxiliary for text in column]

    def in_fixed_order(self) -> "RunData":
        """With each split's rows in an order that follows from their content alone."""
        splits = {}
        for name, split in self.labelled.splits.items():
            exact = hash_keys(map("\n".join, zip(*split.texts, strict=True)))
            splits[name] = split.take(np.lexsort((split.label_ids(), exact)))
        return dataclasses.replace(self, labelled=dataclasses.replace(self.labelled, splits=splits))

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
        return dataclasses.replace(self, labelled=labelled)


def load_run_data(config: RunConfig) -> RunData:
    return add_texts(load_labelled(config), config)


def add_texts(labelled: TaskData, config: RunConfig) -> RunData:
    """With all the text that has no labels, less whatever is in a split other than train."""
    data = _add_auxiliary(labelled, config)
    if not config.unlabelled:
        return data
    columns, notes = read_unlabelled(config.unlabelled, config, labelled)
    labelled = _with_findings(data.labelled, notes)
    return dataclasses.replace(data, labelled=labelled, unlabelled=columns)


def _add_auxiliary(labelled: TaskData, config: RunConfig) -> RunData:
    """With a sample of the auxiliary text that is as large as the training split."""
    sources, rows = config.auxiliary_sources, len(labelled.splits["train"])
    if config.deployment_file:
        columns, notes = sample_deployment(config.deployment_file, config, labelled, rows)
        return RunData(_with_findings(labelled, notes), columns)
    if not sources:
        return RunData(labelled)
    sample = sample_auxiliary(sources, rows, config.seed, data_dir(config), **config.corpus_reading)
    columns = (sample.texts,)
    kept, notes = not_held_out(labelled, columns, ", ".join(sources), needed_by="--auxiliary")
    corpora = sample.corpus_ids[kept].tolist() if len(sources) > 1 else []
    labelled = _with_findings(labelled, (*sample.findings, *notes))
    return RunData(labelled, take(columns, kept), corpora)


def _with_findings(data: TaskData, more: Iterable[Finding]) -> TaskData:
    new = [finding for finding in more if finding not in data.findings]
    return dataclasses.replace(data, findings=(*data.findings, *new))


def require_auxiliary(config: RunConfig) -> None:
    """Refuses an unknown corpus or a missing file, without reading either."""
    for source in config.auxiliary_sources:
        iter_corpus(source, data_dir(config))


def load_labelled(config: RunConfig) -> TaskData:
    if config.task:
        data = load_task(config.task, data_dir(config))
        _, leaks = leave_out_leaks(data.task, data.splits, carved=())
        data = dataclasses.replace(data, findings=(*data.findings, *leaks))
    else:
        data = load_files(config)
    if config.normalize_tweets is not None:
        task = dataclasses.replace(data.task, normalize_tweets=config.normalize_tweets)
        data = dataclasses.replace(data, task=task)
    if config.label_descriptions:
        described = read_descriptions(config.label_descriptions, data.task, config.encoding)
        data = dataclasses.replace(data, label_descriptions=described)
    if not data.task.has_entity:
        return data
    splits = {name: grouped_by_text(data.task, split) for name, split in data.splits.items()}
    return dataclasses.replace(data, splits=splits)


def data_dir(config: RunConfig) -> Path | None:
    return Path(config.data_folder).expanduser() if config.data_folder else None
