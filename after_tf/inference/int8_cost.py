"""What rounding to int8 costs a model, and the rows to measure that on."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.config.in_memory import InMemory
from after_tf.data.checks import seen_rows
from after_tf.data.own_files import read_labelled
from after_tf.data.task import Task
from after_tf.errors import ExportError, InputError
from after_tf.evaluation.assessment import lead_metric
from after_tf.evaluation.metrics import direction, score
from after_tf.evaluation.predictions import Predict
from after_tf.inference.file_evaluation import with_codes
from after_tf.storage.check_rows import MOST_ROWS, CheckRows
from after_tf.storage.run_folder import RunFolder

_LARGEST_COST = 0.005


@dataclasses.dataclass(frozen=True)
class Int8Cost:
    """One metric of both graphs, on rows that are `held_out` or else made from training rows."""

    metric: str
    float32: float
    int8: float
    rows: int
    held_out: bool

    def sentence(self) -> str:
        rows = "held-out rows" if self.held_out else "halves of training texts (none is held out)"
        return (
            f"On {self.rows:,} {rows}, {self.metric} is {self.int8:.4f} in int8 and "
            f"{self.float32:.4f} in float32."
        )


def rows_to_check(
    run: RunFolder, task: Task, files: Sequence[InMemory | Path], *, required: bool
) -> CheckRows:
    """Those of these files that the run was not trained on or, without files, those it kept."""
    if not files and run.check_rows.exists():
        return CheckRows.read(run.check_rows)
    if not files and required:
        raise InputError(
            f"{run.path} kept no rows to measure the cost of int8 on. Give labelled rows that it "
            "was not trained on, as --test_file."
        )
    if not files:
        return CheckRows([[] for _ in task.text_columns], np.zeros(0), held_out=False)
    task = with_codes(task, run.read_config().get("label_values"))
    seen, splits = run.read_training_hashes(), [read_labelled(file, task)[0] for file in files]
    new = [split.take(np.flatnonzero(~seen_rows(task, split, seen))) for split in splits]
    if not any(new):
        raise InputError("--test_file has no row that the model was not trained on.")
    return CheckRows.join(new, held_out=True)


def require_small_cost(
    exact: Predict, rounded: Predict, rows: CheckRows, own_scores: Mapping[str, Any]
) -> Int8Cost:
    """In the metric that leads the run's `own_scores`."""
    rows = rows if rows.held_out else _halves(rows)
    before, after = exact(rows.texts), rounded(rows.texts)
    if not np.isfinite(after.values).all():
        raise ExportError("The int8 export failed verification: an answer is not finite.")
    metric = lead_metric(before.task, own_scores)
    float32, int8 = (score(each, rows.labels)[metric] for each in (before, after))
    cost = Int8Cost(metric, float32, int8, len(rows.labels), rows.held_out)
    if round(direction(metric) * (float32 - int8), 9) > _LARGEST_COST:
        advice = "Export without --int8"
        if cost.rows < 1000 or not cost.held_out:
            advice += ", or measure it better on more labelled rows, with --test_file"
        raise ExportError(
            f"int8 costs over half a point, so nothing was written. {cost.sentence()} {advice}."
        )
    return cost


def _halves(rows: CheckRows) -> CheckRows:
    """A model is so sure of its training texts that no rounding would change their answers.

    A random half of each is new to it, and as a rule harder than a new text.
    """
    generator = np.random.default_rng(0)

    def half(text: str) -> str:
        joint = " " if " " in text.strip() else ""  # Some scripts have no spaces.
        parts = text.split() if joint else text
        kept = np.sort(generator.permutation(len(parts))[: (len(parts) + 1) // 2])
        return joint.join(parts[index] for index in kept)

    chosen = np.arange(MOST_ROWS) % len(rows.labels)
    texts = [[half(column[row]) for row in chosen] for column in rows.texts]
    return CheckRows(texts, rows.labels[chosen], held_out=False)
