"""Predicts with an ONNX export, for which it needs no TensorFlow."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers

from after_tf.data.lengths import by_padded_size
from after_tf.data.task import Task
from after_tf.errors import InputError
from after_tf.evaluation.predictions import Predictions, empty_outputs
from after_tf.runtime import import_onnxruntime
from after_tf.serving.onnx.folder import EXPORT_AGAIN, OnnxFolder
from after_tf.tokenizers import TEXT_BYTES

_FIELDS = {"token_ids": "ids", "padding_mask": "attention_mask", "segment_ids": "type_ids"}
_BATCH_TOKENS = 512
_ROWS_AT_ONCE = 4096


class OnnxPredictor:
    def __init__(self, folder: OnnxFolder, task: Task) -> None:
        self._tokenizer = _open(folder.tokenizer, _tokenizer)
        self._session = _open(folder.model, _session)
        self._task = task
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._outputs = [each.name for each in self._session.get_outputs()]

    def __call__(self, columns: Sequence[Sequence[str]]) -> Predictions:
        """A column for each of the task's inputs."""
        count = len(columns[0])
        found = empty_outputs(self._task, count, self._outputs)
        for start in range(0, count, _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            outputs = self.run(self.encode([column[rows] for column in columns]))
            for name, values in found.items():
                values[rows] = outputs[name]
        return Predictions.from_export(self._task, found)

    def encode(self, columns: Sequence[Sequence[str]]) -> list[tokenizers.Encoding]:
        """Without padding."""
        valid = [list(map(_readable, column)) for column in columns]
        rows: Any = list(zip(*valid, strict=True)) if self._task.is_pair else valid[0]
        return self._tokenizer.encode_batch(rows, padding=None)

    def run(self, encodings: Sequence[tokenizers.Encoding]) -> dict[str, np.ndarray]:
        """All that the graph answers to one row or more."""
        batches = by_padded_size(list(map(len, encodings)), _BATCH_TOKENS)
        parts = [self._run_batch([encodings[row] for row in rows]) for rows in batches]
        places = np.argsort([row for rows in batches for row in rows])
        outputs = (np.concatenate(each)[places] for each in zip(*parts, strict=True))
        return dict(zip(self._outputs, outputs, strict=True))

    def _run_batch(self, encodings: Sequence[tokenizers.Encoding]) -> list[np.ndarray]:
        shape = (len(encodings), max(map(len, encodings)))
        inputs = {name: np.zeros(shape, np.int64) for name in self._inputs}
        for name, padded in inputs.items():
            for row, encoding in zip(padded, encodings, strict=True):
                row[: len(encoding)] = getattr(encoding, _FIELDS[name])
        return self._session.run(None, inputs)


def _readable(text: str) -> str:
    """What the SavedModel's tokenizer would be given, and would keep."""
    return text.encode(errors="replace")[:TEXT_BYTES].decode(errors="replace")


def _tokenizer(path: Path) -> tokenizers.CompiledTokenizer:
    return tokenizers.Tokenizer.from_file(path).compile()


def _session(path: Path) -> Any:
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Its errors are raised too.
    # Left to itself, it takes every core of the host, whichever this process was given.
    if hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) != os.cpu_count():
        options.intra_op_num_threads = len(os.sched_getaffinity(0))
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def _open(path: Path, read: Callable[[Path], Any]) -> Any:
    try:
        return read(path)
    except Exception as error:  # ONNX Runtime's errors have no class in common.
        fault = f"does not load ({str(error)[:200]})" if path.exists() else "is missing"
        raise InputError(f"{path} {fault}. {EXPORT_AGAIN}") from error
