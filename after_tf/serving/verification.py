"""Checks an export the way that TF Serving will meet it."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.data.task import Task
from after_tf.errors import ExportError
from after_tf.evaluation.predictions import Predictions, spell
from after_tf.runs.storage import plain_name
from after_tf.serving.allowed_ops import forbidden_ops

PROBE_TEXTS = (
    "",
    " \t\n",
    "ok",
    "Naïve façade, İstanbul, Straße: 東京 서울 Ελλάς مرحبا 🙂\u00a0\u200b\x00",
    "a very long text, " * 5000,
    "x" * 5000,
)
_TOLERANCE = 1e-4


def query(saved_model: Path, requests: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Answers `session_probe` requests in a fresh process."""
    with tempfile.TemporaryDirectory() as scratch, plain_name(saved_model) as name:
        asked, answered = Path(scratch, "requests.json"), Path(scratch, "answers.json")
        asked.write_text(json.dumps(requests), encoding="utf-8")
        script = Path(__file__).with_name("session_probe.py")
        done = subprocess.run(
            [sys.executable, "-P", script, name, asked, answered],
            capture_output=True,
            text=True,
        )
        if done.returncode:
            errors = [line for line in done.stderr.splitlines() if "Error: " in line]
            cause = errors[-1] if errors else f"exit status {done.returncode}"
            raise ExportError(f"{saved_model} failed in a fresh process: {cause[:500]}")
        return json.loads(answered.read_text(encoding="utf-8"))


def verify_export(
    saved_model: Path,
    task: Task,
    texts: Sequence[Sequence[str]] | None = None,
    expected: Predictions | None = None,
) -> None:
    """Raises ExportError unless the export is servable and answers `texts` as `expected`."""

    def require(holds: bool | np.bool, fault: str) -> None:
        if not holds:
            raise ExportError(f"The export {saved_model} failed verification: {fault}.")

    texts = texts or [PROBE_TEXTS] * len(task.text_columns)
    count = len(texts[0])
    alone = sorted({0, *range(max(count - len(PROBE_TEXTS), 0), count)})

    def request(rows: Sequence[int]) -> dict[str, Any]:
        columns = ([column[row] for row in rows] for column in texts)
        inputs = dict(zip(("text", "text_pair"), columns, strict=False))
        return {"signature": "serving_default", "inputs": inputs}

    batch, *singles = query(saved_model, [request(range(count)), *(request([r]) for r in alone)])
    forbidden = forbidden_ops(saved_model)
    require(not forbidden, f"TF Serving cannot run {', '.join(forbidden)}")

    key = "score" if task.task_type == "regression" else "probabilities"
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
    if task.task_type != "regression":
        require(batch["classes"] == [list(task.label_names)] * count, "its classes are wrong")
    if task.task_type == "classification":
        require(np.allclose(values.sum(1), 1, atol=_TOLERANCE), "probabilities do not sum to 1")
        require(batch["label"] == spell(task, values.argmax(1)), "a label is not the likeliest")
