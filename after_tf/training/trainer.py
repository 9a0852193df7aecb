"""The training loop: update, evaluate, keep the best, checkpoint."""

import copy
import time

import numpy as np
import tensorflow as tf

from after_tf.backbones.families import load_encoder, load_tokenizer
from after_tf.backbones.summation import fixed_summation_order
from after_tf.data.batches import tokenize, training_batches
from after_tf.errors import DivergedError
from after_tf.evaluation.metrics import score
from after_tf.evaluation.predictions import Predictions
from after_tf.models.after_model import AfterModel
from after_tf.training import hardware
from after_tf.training.checkpoints import Checkpoints, TrainingState
from after_tf.training.history import History
from after_tf.training.inference import Inference
from after_tf.training.optimizer import AdamW, learning_rate
from after_tf.training.plan import RunPlan
from after_tf.training.progress import Progress, quicker_choice
from after_tf.training.step import StepResult, TrainStep

CHECKPOINT_SECONDS = 120
_HISTORY_RECORDS = 500


class Trainer:
    def __init__(
        self, plan: RunPlan, strategy: tf.distribute.Strategy, precision: str, progress: Progress
    ) -> None:
        self._plan, self._strategy, self._progress = plan, strategy, progress
        self._precision = precision
        self._settings = settings = plan.settings
        self._checkpoints = Checkpoints(plan.folder.checkpoints)
        task, splits = plan.data.task, plan.data.splits

        tokenizer = load_tokenizer(plan.checkpoint, settings.max_length)
        self.tokens = {name: tokenize(tokenizer.encode, s.texts) for name, s in splits.items()}
        self._auxiliary = tokenize(tokenizer.encode, [plan.auxiliary]) if plan.auxiliary else None
        with strategy.scope():
            encoder = load_encoder(plan.checkpoint, dropout=settings.dropout, seed=settings.seed)
            self.model = AfterModel(
                encoder,
                task.num_outputs,
                task.task_type,
                domain_weight=settings.domain_weight,
                dropout=settings.dropout,
                seed=settings.seed,
                tokenizer=tokenizer,
            )
            weights = self.model.trainable_variables
            self._optimizer = AdamW(weights, settings, scale_loss=precision == "mixed_float16")
        self._variables = [*self._optimizer.weights, *self._optimizer.variables]
        self._inference = Inference(self.model)

    def fit(self) -> AfterModel:
        """Trains from wherever the folder left off. Returns the selected model, in float32."""
        state = self._checkpoints.state()
        if state.step < self._settings.steps:
            if state.step:
                self._progress.say(f"Resuming from update {state.step:,}.")
                self._checkpoints.read("step", state.step, self._variables)
            state.resumed_from_step = state.step
            self._advise(state)
            self.model.encoder.dtype_policy = self._precision
            history = History(self._plan.folder, state.step)
            try:
                with fixed_summation_order():
                    self._loop(state, history)
            finally:
                self._progress.stop()
                history.close()
        self._checkpoints.read("best", state.best_step, self._optimizer.weights)
        self.model.encoder.dtype_policy = "float32"
        head, targets = self.model.task_head, self._plan.targets
        head.set_weights([head.kernel.numpy() * targets.scale, targets.decode(head.bias.numpy())])
        return self.model

    def _loop(self, state: TrainingState, history: History) -> None:
        settings = self._settings
        batches = training_batches(
            self.tokens["train"],
            self._plan.targets.encode(self._plan.data.splits["train"].labels),
            self._auxiliary,
            batch_size=settings.batch_size,
            seed=settings.seed,
            start=state.step,
        )
        update = TrainStep(
            self.model,
            self._optimizer,
            self._strategy,
            batches.element_spec,
            adversarial=self._auxiliary is not None,
            seed=settings.seed,
            class_weights=self._plan.targets.class_weights,
        )
        uncommitted: TrainingState | None = None
        saved = started = tick = time.monotonic()
        for inputs, targets in batches.take(settings.steps - state.step):
            rate = learning_rate(settings, state.step)
            result = update(inputs, targets, state.step, rate)
            if not result.finite:
                raise self._diverged(f"update {state.step + 1}")
            now = time.monotonic()
            if state.step == state.resumed_from_step:  # That update also traced and compiled.
                started = now
            if state.step > state.resumed_from_step or settings.steps == 1:
                state.seconds += now - tick
                state.examples += result.examples
            state.step += 1
            if uncommitted:  # Its weights have now given a finite loss, so it is a good one.
                self._checkpoints.commit(uncommitted)
                uncommitted = None

            shown = self._record(state, history, result, rate)
            timed = state.step - state.resumed_from_step - 1
            left = (
                (time.monotonic() - started) / timed * (settings.steps - state.step)
                if timed
                else None
            )
            self._progress.update(state.step, settings.steps, left, shown)

            every = self._plan.config.checkpoint_steps
            due = (
                state.step % every == 0 if every else time.monotonic() - saved > CHECKPOINT_SECONDS
            )
            if due and state.step < settings.steps:
                self._checkpoints.write("step", state.step, self._variables)
                uncommitted, saved = copy.deepcopy(state), time.monotonic()
            tick = time.monotonic()
        self._checkpoints.commit(state)

    def _record(
        self, state: TrainingState, history: History, result: StepResult, rate: float
    ) -> dict[str, float]:
        """Evaluates and writes history when they are due. Returns the figures to show."""
        settings = self._settings
        names = ["task_loss", "domain_loss", "domain_accuracy"][: 3 if self._auxiliary else 1]
        state.last_train_loss = result.task_loss
        state.unlogged.append([getattr(result, name) for name in names])
        means = dict(zip(names, np.mean(state.unlogged, axis=0).tolist(), strict=True))
        shown = {name.replace("_", " "): means[name] for name in names[:2]}
        dev = {}
        if state.step % settings.evaluation_steps == 0 or state.step == settings.steps:
            dev = {f"dev_{name}": value for name, value in self._evaluate(state).items()}
            headline = self._plan.data.task.metrics[0]
            shown[f"dev {headline}"] = dev[f"dev_{headline}"]
        if dev or state.step % max(settings.steps // _HISTORY_RECORDS, 1) == 0:
            history.add({"step": state.step, **means, "learning_rate": rate, **dev})
            state.unlogged = []
        return shown

    def _evaluate(self, state: TrainingState) -> dict[str, float]:
        task = self._plan.data.task
        self._progress.show_activity("scoring dev")
        outputs = self._plan.targets.decode(self._inference(self.tokens["dev"]))
        if not np.isfinite(outputs).all():
            raise self._diverged(f"the evaluation after update {state.step}")
        scores = score(
            Predictions.from_outputs(task, outputs), self._plan.data.splits["dev"].labels
        )
        rank = [-scores["loss"]]
        if self._settings.select_by == "metric":
            rank.insert(0, scores[task.metrics[0]])
        if rank > state.best_rank:
            self._checkpoints.write("best", state.step, self._optimizer.weights)
            state.best_step, state.best_rank = state.step, rank
        return scores

    def _advise(self, state: TrainingState) -> None:
        if not hardware.on_cpu():
            return
        per_row = sum(
            t.lengths.mean() for t in (self.tokens["train"], self._auxiliary) if t is not None
        )
        tokens = per_row * self._settings.batch_size * (self._settings.steps - state.step)
        # Scoring costs a third of training, and dev is scored twice more at the end.
        scorings = (self._settings.steps - state.step) // self._settings.evaluation_steps + 2
        tokens += scorings * self.tokens["dev"].lengths.sum() / 3
        checkpoint, rate = self._plan.checkpoint, hardware.matmul_rate(self._precision)
        if advice := quicker_choice(tokens, checkpoint.num_layers, checkpoint.width, rate):
            self._progress.say(advice)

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
