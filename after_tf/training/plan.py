"""Everything that can be decided about a run before TensorFlow starts."""

import dataclasses
import hashlib
import importlib.metadata
import json
import platform
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import after_tf
from after_tf.backbones.checkpoint import Checkpoint, find_checkpoint
from after_tf.config import FILE_OPTIONS, RunConfig, Settings, as_list, resolve
from after_tf.data.auxiliary import iter_corpus, sample_auxiliary
from after_tf.data.catalogue import load_task
from after_tf.data.checks import check_data
from after_tf.data.findings import Finding
from after_tf.data.own_files import FileOptions, load_files
from after_tf.data.task import TaskData
from after_tf.runs.folder import FORMAT_VERSION, RunFolder, task_entries
from after_tf.runs.storage import local_path
from after_tf.training.targets import Targets, choose_targets

_LIBRARIES = ("tensorflow", "tensorflow-text", "keras", "keras-nlp", "numpy")


@dataclasses.dataclass(frozen=True, eq=False)
class RunPlan:
    """A run's data, checkpoint and settings.

    Attributes:
        identity: The entries of config.json that must be equal for a folder to be resumed. Paths
            and devices are not among them, so a run can move.
    """

    config: RunConfig
    settings: Settings
    data: TaskData
    auxiliary: list[str]
    findings: tuple[Finding, ...]
    targets: Targets
    checkpoint: Checkpoint
    identity: dict[str, Any]
    folder: RunFolder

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
            "backbone_revision": self.checkpoint.revision,
            "auxiliary": list(self.config.auxiliary_sources),
            "auxiliary_rows": len(self.auxiliary),
            "splits": {name: len(split) for name, split in self.data.splits.items()},
            "sources": {name: split.source for name, split in self.data.splits.items()},
            "split_method": _split_method(self.config),
            "label_prior": label_prior(self.data.task, self.data.splits["train"].labels),
            "class_weights": self.targets.class_weights,
            "strategy": self.config.strategy,
            "checkpoint_steps": self.config.checkpoint_steps,
            "versions": {
                "after_tf": after_tf.__version__,
                "python": platform.python_version(),
                **versions,
            },
        }


def plan_run(config: RunConfig) -> RunPlan:
    data = _load_data(config)
    rows = len(data.splits["train"])
    auxiliary = _sample(config, rows)
    findings = check_data(data, auxiliary)
    checkpoint = find_checkpoint(config.backbone_name)
    settings = resolve(config, rows=rows, width=checkpoint.width, longest=checkpoint.max_length)

    fingerprints = {
        name: _fingerprint([*split.texts, split.labels.tolist()])
        for name, split in data.splits.items()
    }
    if auxiliary:
        fingerprints["auxiliary"] = _fingerprint([auxiliary])
    identity = {
        **task_entries(data.task),
        **dataclasses.asdict(settings),
        "backbone_fingerprint": checkpoint.fingerprint,
        "data_fingerprints": fingerprints,
    }
    del identity["task"]  # For users' own data it is the name of a file.
    identity["requested_precision"] = identity.pop("precision")
    name = f"{data.task.name}-{_fingerprint([sorted(identity.items())])[:10]}"
    folder = RunFolder(local_path(config.output_dir or Path("runs", name)))
    targets = choose_targets(data.task, data.splits["train"], settings)
    return RunPlan(
        config, settings, data, auxiliary, findings, targets, checkpoint, identity, folder
    )


def dry_run(config: RunConfig) -> dict[str, Any]:
    """What training would read. No model is loaded, and no auxiliary corpus downloaded."""
    data = _load_data(config)
    task, splits = data.task, data.splits
    for source in config.auxiliary_sources:
        iter_corpus(source, _data_dir(config))  # Refuses an unknown name or a missing file.
    return {
        "task": task.name,
        "task_type": task.task_type,
        "text_columns": list(task.text_columns),
        "label_column": task.label_column,
        "rows_read": data.rows_read,
        "label_counts": dict(data.label_counts),
        "splits": {name: len(split) for name, split in splits.items()},
        "auxiliary": list(config.auxiliary_sources),
        "checks": [dataclasses.asdict(finding) for finding in check_data(data)],
    }


def _data_dir(config: RunConfig) -> Path | None:
    return Path(config.data_folder).expanduser() if config.data_folder else None


def _load_data(config: RunConfig) -> TaskData:
    if config.task:
        return load_task(config.task, _data_dir(config))
    options = {name: value for name in FILE_OPTIONS if (value := getattr(config, name)) is not None}
    for name, value in options.items():
        if name.endswith("_file"):
            options[name] = Path(value).expanduser()
        elif name.endswith("_column"):
            options[name] = str(value)
        elif name == "text_columns":
            options[name] = tuple(as_list(value))
    return load_files(FileOptions(**options))


def _split_method(config: RunConfig) -> str:
    if config.task or config.dev_file:
        return "as given"
    if config.time_column is not None:
        return f"newest rows held out, by {config.time_column}"
    return f"by a hash of {'the text' if config.group_column is None else config.group_column}"


def _sample(config: RunConfig, rows: int) -> list[str]:
    if not config.auxiliary_sources:
        return []
    return sample_auxiliary(config.auxiliary_sources, rows, config.seed, _data_dir(config)).texts


def _fingerprint(columns: Iterable[list[Any]]) -> str:
    digest = hashlib.sha256()
    for column in columns:
        for start in range(0, len(column), 4096):
            digest.update(json.dumps(column[start : start + 4096]).encode())
    return digest.hexdigest()
