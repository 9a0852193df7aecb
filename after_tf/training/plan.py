"""Everything that can be decided about a run before TensorFlow starts."""

import dataclasses
import hashlib
import importlib.metadata
import json
import platform
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import after_tf
from after_tf.backbones.checkpoint import Checkpoint, find_checkpoint
from after_tf.config import RunConfig, Settings, resolve
from after_tf.data.auxiliary import iter_corpus, sample_auxiliary
from after_tf.data.catalogue import load_task
from after_tf.data.task import TaskData
from after_tf.evaluation.predictions import spell
from after_tf.runs.folder import FORMAT_VERSION, RunFolder, task_entries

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
    checkpoint: Checkpoint
    identity: dict[str, Any]
    folder: RunFolder

    def record(self, precision: str) -> dict[str, Any]:
        """The whole of config.json."""
        versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
        return {
            "format_version": FORMAT_VERSION,
            **self.identity,
            "precision": precision,
            "epochs": self.settings.steps / self.settings.steps_per_epoch,
            "backbone": self.checkpoint.name,
            "auxiliary": list(self.config.auxiliary_sources),
            "auxiliary_rows": len(self.auxiliary),
            "splits": {name: len(split) for name, split in self.data.splits.items()},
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
        "backbone_revision": checkpoint.revision,
        "data_fingerprints": fingerprints,
    }
    identity["requested_precision"] = identity.pop("precision")
    name = f"{data.task.name}-{_fingerprint([sorted(identity.items())])[:10]}"
    folder = RunFolder(Path(config.output_dir or Path("runs", name)).expanduser())
    return RunPlan(config, settings, data, auxiliary, checkpoint, identity, folder)


def dry_run(config: RunConfig) -> dict[str, Any]:
    """What training would read. No model is loaded, and no auxiliary corpus downloaded."""
    data = _load_data(config)
    task, splits = data.task, data.splits
    for source in config.auxiliary_sources:
        iter_corpus(source, _data_dir(config))  # Refuses an unknown name or a missing file.
    counts: Counter[str] = Counter()
    for split in splits.values():
        counts.update(spell(task, split.labels))
    return {
        "task": task.name,
        "task_type": task.task_type,
        "text_columns": list(task.text_columns),
        "label_column": task.label_column,
        "rows_read": sum(map(len, splits.values())),
        "label_counts": {name: counts[name] for name in task.label_names},
        "splits": {name: len(split) for name, split in splits.items()},
        "auxiliary": list(config.auxiliary_sources),
    }


def _data_dir(config: RunConfig) -> Path | None:
    return Path(config.data_folder).expanduser() if config.data_folder else None


def _load_data(config: RunConfig) -> TaskData:
    return load_task(str(config.task), _data_dir(config))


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
