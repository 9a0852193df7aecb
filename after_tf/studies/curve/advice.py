"""From a curve's rows to the model to use at each budget, and the labels that reach a score."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from after_tf.data.task import Task
from after_tf.evaluation.effects import paired_effect
from after_tf.reports.wording import metric_name
from after_tf.studies.curve.models import MAJORITY
from after_tf.studies.engine.ledger import Result
from after_tf.studies.engine.scoring import spread

_SECONDS = ("train_seconds", "predict_seconds")
_NEARLY_BEST = 0.9


def advise(rows: Sequence[Result], task: Task, metric: str, target: float | None) -> dict[str, Any]:
    """By default the target is nine tenths of the way from the baseline to the best score."""
    runs: dict[str, dict[int, list[Result]]] = {row.arm: {} for row in rows}
    for row in sorted(rows, key=lambda row: row.size or 0):
        runs[row.arm].setdefault(row.size or 0, []).append(row)
    metrics = task.task_type.curve_metrics
    models = {
        name: [_describe(size, each, metrics) for size, each in by_size.items()]
        for name, by_size in runs.items()
    }
    # A budget at which a run diverged has no fair sample, and so no say.
    means = {
        name: {entry["size"]: entry[metric]["mean"] for entry in entries if not entry["diverged"]}
        for name, entries in models.items()
    }
    sizes = sorted({size for scores in means.values() for size in scores})
    best = max((value for scores in means.values() for value in scores.values()), default=0)
    floor = max(means.get(MAJORITY, {}).values(), default=0)
    goal = math.floor(1000 * (floor + _NEARLY_BEST * (best - floor))) / 1000
    goal = goal if target is None else target
    needed = {name: labels_needed(scores, goal) for name, scores in means.items()}
    shown = metric_name(metric, task.task_type)
    sentence = f"No model beats the baseline's {shown} of {floor:.3f}."
    if best > floor:
        sentence = _sentence(needed, means, f"{shown} {goal:.3f}")
    return {
        "metric": metric,
        "metrics": list(metrics),
        "models": models,
        "choices": [_choose(size, means, runs, metric) for size in sizes],
        "target": {
            "score": goal,
            "given": target is not None,
            "labels": needed,
            "sentence": sentence,
        },
    }


def labels_needed(scores: Mapping[int, float], target: float) -> int | None:
    """Where the curve rises past the target for good, with log(labels) between its points.

    It is not extended: a curve that ends below the target gives None.
    """
    sizes = sorted(scores)
    short = [index for index, size in enumerate(sizes) if scores[size] < target]
    if not sizes or short[-1:] == [len(sizes) - 1]:
        return None
    if not short:
        return sizes[0]
    low, high = sizes[short[-1] : short[-1] + 2]
    size = low * (high / low) ** ((target - scores[low]) / (scores[high] - scores[low]))
    return min(max(int(round(size, 1 - int(math.log10(size)))), low + 1), high)


def _describe(size: int, runs: Sequence[Result], metrics: Sequence[str]) -> dict[str, Any]:
    finished = [run.figures for run in runs if run.blocks]
    entry: dict[str, Any] = {
        "size": size,
        "seeds": len(runs),
        "diverged": len(runs) - len(finished),
    }
    for name in metrics if finished else ():
        values = [figures[name] for figures in finished]
        entry[name] = spread(values) | {"low": min(values), "high": max(values)}
    for name in _SECONDS if finished else ():
        entry[name] = float(np.mean([figures[name] for figures in finished]))
    return entry


def _choose(
    size: int,
    means: Mapping[str, Mapping[int, float]],
    runs: Mapping[str, Mapping[int, Sequence[Result]]],
    metric: str,
) -> dict[str, Any]:
    """The best mean, the models that it is not shown to beat, and those with no seeds to tell by.

    A model that was not run on this many labels competes with the most that it had below that.
    """
    used = {
        name: max(fewer)
        for name, scores in means.items()
        if (fewer := [each for each in scores if each <= size])
    }
    best, *others = sorted(used, key=lambda name: (-means[name][used[name]], name != MAJORITY))
    leaders, close, untested = {run.seed: run for run in runs[best][used[best]]}, [], []
    for name in others:
        pairs = [(leaders[run.seed], run) for run in runs[name][used[name]] if run.seed in leaders]
        gains = np.array([a.figures[metric] - b.figures[metric] for a, b in pairs])
        blocks = np.array([np.subtract(a.blocks[metric], b.blocks[metric]) for a, b in pairs])
        if len(pairs) < 2:
            untested.append(name)
        elif paired_effect(gains, blocks, len(others)).verdict != "helps":
            close.append(name)
    return {
        "size": size,
        "model": best,
        "trained_on": used[best],
        "score": means[best][used[best]],
        "not_shown_worse": close,
        "too_few_seeds": untested,
    }


def _sentence(
    needed: Mapping[str, int | None], means: Mapping[str, Mapping[int, float]], goal: str
) -> str:
    reached = {name: size for name, size in needed.items() if size}
    if not reached:
        most = max(size for scores in means.values() for size in scores)
        return f"No model reaches {goal} with up to {most:,} labels."
    name = min(reached, key=lambda name: (reached[name], -means[name][min(means[name])]))
    if reached[name] == min(means[name]):
        return f"{name} already has {goal} with {reached[name]:,} labels, the fewest tried."
    return f"{name} reaches {goal} first, with about {reached[name]:,} labels."
