"""What a person watching a run sees, on standard error."""

import datetime
import time
from collections.abc import Iterable, Mapping

from rich import live, progress
from rich.console import Console, Group

from after_tf.config.settings import variations
from after_tf.data.findings import Finding
from after_tf.reports.wording import selection
from after_tf.training.plan import RunPlan

_LINE_SECONDS = 30


class Progress:
    """A live bar on a terminal; elsewhere, a line now and then. `bar_only` says nothing else."""

    def __init__(self, quiet: bool = False, *, bar_only: bool = False) -> None:
        self._bar_only = bar_only
        self._console = Console(
            stderr=True, quiet=quiet, highlight=False, markup=False, emoji=False
        )
        bar = progress.BarColumn(None)
        text = progress.TextColumn("{task.description}", markup=False)
        self._bar = progress.Progress(bar, text, console=self._console, expand=True)
        self._task = self._bar.add_task("")
        self._live = live.Live(console=self._console, redirect_stdout=False, transient=bar_only)
        self._scores: dict[str, float] = {}
        self._last_line = time.monotonic() if bar_only else 0.0

    def say(self, message: str) -> None:
        if not self._bar_only:
            self._console.print(message, soft_wrap=True)

    def list_findings(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.say(f"{finding.severity.capitalize():10}{finding.message}")

    def update(
        self, step: int, steps: int, seconds_left: float | None, scores: Mapping[str, float]
    ) -> None:
        self._scores.update(scores)
        shown = "  ".join(f"{name} {value:.3f}" for name, value in self._scores.items())
        place = f"{step}/{steps}"
        if seconds_left is not None:
            place += f"  {datetime.timedelta(seconds=round(seconds_left))} left"
        if self._console.is_terminal:
            self._bar.update(self._task, description=place, completed=step, total=steps)
            self._live.update(Group(self._bar, shown))
            self._live.start()
        elif (step == steps and not self._bar_only) or (
            time.monotonic() - self._last_line > _LINE_SECONDS
        ):
            self._last_line = time.monotonic()
            self._console.print(f"{place}  {shown}", soft_wrap=True)

    def show_activity(self, activity: str) -> None:
        """Says, until the next update, why the bar stands still."""
        self._bar.update(self._task, description=activity)

    def stop(self) -> None:
        self._live.stop()
        self._scores.clear()


def describe(plan: RunPlan, precision: str, devices: str) -> str:
    settings, task = plan.settings, plan.data.task
    rows = ", ".join(f"{len(split):,} {name}" for name, split in plan.data.splits.items())
    method = "plain fine-tuning"
    if plan.targets.class_weights:
        weights = plan.targets.class_weights
        rows += f"; rare labels weighted up, from {min(weights):.2f} to {max(weights):.2f}"
    if plan.auxiliary:
        name = "multi-task learning" if settings.domain_weight < 0 else "AFTER"
        corpora = ", ".join(plan.config.auxiliary_sources)
        method = f"{name}, lambda {settings.domain_weight:g}"
        method += f", {len(plan.domains):,} rows of {corpora}"
        method += f", {settings.auxiliary_ratio:g} for each labelled row"
        if settings.crop_auxiliary:
            method += " and cut to its length"
    if plan.teacher:
        taught = f"distillation from {plan.config.teacher}"
        method = f"{taught}; {method}" if plan.auxiliary else taught
    if plan.unlabelled:
        rows += f"; {len(plan.unlabelled[0]):,} unlabelled"
    if plan.self_trains:
        method += ", then self-training"
    method = "; ".join([method, *variations(plan.identity)])
    if settings.lora_rank:
        method = f"LoRA of rank {settings.lora_rank}; {method}"
    why = f" ({plan.backbone_reason})" if plan.backbone_reason else ""
    kept = selection(settings.select_by, task.metrics[0])
    columns = ("; entity: " if task.has_entity else ", ").join(task.text_columns)
    return (
        f"Task      {task.name} ({task.task_type}): {rows}\n"
        f"Columns   text: {columns}; label: {task.label_column}\n"
        f"Method    {method}\n"
        f"Backbone  {plan.checkpoint.name}{why}, {settings.max_length} tokens, {precision}, "
        f"{devices}\n"
        f"Recipe    {settings.recipe}: {settings.steps:,} updates of {settings.batch_size} "
        f"labelled rows ({settings.steps / settings.steps_per_epoch:.2f} epochs), learning rate "
        f"{settings.learning_rate:g}, {settings.warmup_steps} warm-up updates, seed "
        f"{settings.seed}; keeps {kept}\n"
        f"Folder    {plan.folder.path}"
    )
