"""Everything that can be decided about a run before TensorFlow starts."""

import dataclasses
import importlib.metadata
import os
import platform
from pathlib import Path
from typing import Any

import numpy as np

import after_tf
from after_tf.backbones.checkpoint import Checkpoint, find_checkpoint, preview_checkpoint
from after_tf.config.option import PathLike
from after_tf.config.recipes import TRAINED_SPLITS
from after_tf.config.run_config import RunConfig
from after_tf.config.settings import Facts, Settings, resolve, splits_to_learn
from after_tf.config.training_options import LONGEST_IN_WINDOWS
from after_tf.data.auxiliary import CORPORA
from after_tf.data.catalogue.named_tasks import TASKS
from after_tf.data.catalogue.one_file_tasks import OneFileTask
from after_tf.data.checks import check_data
from after_tf.data.entities import stand_in_entities
from after_tf.data.findings import Finding, about_file
from after_tf.data.label_values import find_label_values
from after_tf.data.run_data import (
    RunData,
    add_texts,
    load_labelled,
    load_run_data,
    require_auxiliary,
)
from after_tf.data.shaping import crop_like, shape_like
from after_tf.data.subsets import joined
from after_tf.data.task import TaskData
from after_tf.errors import InputError
from after_tf.storage import digests
from after_tf.storage.disk import local_path
from after_tf.storage.run_folder import FORMAT_VERSION, RunFolder, task_entries
from after_tf.tasks.targets import Targets
from after_tf.training.auto_backbone import candidates, choose_backbone
from after_tf.training.backbone_checks import check_backbone
from after_tf.training.seen import leave_out_seen, seen_besides_train, teacher_met_dev
from after_tf.training.teacher import Teacher, find_teacher, teacher_fingerprint

_BYTES_A_TOKEN = 4
_FITTED_HEADS_FORMAT = 5
_LIBRARIES = ("tensorflow", "tensorflow-text", "keras", "keras-nlp", "numpy")


