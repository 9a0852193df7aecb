"""Checks an export the way that TF Serving will meet it."""

import functools
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse

from after_tf.data.task import Task
from after_tf.errors import ExportError
from after_tf.evaluation.predictions import Predictions, spell
from after_tf.serving.allowed_ops import forbidden_ops
from after_tf.serving.signatures import predict_request, text_request
from after_tf.serving.warmup import read_warmup, warmup_requests
from after_tf.storage.disk import plain_name

PROBE_TEXTS = (
    "",
    " \t\n",
    "ok",
    "Naïve façade, İstanbul, Straße: 東京 서울 Ελλάς مرحبا 🙂\u00a0\u200b\x00",
    "a very long text, " * 5000,
    "x" * 5000,
)
_TOLERANCE = 1e-4
_CONFIDENCE_TOLERANCE = 1e-3
_WARMUP_LENGTH = 128
_DEADLINE_SECONDS = 3600


def respond(
    saved_model: Path,
    requests: Sequence[PredictRequest],
    *,
    warmup: Sequence[PredictRequest] = (),
    python: str = sys.executable,
) -> list[PredictResponse]:
    """Answers `requests` in one fresh process of `python`, which then replays `warmup`."""
    with tempfile.TemporaryDirectory() as scratch, plain_name(saved_model) as name:
        asked = [Path(scratch, str(number)) for number in range(len(requests) + len(warmup))]
        for path, request in zip(asked, [*requests, *warmup], strict=True):
            path.write_bytes(request.SerializeToString())
        script = Path(__file__).with_name("session_probe.py")
        command: list[str | Path] = [python, "-P", script, name, *asked]
        try:
            done = subprocess.run(
                command, capture_output=True, text=True, errors="replace", timeout=_DEADLINE_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise ExportError(f"{saved_model} gave no answer within an hour.") from None
        answered = [path.with_suffix(".response") for path in asked[: len(requests)]]
        if done.returncode:
            errors = [line for line in done.stderr.splitlines() if "Error: " in line]
            cause = errors[-1] if errors else f"exit status {done.returncode}"
            warming = warmup and answered and answered[-1].exists()
            where = "on a warm-up request" if warming else "in a fresh process"
            raise ExportError(f"{saved_model} failed {where}: {cause[:500]}")
        return [PredictResponse.FromString(path.read_bytes()) for path in answered]


def query(
    saved_model: Path, requests: Sequence[dict[str, Any]], *, python: str = sys.executable
) -> list[dict[str, Any]]:
    """`respond` with lists: a request is `{"signature": name, "inputs": {name: values}}`."""
    protos = [predict_request(request["signature"], request["inputs"]) for request in requests]
    return [_as_lists(response) for response in respond(saved_model, protos, python=python)]


def _as_lists(response: PredictResponse) -> dict[str, Any]:
    arrays = {name: tf.make_ndarray(tensor) for name, tensor in response.outputs.items()}
    decode = np.frompyfunc(bytes.decode, 1, 1)
    return {k: (decode(v) if v.dtype == object else v).tolist() for k, v in arrays.items()}


def verify_export(
    saved_model: Path,
    task: Task,
    texts: Sequence[Sequence[str]] | None = None,
    expected: Predictions | None = None,
) -> None:
    """Raises ExportError unless the export is servable and answers `texts` as `expected`.

    Its warm-up requests are replayed too, since one that fails stops the server loading it.
    """
    texts = texts or [PROBE_TEXTS] * len(task.text_columns)
    name, count = f"The export {saved_model}", len(texts[0])
    batches = [texts, *([[column[row]] for column in texts] for row in rows_alone(count))]
    requests = [text_request(task, columns) for columns in batches]
    warmup = read_warmup(saved_model) or warmup_requests(task, _WARMUP_LENGTH)
    batch, *singles = map(_as_lists, respond(saved_model, requests, warmup=warmup))
    forbidden = forbidden_ops(saved_model)
    _require(name, not forbidden, f"TF Serving cannot run {', '.join(forbidden)}")
    if task.task_type.has_classes:
        classes = [list(task.label_names)] * count
        _require(name, batch["classes"] == classes, "its classes are wrong")
    verify_answers(name, task, count, batch, singles, expected)


def rows_alone(count: int) -> list[int]:
    """Which of a batch that ends in `PROBE_TEXTS` are also asked one at a time."""
    return sorted({0, *range(max(count - len(PROBE_TEXTS), 0), count)})


def verify_answers(
    name: str,
    task: Task,
    count: int,
    batch: Mapping[str, Any],
    singles: Sequence[Mapping[str, Any]],
    expected: Predictions | None,
) -> None:
    """Of any export's outputs, as lists: to a batch of `count` rows, and to its `rows_alone`."""
    require, alone = functools.partial(_require, name), rows_alone(count)
    key = task.task_type.export_key
    values = np.array(batch[key])
    require(
        len(values) == count and np.isfinite(values).all(), "an answer is missing or not finite"
    )
    tolerance = _TOLERANCE * max(np.abs(values).max(), 1)
    gap = np.abs(np.concatenate([single[key] for single in singles]) - values[alone]).max()
    require(gap <= tolerance, f"an answer changes by {gap:.2g} with its neighbours in the batch")
    if expected is not None:
        gap = np.abs(values - expected.values).max()
        require(gap <= tolerance, f"its answers differ from the trained model's by {gap:.2g}")
    answered = Predictions.from_export(task, batch)
    decisions = answered.decisions
    if expected is not None and "confidence" in batch:
        same = answered.right(expected.decisions)  # Rounding may break a tie the other way.
        gap = np.abs(answered.confidence - expected.confidence)[same].max(initial=0)
        require(gap <= _CONFIDENCE_TOLERANCE, f"a confidence is {gap:.2g} from the model's")
    if task.min_precision:
        require(batch.get("accepted") == answered.accepted.tolist(), "its threshold is another")
    if task.task_type.one_class_a_row:
        require(np.allclose(values.sum(1), 1, atol=_TOLERANCE), "probabilities do not sum to 1")
        require(batch["label"] == spell(task, decisions), "a label defies its probabilities")
    if task.task_type.several_labels_a_row:
        require(batch["selected"] == decisions.tolist(), "a selection defies its probabilities")


def _require(name: str, holds: bool | np.bool, fault: str) -> None:
    if not holds:
        raise ExportError(f"{name} failed verification: {fault}.")
