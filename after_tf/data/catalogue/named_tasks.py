"""The named tasks: what each one predicts and where its rows come from."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

from after_tf.data.catalogue.glue import read_glue_file
from after_tf.data.catalogue.hub_source import HubTask
from after_tf.data.catalogue.one_file_tasks import ONE_FILE_TASKS, OneFileTask
from after_tf.data.catalogue.tfds_source import TfdsSource
from after_tf.data.task import Task, TaskData
from after_tf.errors import InputError
from after_tf.tasks import CLASSIFICATION, REGRESSION

DEMO_FOLDER = Path(__file__).parent / "demo"


@dataclasses.dataclass(frozen=True)
class SplitSource:
    """One split, as this package, the task's folder and its download name it."""

    name: str
    file: str
    downloaded: str


_TRAIN = SplitSource("train", "train.tsv", "train")
_TRAIN_DEV = (_TRAIN, SplitSource("dev", "dev.tsv", "validation"))
_MNLI_SPLITS = (
    _TRAIN,
    SplitSource("dev", "dev_matched.tsv", "validation_matched"),
    SplitSource("dev_mismatched", "dev_mismatched.tsv", "validation_mismatched"),
)


@dataclasses.dataclass(frozen=True)
class NamedTask:
    """A task and the places that hold it.

    Attributes:
        folder: Its files, relative to the data folder unless shipped with the package.
        download: The data set that holds the same rows. None if shipped with the package.
        columns: The columns of files that have no header.
    """

    task: Task
    folder: Path
    download: TfdsSource | HubTask | None = None
    splits: tuple[SplitSource, ...] = _TRAIN_DEV
    columns: tuple[str, ...] = ()


def _glue(
    name: str,
    folder: str,
    texts: tuple[str, ...],
    label: str,
    classes: tuple[str, ...],
    metrics: tuple[str, ...] = ("accuracy",),
    *,
    codes: tuple[str, ...] = (),
    features: tuple[str, ...] = (),
    on_hub: HubTask | None = None,
    splits: tuple[SplitSource, ...] = _TRAIN_DEV,
    columns: tuple[str, ...] = (),
) -> NamedTask:
    task = Task(
        name, CLASSIFICATION if classes else REGRESSION, texts, label, classes, metrics, codes
    )
    download = on_hub or TfdsSource(f"glue/{name}", features or texts)
    return NamedTask(task, Path("glue", folder), download, splits, columns)


_ONE, _PAIR = ("sentence",), ("sentence1", "sentence2")
_BITS = ("0", "1")
_WITH_F1 = ("accuracy", "f1")
_DEMO_CLASSES = ("account", "billing", "delivery", "product_fault")

# Classes are in TFDS's order, which puts `entailment` first in RTE and QNLI but second in WNLI.
# fmt: off
_ENTRIES = (
    _glue("cola", "CoLA", _ONE, "label", ("unacceptable", "acceptable"), ("mcc",),
          codes=_BITS, columns=("source", "label", "mark", "sentence")),
    _glue("sst2", "SST-2", _ONE, "label", ("negative", "positive"), codes=_BITS),
    _glue("mrpc", "MRPC", ("#1 String", "#2 String"), "Quality", ("not_equivalent", "equivalent"),
          _WITH_F1, codes=_BITS, on_hub=HubTask("nyu-mll/glue", "mrpc", _PAIR)),
    _glue("rte", "RTE", _PAIR, "label", ("entailment", "not_entailment")),
    _glue("stsb", "STS-B", _PAIR, "score", (), ("pearson", "spearman")),
    _glue("qnli", "QNLI", ("question", "sentence"), "label", ("entailment", "not_entailment")),
    _glue("qqp", "QQP", ("question1", "question2"), "is_duplicate", ("not_duplicate", "duplicate"),
          _WITH_F1, codes=_BITS),
    _glue("mnli", "MNLI", _PAIR, "gold_label", ("entailment", "neutral", "contradiction"),
          features=("premise", "hypothesis"), splits=_MNLI_SPLITS),
    _glue("wnli", "WNLI", _PAIR, "label", ("not_entailment", "entailment"), codes=_BITS),
    NamedTask(Task("demo", CLASSIFICATION, ("text",), "label", _DEMO_CLASSES,
                   ("accuracy", "macro_f1")), DEMO_FOLDER),
)
# fmt: on

TASKS: Mapping[str, NamedTask | OneFileTask] = {
    entry.task.name: entry for entry in (*_ENTRIES, *ONE_FILE_TASKS)
}


def load_task(name: str, data_dir: Path | None) -> TaskData:
    """Reads a task's labelled splits from `data_dir`, or downloads them if that is None."""
    if name not in TASKS:
        raise InputError(
            f"There is no task named {name!r}. Choose one of {', '.join(TASKS)}, or pass your "
            "own data as --train_file."
        )
    entry = TASKS[name]
    if isinstance(entry, OneFileTask):
        return entry.load(data_dir)
    if entry.download is None:
        return _read_task(entry, entry.folder)
    if data_dir is None:
        return _download_task(entry, entry.download)
    return _read_task(entry, data_dir / entry.folder)


def task_files(name: str) -> list[Path]:
    """A task's files, relative to the data folder unless shipped with the package."""
    if isinstance(entry := TASKS.get(name), OneFileTask):
        return [entry.file]
    return [entry.folder / split.file for split in entry.splits] if entry else []


def _download_task(entry: NamedTask, download: TfdsSource | HubTask) -> TaskData:
    files = " and ".join(str(entry.folder / split.file) for split in entry.splits)
    local_copy = f"{files}, as published at https://gluebenchmark.com/tasks"
    first_row = 1 if entry.columns else 2
    splits = {
        split.name: download.read_split(split.downloaded, first_row, local_copy)
        for split in entry.splits
    }
    return TaskData(entry.task, splits)


def _read_task(entry: NamedTask, folder: Path) -> TaskData:
    paths = {split.name: folder / split.file for split in entry.splits}
    if missing := [str(path) for path in paths.values() if not path.is_file()]:
        raise InputError(
            f"The task {entry.task.name} needs {' and '.join(missing)}. Put the original files "
            "there, or leave out --data_dir and AFTER_TF_DATA_DIR to download the task."
        )
    splits = {name: read_glue_file(path, entry.task, entry.columns) for name, path in paths.items()}
    return TaskData(entry.task, splits)
