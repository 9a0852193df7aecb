"""What the chief does between updates: evaluate, keep the best, record and checkpoint."""

import contextlib
import copy
import dataclasses
import time
from collections.abc import Callable

import numpy as np

from after_tf.config.settings import Settings
from after_tf.errors import DivergedError
from after_tf.storage.run_folder import RunFolder
from after_tf.training.averaging import WeightAverage
from after_tf.training.history import History
from after_tf.training.optimizer import AdamW
from after_tf.training.progress import Progress
from after_tf.training.resuming import Checkpoints, TrainingState
from after_tf.training.step import StepResult

CHECKPOINT_SECONDS = 120
_HISTORY_RECORDS = 500


@dataclasses.dataclass(frozen=True)
class Validation:
    """`scores` runs the model on dev. `metric` is the headline one among them."""

    scores: Callable[[], dict[str, float]]
    metric: str


class Supervisor:
    """Restores the last checkpoint, if there is one. Without `dev` it keeps the last update."""

    def __init__(
        self,
        folder: RunFolder,
        settings: Settings,
        optimizer: AdamW,
        progress: Progress,
        dev: Validation | None,
        checkpoint_steps: int | None,
    ) -> None:
        self._folder, self._settings, self._optimizer = folder, settings, optimizer
        self._progress, self._dev, self._checkpoint_steps = progress, dev, checkpoint_steps
        self._checkpoints = Checkpoints(folder.checkpoints)
        self._uncommitted: TrainingState | None = None
        self._checkpointed, self._average = optimizer.checkpointed, None
        if settings.average_weights:
            self._average = WeightAverage(optimizer.weights, after=settings.steps // 2)
            self._checkpointed += self._average.means
        self.state = self._checkpoints.state()
        if 0 < self.state.step < settings.steps:
            progress.say(f"Resuming from update {self.state.step:,}.")
            self._checkpoints.read("step", self.state.step, self._checkpointed)

    def __enter__(self) -> None:
        self.state.resumed_from_step = self.state.step
        self._history = History(self._folder, self.state.step)
        self._saved = self._started = self._tick = time.monotonic()

    def __exit__(self, *_: object) -> None:
        self._progress.stop()
        self._history.close()

    def after_update(self, result: StepResult, rate: float) -> None:
        if self._average:
            self._average.add(self.state.step + 1)
        state, steps, now = self.state, self._settings.steps, time.monotonic()
        if not result.finite:
            raise self._diverged(f"update {state.step + 1}")
        timed = state.step - state.resumed_from_step
        if not timed:  # That update also traced and compiled.
            self._started = now
        if timed or steps == 1:
            state.seconds += now - self._tick
            state.examples += result.examples
        state.step += 1
        if self._uncommitted:  # Its weights have now given a finite loss, so it is a good one.
            self._checkpoints.commit(self._uncommitted)
            self._uncommitted = None

        shown = self._record(result, rate)
        left = (time.monotonic() - self._started) / timed * (steps - state.step) if timed else None
        self._progress.update(state.step, steps, left, shown)

        if state.step == steps:
            self._checkpoints.commit(state)
        elif self._checkpoint_is_due():
            self._checkpoints.write("step", state.step, self._checkpointed)
            self._uncommitted, self._saved = copy.deepcopy(state), time.monotonic()
        self._tick = time.monotonic()

    def save_now(self) -> None:
        """Commits the last update, as no later one may come to vouch for it."""
        state, steps = self.state, self._settings.steps
        if state.step < steps:
            if not self._uncommitted:
                self._checkpoints.write("step", state.step, self._checkpointed)
            self._checkpoints.commit(state)
            self._uncommitted = None
        self._progress.stop()
        self._progress.say(f"Saved update {state.step:,} of {steps:,} in {self._folder.path}.")

    def restore_best(self) -> None:
        if self.state.best_step:
            self._checkpoints.read("best", self.state.best_step, self._optimizer.weights)
        else:  # Version 0.4.0 of `adapt` kept only this file, which begins with the weights too.
            self._checkpoints.read("step", self.state.step, self._optimizer.weights)

    def _checkpoint_is_due(self) -> bool:
        if self._checkpoint_steps:
            return self.state.step % self._checkpoint_steps == 0
        return time.monotonic() - self._saved > CHECKPOINT_SECONDS

    def _record(self, result: StepResult, rate: float) -> dict[str, float]:
        """Evaluates and writes history when they are due. Returns the figures to show."""
        settings, state = self._settings, self.state
        state.unlogged.append(list(result.figures.values()))
        state.last_train_loss = state.unlogged[-1][0]
        means = dict(zip(result.figures, np.mean(state.unlogged, axis=0).tolist(), strict=True))
        shown = {k.replace("_", " "): value for k, value in means.items() if k.endswith("loss")}
        scores = {}
        if state.step % settings.evaluation_steps == 0 or state.step == settings.steps:
            with self._average.in_place(state.step) if self._average else contextlib.nullcontext():
                scores = self._evaluate()
                self._select(scores)
        if self._dev and scores:
            shown[f"dev {self._dev.metric}"] = scores[self._dev.metric]
        if scores or state.step % max(settings.steps // _HISTORY_RECORDS, 1) == 0:
            dev = {f"dev_{name}": value for name, value in scores.items()}
            self._history.add({"step": state.step, **means, "learning_rate": rate, **dev})
            state.unlogged = []
        return shown

    def _evaluate(self) -> dict[str, float]:
        if not self._dev:
            return {}
        self._progress.show_activity("scoring dev")
        scores = self._dev.scores()
        if not np.isfinite(scores["loss"]):
            raise self._diverged(f"the evaluation after update {self.state.step}")
        return scores

    def _select(self, scores: dict[str, float]) -> None:
        settings, state = self._settings, self.state
        if settings.select_by == "last" or not self._dev:
            rank, eligible = [0.0], state.step == settings.steps
        else:
            rank = [-scores["loss"]]
            if settings.select_by == "metric":
                rank.insert(0, scores[self._dev.metric])
            eligible = not self._average or self._average.has_mean(state.step)
        if eligible and rank > state.best_rank:
            self._checkpoints.write("best", state.step, self._optimizer.weights)
            state.best_step, state.best_rank = state.step, rank

    def _diverged(self, when: str) -> DivergedError:
        step = self._checkpoints.state().step
        kept = (
            f"The last good checkpoint, of update {step}, is kept in {self._folder.path}."
            if step
            else "No checkpoint had been written yet."
        )
        return DivergedError(
            f"The loss or its gradient was not finite in {when}, so training stopped. {kept} Start "
            "a new run with a lower --learning_rate, or with --precision=float32."
        )
