"""The training loop."""

from collections.abc import Iterator

import tensorflow as tf

from after_tf.backbones.families import load_encoder, load_tokenizer
from after_tf.backbones.lora import enable_lora
from after_tf.backbones.packed.summation import fixed_summation_order
from after_tf.data.batches import tokenize, training_batches
from after_tf.errors import DivergedError
from after_tf.models.after_model import AfterModel
from after_tf.training import costs
from after_tf.training.distribution import hardware
from after_tf.training.distribution.workers import Workers
from after_tf.training.inference import Inference
from after_tf.training.optimizer import AdamW, learning_rate
from after_tf.training.plan import RunPlan
from after_tf.training.progress import Progress
from after_tf.training.step import StepResult, TrainStep
from after_tf.training.supervisor import Supervisor


class Trainer:
    def __init__(
        self, plan: RunPlan, strategy: tf.distribute.Strategy, precision: str, progress: Progress
    ) -> None:
        self._plan, self._strategy, self._progress = plan, strategy, progress
        self._precision, self._workers = precision, Workers(strategy)
        self._settings = settings = plan.settings
        task, splits = plan.data.task, plan.data.splits

        tokenizer = load_tokenizer(plan.checkpoint, settings.max_length, settings.lowercase)
        tokenizer.normalize_tweets = task.normalize_tweets
        tokenizer.marks_entity = task.has_entity
        self.tokens = {name: tokenize(tokenizer.encode, s.texts) for name, s in splits.items()}
        self._auxiliary = tokenize(tokenizer.encode, plan.auxiliary) if plan.auxiliary else None
        # Cutting a pair's end off could leave it one text.
        self._crop = settings.crop_auxiliary and (len(plan.auxiliary) == 1 or task.has_entity)
        with costs.memory_errors(), strategy.scope():
            encoder = load_encoder(plan.checkpoint, dropout=settings.dropout, seed=settings.seed)
            if settings.reinit_layers:
                encoder.reset_top(settings.reinit_layers, settings.seed)
            if settings.lora_rank:
                enable_lora(encoder, settings.lora_rank, settings.seed)
            self.model = AfterModel(
                encoder,
                task.num_outputs,
                task.task_type.name,
                domain_weight=settings.domain_weight,
                dropout=settings.dropout,
                seed=settings.seed,
                tokenizer=tokenizer,
                num_domains=2 + max(plan.corpora, default=0),
                shared_dropout=settings.shared_dropout,
            )
            weights = self.model.trainable_variables
            scale_loss = precision == "mixed_float16"
            self._optimizer = AdamW(weights, settings, scale_loss, encoder.depths(weights))
        self._inference = Inference(self.model)

    @costs.memory_errors()
    def fit(self) -> AfterModel:
        """Trains from wherever the folder left off. Returns the selected model, in float32."""
        supervisor = Supervisor(
            self._plan, self._optimizer, lambda: self._inference(self.tokens["dev"]), self._progress
        )
        if (start := self._agree_on_start(supervisor.state.step)) < self._settings.steps:
            for line in self._advice(start):
                self._progress.say(line)
            with supervisor, fixed_summation_order():
                for result, rate in self._updates(start):
                    supervisor.after_update(result, rate)
        supervisor.restore_best()
        self.model.encoder.dtype_policy = "float32"
        head, targets = self.model.task_head, self._plan.targets
        head.set_weights([head.kernel.numpy() * targets.scale, targets.decode(head.bias.numpy())])
        return self.model

    def follow(self) -> None:
        """Takes its share of each update of the chief's `fit`, and writes nothing."""
        with fixed_summation_order():
            for result, _ in self._updates(self._agree_on_start(0)):
                if not result.finite:
                    raise DivergedError("The loss was not finite. The chief's output says more.")

    def batches(self, start: int = 0) -> tf.data.Dataset:
        settings = self._settings
        return training_batches(
            self.tokens["train"],
            self._plan.targets.encode(self._plan.data.splits["train"].labels),
            self._auxiliary,
            batch_size=settings.batch_size,
            seed=settings.seed,
            start=start,
            auxiliary_ratio=settings.auxiliary_ratio,
            crop_auxiliary=self._crop,
            corpora=self._plan.corpora,
            closing=self.model.tokenizer.closing,
        ).take(settings.steps - start)

    def make_step(self) -> TrainStep:
        config, width = self._plan.config, None
        if not hardware.on_cpu() if config.static_shapes is None else config.static_shapes:
            sides = self.tokens["train"], None if self._crop else self._auxiliary
            width = max(int(side.lengths.max()) for side in sides if side is not None)
        self.model.encoder.dtype_policy = self._precision
        return TrainStep(
            self.model,
            self._optimizer,
            self._strategy,
            adversarial=self._auxiliary is not None,
            seed=self._settings.seed,
            class_weights=self._plan.targets.class_weights,
            accumulation_steps=config.accumulation_steps,
            static_width=width,
            ramp_steps=self._settings.steps if self._settings.domain_ramp else None,
        )

    def _advice(self, start: int) -> list[str]:
        apart = self._plan.config.strategy == "multi_worker"
        return costs.advise(
            self._plan,
            self.tokens,
            self._auxiliary,
            self._precision,
            start,
            trained_weights=sum(weight.shape.num_elements() for weight in self._optimizer.weights),
            workers=self._strategy.num_replicas_in_sync if apart else 1,
        )

    def _agree_on_start(self, step: int) -> int:
        if step := self._workers.from_chief(step):
            self._workers.copy_from_chief(self._optimizer.checkpointed)
        return step

    def _updates(self, start: int) -> Iterator[tuple[StepResult, float]]:
        update = self.make_step()
        for step, (inputs, targets) in enumerate(self.batches(start), start):
            rate = learning_rate(self._settings, step)
            with costs.memory_errors():
                result = update(inputs, targets, step, rate)
            yield result, rate
