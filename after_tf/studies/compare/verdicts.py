"""From a study's rows to each arm's scores, its effect against the control, and a sentence."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from after_tf.data.task import TaskData
from after_tf.evaluation.effects import Effect, paired_effect
from after_tf.reports.wording import metric_name, signed
from after_tf.studies.engine.ledger import Result
from after_tf.studies.engine.scoring import spread

ALL_SHIFTED = "shift"


def describe_arm(runs: Sequence[Result], data: TaskData, shifted: Sequence[str]) -> dict[str, Any]:
    """Means over the runs that did not diverge. `scores` is by split and metric."""
    finished = [run for run in runs if run.blocks]

    def mean(name: str) -> float | None:
        values = [run.figures[name] for run in finished if name in run.figures]
        return float(np.mean(values)) if values else None

    groups = _groups(list(finished[0].blocks), shifted) if finished else {}
    return {
        "seeds": len(runs),
        "diverged": len(runs) - len(finished),
        **{name: mean(name) for name in ("steps", "train_seconds", "domain_accuracy")},
        "scores": {
            name: {
                m: spread([_score(run, splits, m) for run in finished]) for m in data.task.metrics
            }
            for name, splits in groups.items()
        },
    }


def judge_arm(
    arm: str,
    runs: Sequence[Result],
    controls: Sequence[Result],
    data: TaskData,
    shifted: Sequence[str],
    rivals: int,
) -> dict[str, Any]:
    """`effects` by split, and the `verdict` and `sentence` on test or, without one, on dev.

    `rivals` is how many arms are compared with the control.
    """
    by_seed = {run.seed: run for run in controls if run.blocks}
    pairs = [(run, by_seed[run.seed]) for run in runs if run.blocks and run.seed in by_seed]
    metric, judged = data.task.metrics[0], judged_split(data)
    effects = {}
    for name, splits in _groups(list(pairs[0][0].blocks) if pairs else [], shifted).items():
        if name == "dev" and judged != "dev":
            continue
        gains = [_score(a, splits, metric) - _score(b, splits, metric) for a, b in pairs]
        blocks = [_blocks(a, splits) - _blocks(b, splits) for a, b in pairs]
        comparisons = rivals * (len(shifted) if name in shifted else 1)
        effect = paired_effect(np.array(gains), np.array(blocks), comparisons)
        control = float(np.mean([_score(b, splits, metric) for _, b in pairs]))
        effects[name] = _within_range(effect, control, metric)

    failed = [sum(not run.blocks for run in side) for side in (runs, controls)]
    if any(failed) or not pairs:  # The runs that survive are no fair sample.
        verdict = "cannot tell"
        effects = {n: dataclasses.replace(e, verdict=verdict) for n, e in effects.items()}
        sentence = (
            f"Cannot tell whether {arm} helps: {failed[0]} of its runs and {failed[1]} of the "
            "control's diverged. Try a lower --learning_rate."
            if any(failed)
            else f"Cannot tell whether {arm} helps: it shares no seed with the control."
        )
    else:
        measure = f"{judged} {metric_name(metric, data.task.task_type)}"
        verdict = effects[judged].verdict
        sentence = _sentence(arm, effects[judged], measure, len(data.splits[judged]))
    if refused := sum(run.figures.get("unlabelled_used") == 0 for run in runs):
        sentence += f" In {refused} of its {len(runs)} runs, the guard refused the unlabelled rows."
    return {
        "effects": {name: dataclasses.asdict(effect) for name, effect in effects.items()},
        "verdict": verdict,
        "sentence": sentence,
    }


def _within_range(effect: Effect, control: float, metric: str) -> Effect:
    """With two seeds, an interval can reach past any score that the metric has."""
    if effect.interval is None:
        return effect
    lowest = -1 if metric in ("mcc", "pearson", "spearman") else 0
    low, high = np.clip(effect.interval, lowest - control, 1 - control).tolist()
    return dataclasses.replace(effect, interval=(low, high))


def judged_split(data: TaskData) -> str:
    return "test" if "test" in data.splits else "dev"


def _sentence(arm: str, effect: Effect, measure: str, rows: int) -> str:
    found = f"{measure} is {signed(effect.gain)} against the control"
    if effect.interval is None:
        return f"Cannot tell whether {arm} helps: {found}, on one seed. Run at least three."
    found += (
        f" ({signed(effect.interval[0])} to {signed(effect.interval[1])}, {effect.seeds} seeds)"
    )
    if effect.verdict != "cannot tell":
        return f"{arm} {effect.verdict}: {found}."
    if effect.seeds_needed:
        outlook = f"About {effect.seeds_needed:,} seeds could, if that difference held"
    else:
        outlook = f"More seeds would not settle so small a difference on {rows:,} rows"
    return f"Cannot tell whether {arm} helps: {found}. {outlook}."


def _groups(scored: Sequence[str], shifted: Sequence[str]) -> dict[str, Sequence[str]]:
    """Each split alone and, if there are several, those from other domains together."""
    groups: dict[str, Sequence[str]] = {name: [name] for name in scored}
    return groups | ({ALL_SHIFTED: shifted} if len(set(shifted) & set(scored)) > 1 else {})


def _score(run: Result, splits: Sequence[str], metric: str) -> float:
    return float(np.mean([run.figures[f"{name}_{metric}"] for name in splits]))


def _blocks(run: Result, splits: Sequence[str]) -> np.ndarray:
    """A split of very few rows has fewer blocks. Taking as few of each widens the interval."""
    count = min(len(run.blocks[name]) for name in splits)
    return np.mean([run.blocks[name][:count] for name in splits], axis=0)