@dataclasses.dataclass(frozen=True, eq=False)
class RunPlan:
    """A run's data, checkpoint and settings.

    Attributes:
        auxiliary: A list of texts, two lists for pairs, or none.
        domains: Each auxiliary row's: 1 or, with separate domains, its corpus's number from 1 up.
        unlabelled: A list for each of the task's text columns, or none.
        also_seen: Hashes of the texts that have a part in the model, besides the training rows
            and `unlabelled`.
        backbone_reason: Why the backbone was chosen, unless it was named.
        identity: The entries of config.json that must be equal for a folder to be resumed. Paths
            and devices are not among them, so a run can move.
    """

    config: RunConfig
    settings: Settings
    data: TaskData
    auxiliary: tuple[list[str], ...]
    domains: np.ndarray
    unlabelled: tuple[list[str], ...]
    findings: tuple[Finding, ...]
    targets: Targets
    checkpoint: Checkpoint
    backbone_reason: str | None
    teacher: Teacher | None
    also_seen: np.ndarray
    identity: dict[str, Any]
    folder: RunFolder

    @property
    def self_trains(self) -> bool:
        return bool(self.unlabelled) and not self.teacher

    def unlabelled_sample(self, most: int) -> list[list[str]]:
        """Evenly spaced rows."""
        return [column[:: len(column) // most + 1] for column in self.unlabelled]

    def record(self, precision: str) -> dict[str, Any]:
        """The whole of config.json."""
        from after_tf.evaluation.assessment import label_prior  # SciPy is slow for a dry run.

        versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
        return {
            "format_version": FORMAT_VERSION,
            "task": self.data.task.name,
            **self.identity,
            "precision": precision,
            "epochs": self.settings.steps / self.settings.steps_per_epoch,
            "backbone": self.checkpoint.name,
            "backbone_reason": self.backbone_reason,
            "backbone_revision": self.checkpoint.revision,
            "auxiliary": list(self.config.auxiliary_sources),
            "auxiliary_rows": len(self.domains),
            "unlabelled": self.config.unlabelled and os.fspath(self.config.unlabelled),
            "unlabelled_rows": len(self.unlabelled[0]) if self.unlabelled else 0,
            "teacher": self.config.teacher and os.fspath(self.config.teacher),
            "teacher_met_dev": teacher_met_dev(self.data, self.teacher),
            "splits": {name: len(split) for name, split in self.data.splits.items()},
            "sources": {name: split.source for name, split in self.data.splits.items()},
            "split_method": _split_method(self.config),
            "label_prior": label_prior(self.data.task, self.data.splits["train"].labels),
            "class_weights": self.targets.class_weights,
            "strategy": self.config.strategy,
            "accumulation_steps": self.config.batch_parts(self.settings),
            "checkpoint_steps": self.config.checkpoint_steps,
            "versions": {
                "after_tf": after_tf.__version__,
                "python": platform.python_version(),
                **versions,
            },
        }


def plan_run(
    config: RunConfig,
    run_data: RunData | None = None,
    checkpoint: Checkpoint | None = None,
    *,
    keep_seen: bool = False,
) -> RunPlan:
    """`run_data` and `checkpoint` stand in for those that `config` names.

    `keep_seen` is for a study, which leaves the same rows out of the scores of all its runs.
    """
    stored, reason = _stored_config(config), None
    if stored.get("format_version", FORMAT_VERSION) < _FITTED_HEADS_FORMAT:
        config = config.with_first_defaults()
    config = _with_idle_leaks_kept(config)
    run_data = run_data or load_run_data(config)
    data = run_data.labelled
    teacher = find_teacher(config.teacher, data)
    if checkpoint is None:
        earlier = stored.get("backbone")
        kept = earlier if earlier in candidates(config) else None
        choice = choose_backbone(config, run_data, kept)
        commit = stored.get("backbone_revision") if choice.name == earlier else None
        checkpoint, reason = find_checkpoint(choice.name, commit=commit), choice.reason
    settings = settle(config, run_data, checkpoint)
    identity = identify(settings, run_data, checkpoint, config.teacher)
    if values := find_label_values(config.train_sources, data.task):
        identity["label_values"] = values
    data = _as_trained(data, config, settings.train_on)
    if not keep_seen:
        data = leave_out_seen(data, [checkpoint.folder], teacher)
    findings = check_data(data, run_data.auxiliary_texts)
    findings += check_backbone(checkpoint, data, begun=bool(stored))
    name = f"{data.task.name}-{digests.of_value(identity)[:10]}"
    domains = np.ones(len(run_data.auxiliary[0]) if run_data.auxiliary else 0, np.int32)
    if settings.separate_domains:
        domains += run_data.auxiliary_corpora
    return RunPlan(
        config,
        settings,
        data,
        _auxiliary_columns(run_data, settings),
        domains,
        run_data.unlabelled,
        findings,
        data.targets(balance=settings.balance, standardize=settings.standardize_scores),
        checkpoint,
        reason,
        teacher,
        seen_besides_train(run_data, checkpoint.folder, teacher),
        identity,
        RunFolder(local_path(config.output_dir or Path("runs", name))),
    )


def settle(config: RunConfig, run_data: RunData, checkpoint: Checkpoint) -> Settings:
    """The settings, once the flags are known to suit this task and backbone."""
    data = run_data.labelled
    task, rows = data.task, len(data.splits["train"])
    if run_data.unlabelled and not (config.teacher or task.task_type.has_classes):
        raise InputError("For scores, --unlabelled needs a --teacher: self-training needs classes.")
    texts = data.splits["train"].take(np.arange(0, rows, rows // 2000 + 1)).texts
    lengths = np.sum([[len(text.encode(errors="replace")) for text in each] for each in texts], 0)
    facts = _with_data(backbone_facts(checkpoint, rows), config, data)
    facts = dataclasses.replace(
        facts,
        unlabelled_rows=len(run_data.unlabelled[0]) if run_data.unlabelled else 0,
        longest_row=max(checkpoint.max_length, LONGEST_IN_WINDOWS * facts.single_texts),
        long_row=0 if task.has_entity else int(np.quantile(lengths, 0.95)) // _BYTES_A_TOKEN,
    )
    return resolve(dataclasses.replace(config, backbone=checkpoint.name), facts)


def _with_data(facts: Facts, config: RunConfig, data: TaskData) -> Facts:
    task, sizes = data.task, {name: len(split) for name, split in data.splits.items()}
    return dataclasses.replace(
        facts,
        dev_rows=sizes.get("dev", 0),
        test_rows=0 if config.test_file else sizes.get("test", 0),
        dev_is_ours=bool(config.train_sources and not config.dev_file and "dev" in sizes),
        outputs=task.num_outputs,
        has_classes=task.task_type.has_classes,
        multi_label=task.task_type.several_labels_a_row,
        is_pair=task.is_pair,
        single_texts=len(task.text_columns) == 1,
    )


def _with_idle_leaks_kept(config: RunConfig) -> RunConfig:
    """With --train_on=all, no score is left for them to flatter."""
    idle = config.train_on == "all" and config.train_sources
    return dataclasses.replace(config, keep_leaks=True) if idle else config


def _stored_config(config: RunConfig) -> dict[str, Any]:
    folder = RunFolder(local_path(config.output_dir or ""))
    return folder.read_config() if config.output_dir and folder.config.exists() else {}


def _as_trained(data: TaskData, config: RunConfig, train_on: str) -> TaskData:
    """With the splits that --train_on names as one."""
    splits = dict(data.splits)
    if added := [splits.pop(name) for name in _also_trained(data, config, train_on)]:
        splits["train"] = joined([splits["train"], *added])
    return dataclasses.replace(data, splits=splits)


def _also_trained(data: TaskData, config: RunConfig, train_on: str) -> list[str]:
    given = ["test"] if config.test_file else []
    return [name for name in TRAINED_SPLITS[train_on] if name in data.splits and name not in given]


def backbone_facts(checkpoint: Checkpoint, rows: int) -> Facts:
    return Facts(
        rows=rows,
        trained_pooling=checkpoint.pooling,
        family=checkpoint.family,
        layers=checkpoint.num_layers,
        width=checkpoint.width,
        longest=checkpoint.max_length,
        longest_row=checkpoint.max_length,
        supports_lora=checkpoint.supports_lora,
        can_lowercase=checkpoint.can_lowercase,
    )


def identify(
    settings: Settings, data: RunData, checkpoint: Checkpoint, teacher: PathLike | None
) -> dict[str, Any]:
    taught = {"teacher": teacher_fingerprint(teacher)} if teacher else {}
    identity = {
        **task_entries(data.labelled.task),
        **dataclasses.asdict(settings),
        "backbone_fingerprint": checkpoint.fingerprint,
        "data_fingerprints": digests.of_data(data) | taught,
    }
    del identity["task"]  # For users' own data it is the name of a file.
    identity["requested_precision"] = identity.pop("precision")
    return identity


def _auxiliary_columns(data: RunData, settings: Settings) -> tuple[list[str], ...]:
    """Pairs are cropped here, by words. Single texts are cropped by tokens, batch by batch."""
    rows, columns = data.labelled.splits["train"].texts, data.auxiliary
    if len(columns) == 1 and data.labelled.task.has_entity:
        return columns[0], stand_in_entities(columns[0])
    if len(columns) == 1 and settings.pair_auxiliary:
        return shape_like(columns[0], rows, crop=settings.crop_auxiliary)
    if len(columns) == 2 and data.labelled.task.is_pair and settings.crop_auxiliary:
        return crop_like(columns, rows)
    return columns


def dry_run(config: RunConfig) -> dict[str, Any]:
    """What training would read. No weights or corpora are downloaded, and no model loaded."""
    data = load_labelled(_with_idle_leaks_kept(config))
    task, splits = data.task, data.splits
    named_corpus = CORPORA.keys() & config.auxiliary_sources
    run_data = add_texts(data, config.without_auxiliary() if named_corpus else config)
    data = run_data.labelled
    require_auxiliary(config)
    train_on = splits_to_learn(config, _with_data(Facts(rows=len(splits["train"])), config, data))
    choice, teacher = choose_backbone(config, run_data), find_teacher(config.teacher, data)
    trained = _as_trained(data, config, train_on)
    findings = check_data(leave_out_seen(trained, [choice.name], teacher))
    if config.backbone and not choice.reason and (checkpoint := preview_checkpoint(choice.name)):
        settle(config, run_data, checkpoint)
        findings += check_backbone(checkpoint, data)
    if added := _also_trained(data, config, train_on):
        statement = (
            f"the {' and '.join(added)} rows will be trained on too, which makes "
            f"{sum(len(splits[name]) for name in ('train', *added)):,}, and dev's scores will come "
            "from cross-validation; --train_on=train holds them out"
        )
        findings += (about_file("train_on", statement, splits["train"].source),)
    return {
        "task": task.name,
        "task_type": task.task_type.name,
        "text_columns": list(task.text_columns),
        "has_entity": task.has_entity,
        "label_column": task.label_column,
        "layout": data.layout,
        "rows_read": data.rows_read,
        "label_counts": dict(data.label_counts),
        "splits": {name: len(split) for name, split in splits.items()},
        **({"split_times": dict(data.split_times)} if data.split_times else {}),
        "train_on": train_on,
        "backbone": dataclasses.asdict(choice),
        "auxiliary": list(config.auxiliary_sources),
        "unlabelled_rows": len(run_data.unlabelled[0]) if run_data.unlabelled else 0,
        "checks": [dataclasses.asdict(finding) for finding in findings],
    }


def _split_method(config: RunConfig) -> str:
    if isinstance(TASKS.get(config.task or ""), OneFileTask):
        return "by a hash of the text, keeping the class shares"
    if config.task or config.dev_file:
        return "as given"
    if config.time_column is not None:
        return f"newest rows held out, by {config.time_column}"
    return f"by a hash of {'the text' if config.group_column is None else config.group_column}"
