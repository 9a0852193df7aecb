"""A run's data as sharded TFRecords of `tf.train.Example`, described by `examples.json`.

An example has `text`, `text_pair` if the task has pairs, `label` (a class index, a score, or a 0 or
1 for each class) and `row`, its place in the source; in a `grouped` split, also `group`, and in one
that has rows which are never scored, `train_only`. Auxiliary examples have `text`, and `text_pair`
and `corpus` if `auxiliary_features` lists them. Unlabelled examples have the task's texts.
"""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.data.findings import Finding
from after_tf.data.run_data import RunData
from after_tf.data.task import Split, Task, TaskData
from after_tf.errors import InputError
from after_tf.runtime import import_tensorflow

DESCRIPTION = "examples.json"
SHARD_ROWS = 50_000
_AUXILIARY, _UNLABELLED = "auxiliary", "unlabelled"
_TEXTS = ("text", "text_pair")


def write_records(data: RunData, folder: Path) -> None:
    labelled, splits = data.labelled, {}
    for name, split in labelled.splits.items():
        columns: dict[str, Any] = dict(zip(_TEXTS, split.texts, strict=False))
        columns |= {"label": split.labels, "row": split.row_numbers}
        if grouped := split.groups is not None:
            columns["group"] = split.groups
        if split.train_only is not None:
            columns["train_only"] = split.train_only.astype(np.int64)
        splits[name] = {
            "source": split.source,
            "rows": len(split),
            "grouped": grouped,
            "train_only": split.train_only is not None,
            "shards": _write(folder, name, columns),
        }
    auxiliary: dict[str, Any] = {"text": []}
    auxiliary.update(zip(_TEXTS, data.auxiliary, strict=False))
    if data.auxiliary_corpora:
        auxiliary["corpus"] = np.array(data.auxiliary_corpora)
    description = {
        "task": labelled.task.to_json(),
        "splits": splits,
        _AUXILIARY: _write(folder, _AUXILIARY, auxiliary),
        "auxiliary_features": [key for key in auxiliary if key != "text"],
        "rows_read": labelled.rows_read,
        "label_counts": dict(labelled.label_counts),
        "label_descriptions": dict(labelled.label_descriptions),
        "findings": [dataclasses.asdict(finding) for finding in labelled.findings],
    }
    if data.unlabelled:
        columns = dict(zip(_TEXTS, data.unlabelled, strict=False))
        description[_UNLABELLED] = _write(folder, _UNLABELLED, columns)
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=2), encoding="utf-8")


def read_records(folder: Path) -> RunData:
    description = json.loads((folder / DESCRIPTION).read_bytes())
    task = Task.from_json(description["task"])
    texts, splits = _TEXTS[: len(task.text_columns)], {}
    for name, entry in description["splits"].items():
        keys = [*texts, "label", "row", *(["group"] if entry.get("grouped") else [])]
        keys += ["train_only"] if entry.get("train_only") else []
        columns = _read(folder, entry["shards"], keys, task)
        splits[name] = Split(
            tuple(columns[key] for key in texts),
            np.array(columns["label"], np.int32 if task.task_type.one_class_a_row else np.float32),
            entry["source"],
            np.array(columns["row"], np.int64),
            np.array(columns["group"], np.int64) if "group" in columns else None,
            np.array(columns["train_only"], bool) if "train_only" in columns else None,
        )
    findings = tuple(Finding(**{**f, "rows": tuple(f["rows"])}) for f in description["findings"])
    labelled = TaskData(
        task,
        splits,
        description["rows_read"],
        description["label_counts"],
        findings,
        description.get("label_descriptions", {}),
    )
    keys = ["text", *description.get("auxiliary_features", [])]
    columns = _read(folder, description[_AUXILIARY], keys, task)
    corpora = list(map(int, columns.get("corpus", [])))
    auxiliary = tuple(columns[key] for key in _TEXTS if columns.get(key))
    columns = _read(folder, description.get(_UNLABELLED, []), list(texts), task)
    return RunData(labelled, auxiliary, corpora, tuple(filter(None, columns.values())))


def _write(folder: Path, name: str, columns: Mapping[str, Any]) -> list[str]:
    import_tensorflow()
    import tensorflow as tf

    count = len(columns["text"])
    starts = range(0, count, SHARD_ROWS)
    shards = [f"{name}-{i:05}-of-{len(starts):05}.tfrecord" for i in range(len(starts))]
    for shard, start in zip(shards, starts, strict=True):
        with tf.io.TFRecordWriter(str(folder / shard)) as writer:
            for row in range(start, min(start + SHARD_ROWS, count)):
                example = tf.train.Example()
                for key, column in columns.items():
                    feature = example.features.feature[key]
                    if key in _TEXTS:
                        feature.bytes_list.value.append(column[row].encode())
                    elif column.dtype.kind == "f":
                        feature.float_list.value.extend(column[row].ravel().tolist())
                    else:
                        feature.int64_list.value.extend(column[row].ravel().tolist())
                writer.write(example.SerializeToString(deterministic=True))
    return shards


def _read(folder: Path, shards: list[str], keys: list[str], task: Task) -> dict[str, list[Any]]:
    import_tensorflow()
    import tensorflow as tf

    spec = {key: tf.io.FixedLenFeature([], "string" if key in _TEXTS else "int64") for key in keys}
    if "label" in keys and not task.task_type.one_class_a_row:
        shape = [task.num_outputs] if task.task_type.several_labels_a_row else []
        spec["label"] = tf.io.FixedLenFeature(shape, "float32")
    columns: dict[str, list[Any]] = {key: [] for key in keys}
    for path in (folder / shard for shard in shards):
        try:
            for batch in tf.data.TFRecordDataset(str(path)).batch(4096):
                for key, values in tf.io.parse_example(batch, spec).items():
                    cells = values.numpy()
                    columns[key].extend(map(bytes.decode, cells) if key in _TEXTS else cells)
        except (tf.errors.DataLossError, tf.errors.NotFoundError) as error:
            raise InputError(
                f"{path} is missing or damaged. Delete {folder} to have it written again."
            ) from error
    return columns
