"""Counts for people to read, and a profile for the validator to compare."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.data.drift import profile, text_lengths
from after_tf.data.task import Split, Task
from components.artifacts import Examples, Statistics
from components.component import Component

_PERCENTILES = (0, 5, 50, 95, 100)


@dataclasses.dataclass(frozen=True)
class StatisticsGen(Component):
    OUTPUT = Statistics

    def run(self, *, examples: Examples, output: Path) -> Statistics:
        data = examples.read()
        task, found = data.labelled.task, profile(data.labelled)
        output.mkdir(parents=True, exist_ok=True)
        found.save(output / Statistics.PROFILE)
        return Statistics.write(
            output,
            description=f"{len(found.texts):,} rows, {len(found.words):,} different words",
            examples=examples.digest,
            auxiliary_rows=len(data.auxiliary[0]) if data.auxiliary else 0,
            splits={name: _of_split(task, split) for name, split in data.labelled.splits.items()},
        )


def _of_split(task: Task, split: Split) -> dict[str, Any]:
    entry = {"rows": len(split), "characters": _percentiles(text_lengths(split))}
    if not task.label_names:
        return entry | {"scores": _percentiles(split.labels)}
    counts = split.class_counts(task.num_outputs).tolist()
    return entry | {"labels": dict(zip(task.label_names, counts, strict=True))}


def _percentiles(values: np.ndarray) -> dict[str, float]:
    return {f"{p}%": float(np.percentile(values, p)) for p in _PERCENTILES if len(values)}
