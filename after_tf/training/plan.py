"""Everything that can be decided about a run before TensorFlow starts."""

import dataclasses
import importlib.metadata
import platform
from pathlib import Path
from typing import Any

import after_tf
from after_tf.backbones.checkpoint import Checkpoint, find_checkpoint
from after_tf.config import RunConfig, Settings, resolve
from after_tf.data.auxiliary import iter_corpus
from after_tf.data.checks import check_data
from after_tf.data.findings import Finding
from after_tf.data.run_data import RunData, data_dir, load_labelled, load_run_data
from after_tf.data.task import TaskData
from after_tf.runs import digests
from after_tf.runs.folder import FORMAT_VERSION, LATER_SETTINGS, RunFolder, task_entries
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
            "accumulation_steps": self.config.accumulation_steps,
            "checkpoint_steps": self.config.checkpoint_steps,
            "versions": {
                "after_tf": after_tf.__version__,
                "python": platform.python_version(),
                **versions,
            },
        }


def plan_run(
    config: RunConfig, run_data: RunData | None = None, checkpoint: Checkpoint | None = None
) -> RunPlan:
    """`run_data` and `checkpoint` stand in for those that `config` names."""
    run_data = run_data or load_run_data(config)
    data, auxiliary = run_data.labelled, run_data.auxiliary
    rows = len(data.splits["train"])
    findings = check_data(data, auxiliary)
    checkpoint = checkpoint or find_checkpoint(config.backbone_name)
    settings = resolve(config, rows=rows, width=checkpoint.width, longest=checkpoint.max_length)

    identity = {
        **task_entries(data.task),
        **dataclasses.asdict(settings),
        "backbone_fingerprint": checkpoint.fingerprint,
        "data_fingerprints": digests.of_data(run_data),
    }
    del identity["task"]  # For users' own data it is the name of a file.
    identity["requested_precision"] = identity.pop("precision")
    # Settings that are as they always were stay out of the name, so that old runs keep theirs.
    naming = [item for item in sorted(identity.items()) if item not in LATER_SETTINGS.items()]
    name = f"{data.task.name}-{digests.of_columns([naming])[:10]}"
    folder = RunFolder(local_path(config.output_dir or Path("runs", name)))
    targets = choose_targets(data.task, data.splits["train"], settings)
    return RunPlan(
        config, settings, data, auxiliary, findings, targets, checkpoint, identity, folder
    )


def dry_run(config: RunConfig) -> dict[str, Any]:
    """What training would read. No model is loaded, and no auxiliary corpus downloaded."""
    data = load_labelled(config)
    task, splits = data.task, data.splits
    for source in config.auxiliary_sources:
        iter_corpus(source, data_dir(config))  # Refuses an unknown name or a missing file.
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


def _split_method(config: RunConfig) -> str:
    if config.task or config.dev_file:
        return "as given"
    if config.time_column is not None:
        return f"newest rows held out, by {config.time_column}"
    return f"by a hash of {'the text' if config.group_column is None else config.group_column}"
