"""What the chief does between updates: evaluate, keep the best, record and checkpoint."""

import copy
import time
from collections.abc import Callable

import numpy as np

from after_tf.errors import DivergedError
from after_tf.evaluation.metrics import score
from after_tf.evaluation.predictions import Predictions
from after_tf.training.averaging import WeightAverage
from after_tf.training.history import History
from after_tf.training.optimizer import AdamW
from after_tf.training.plan import RunPlan
from after_tf.training.progress import Progress
from after_tf.training.resuming import Checkpoints, TrainingState
from after_tf.training.step import StepResult

CHECKPOINT_SECONDS = 120
_HISTORY_RECORDS = 500


class Supervisor:
    """Restores the last checkpoint, if the folder has one. `dev_outputs` runs the model on dev."""

    def __init__(
        self,
        plan: RunPlan,
        optimizer: AdamW,
        dev_outputs: Callable[[], np.ndarray],
        progress: Progress,
    ) -> None:
        self._plan, self._settings, self._progress = plan, plan.settings, progress
        self._optimizer, self._dev_outputs = optimizer, dev_outputs
        self._checkpoints = Checkpoints(plan.folder.checkpoints)
        self._uncommitted: TrainingState | None = None
        averaged = optimizer.weights if plan.settings.average_weights else []
        self._average = WeightAverage(averaged, after=plan.settings.steps // 2)
        self._checkpointed = [*optimizer.checkpointed, *self._average.means]
        self.state = self._checkpoints.state()
        if 0 < self.state.step < self._settings.steps:
            progress.say(f"Resuming from update {self.state.step:,}.")
            self._checkpoints.read("step", self.state.step, self._checkpointed)

    def __enter__(self) -> None:
        self.state.resumed_from_step = self.state.step
        self._history = History(self._plan.folder, self.state.step)
        self._saved = self._started = self._tick = time.monotonic()

    def __exit__(self, *_: object) -> None:
        self._progress.stop()
        self._history.close()

    def after_update(self, result: StepResult, rate: float) -> None:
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

        every, waited = self._plan.config.checkpoint_steps, time.monotonic() - self._saved
        if state.step == steps:
            self._checkpoints.commit(state)
        elif state.step % every == 0 if every else waited > CHECKPOINT_SECONDS:
            self._checkpoints.write("step", state.step, self._checkpointed)
            self._uncommitted, self._saved = copy.deepcopy(state), time.monotonic()
        self._tick = time.monotonic()

    def restore_best(self) -> None:
        self._checkpoints.read("best", self.state.best_step, self._optimizer.weights)

    def _record(self, result: StepResult, rate: float) -> dict[str, float]:
        """Evaluates and writes history when they are due. Returns the figures to show."""
        settings, state = self._settings, self.state
        names = ["task_loss", "domain_loss", "domain_accuracy"][: 3 if self._plan.auxiliary else 1]
        state.last_train_loss = result.task_loss
        state.unlogged.append([getattr(result, name) for name in names])
        means = dict(zip(names, np.mean(state.unlogged, axis=0).tolist(), strict=True))
        shown = {name.replace("_", " "): means[name] for name in names[:2]}
        dev = {}
        if state.step % settings.evaluation_steps == 0 or state.step == settings.steps:
            with self._average.in_place(state.step):
                scores = self._evaluate() if "dev" in self._plan.data.splits else {}
                self._select(scores)
            dev = {f"dev_{name}": value for name, value in scores.items()}
            if (headline := self._plan.data.task.metrics[0]) in scores:
                shown[f"dev {headline}"] = scores[headline]
        if dev or state.step % max(settings.steps // _HISTORY_RECORDS, 1) == 0:
            self._history.add({"step": state.step, **means, "learning_rate": rate, **dev})
            state.unlogged = []
        return shown

    def _evaluate(self) -> dict[str, float]:
        data, state = self._plan.data, self.state
        self._progress.show_activity("scoring dev")
        outputs = self._plan.targets.decode(self._dev_outputs())
        if not np.isfinite(outputs).all():
            raise self._diverged(f"the evaluation after update {state.step}")
        return score(Predictions.from_outputs(data.task, outputs), data.splits["dev"].labels)

    def _select(self, scores: dict[str, float]) -> None:
        settings, state = self._settings, self.state
        if settings.select_by == "last":
            rank, eligible = [0.0], state.step == settings.steps
        else:
            rank = [-scores["loss"]]
            if settings.select_by == "metric":
                rank.insert(0, scores[self._plan.data.task.metrics[0]])
            eligible = not settings.average_weights or self._average.has_mean(state.step)
        if eligible and rank > state.best_rank:
            self._checkpoints.write("best", state.step, self._optimizer.weights)
            state.best_step, state.best_rank = state.step, rank

    def _diverged(self, when: str) -> DivergedError:
        step = self._checkpoints.state().step
        kept = (
            f"The last good checkpoint, of update {step}, is kept in {self._plan.folder.path}."
            if step
            else "No checkpoint had been written yet."
        )
        return DivergedError(
            f"The loss or its gradient was not finite in {when}, so training stopped. {kept} Start "
            "a new run with a lower --learning_rate, or with --precision=float32."
        )
