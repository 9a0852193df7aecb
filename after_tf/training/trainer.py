"""From a plan to a classifier, the streams of rows that it learns from, and its objectives."""

import gc

import numpy as np
import tensorflow as tf

from after_tf.backbones.families import load_encoder, load_tokenizer
from after_tf.backbones.lora import enable_lora
from after_tf.backbones.packed.rewrites import in_fixed_order
from after_tf.backbones.windows import Windows
from after_tf.data.batches import Stream, Tokens, tokenize, training_batches
from after_tf.evaluation.metrics import score
from after_tf.evaluation.predictions import Predictions
from after_tf.inference.keras_predictor import KerasPredictor
from after_tf.models.after_model import AfterModel
from after_tf.models.objectives.domain_adversary import DomainAdversary
from after_tf.models.objectives.objective import Objective
from after_tf.models.objectives.soft_targets import SoftTargets
from after_tf.models.objectives.task import TaskLoss
from after_tf.tokenizers.tokenizer import Tokenizer
from after_tf.training import costs
from after_tf.training.distillation import taught_streams, teacher_answers
from after_tf.training.distribution import hardware
from after_tf.training.distribution.workers import Workers
from after_tf.training.loop import Loop
from after_tf.training.plan import RunPlan
from after_tf.training.progress import Progress
from after_tf.training.starting_point import start_from_data
from after_tf.training.supervisor import Validation


def objectives(plan: RunPlan) -> list[Objective]:
    """Each counts if the run has its streams."""
    settings = plan.settings
    return [
        TaskLoss(plan.data.task.task_type, plan.targets.class_weights),
        DomainAdversary(settings.steps if settings.domain_ramp else None),
        SoftTargets(plan.data.task.task_type, plan.targets.class_weights),
    ]


def streams(plan: RunPlan, tokenizer: Tokenizer, train: Tokens) -> dict[str, Stream]:
    settings, labels = plan.settings, plan.data.splits["train"].labels
    found = {"labelled": Stream(train, {"task": plan.targets.encode(labels)})}
    if plan.auxiliary:
        # Cutting a pair's end off could leave it one text.
        crop = settings.crop_auxiliary and len(plan.data.task.prose(plan.auxiliary)) == 1
        tokens = tokenize(tokenizer.encode, plan.auxiliary)
        found["auxiliary"] = Stream(
            tokens, {"domain": plan.domains}, settings.auxiliary_ratio, crop
        )
    return found


class Trainer:
    def __init__(self, plan: RunPlan, strategy: tf.distribute.Strategy, precision: str) -> None:
        self._plan, settings, task = plan, plan.settings, plan.data.task
        tokenizer = load_tokenizer(plan.checkpoint, settings.max_length, settings.lowercase)
        tokenizer.normalize_tweets, tokenizer.marks_entity = task.normalize_tweets, task.has_entity
        self.tokens = {k: tokenize(tokenizer.encode, s.texts) for k, s in plan.data.splits.items()}
        self.streams = streams(plan, tokenizer, self.tokens["train"])
        if plan.teacher:
            answers = teacher_answers(plan, Workers(strategy))
            self.streams |= taught_streams(plan, tokenizer, self.streams["labelled"], answers)
        with costs.memory_errors(), strategy.scope():
            self.model = _classifier(plan, tokenizer)
        self._strategy, self._precision = strategy, precision
        self._make_loop()
        self.start = start_from_data(self.model, plan) if settings.head_start == "data" else None

    def carry_on(self, plan: RunPlan, **more: Stream) -> None:
        """Has `fit` train the model further, by another plan and on more streams."""
        self._plan, self.streams = plan, self.streams | more
        self.model.objectives = objectives(plan)
        del self.loop
        gc.collect()  # Its optimiser is twice the size of the model.
        self._make_loop()

    def fit(self, progress: Progress) -> AfterModel:
        """Trains from wherever the folder left off, and returns the selected model."""
        plan = self._plan
        dev = Validation(self._dev_scores, plan.data.task.metrics[0])
        self.loop.fit(plan.folder, progress, dev if "dev" in self.tokens else None)
        head, targets = self.model.task_head, plan.targets
        head.set_weights([head.kernel.numpy() * targets.scale, targets.decode(head.bias.numpy())])
        return self.model

    def _make_loop(self) -> None:
        plan, width = self._plan, self._static_width()
        self.model.encoder.fuses_kernels = costs.repays_compiling(plan, self.streams)
        with costs.memory_errors(), self._strategy.scope():
            self.loop = Loop(
                self.model, self._batches, plan.settings, plan.config, self._precision, width
            )
        self._predictor = KerasPredictor(self.model, plan.data.task)

    def _batches(self, start: int) -> tf.data.Dataset:
        settings, template = self._plan.settings, self.model.tokenizer.template
        return training_batches(
            self.streams,
            batch_size=settings.batch_size,
            seed=settings.seed,
            start=start,
            opening=len(template.opening),
            closing=len(template.closing),
            token_dropout=settings.token_dropout,
        )

    def _static_width(self) -> int | None:
        static = self._plan.config.static_shapes
        if static is None:
            static = hardware.device_kind(self._strategy) != "CPU"
        if not static:
            return None
        return max(int(s.tokens.lengths.max()) for s in self.streams.values() if not s.crop)

    def _dev_scores(self) -> dict[str, float]:
        with in_fixed_order():  # These scores choose the checkpoint.
            outputs = self._plan.targets.decode(self._predictor.outputs(self.tokens["dev"]))
        if not np.isfinite(outputs).all():
            return {"loss": np.nan}
        data = self._plan.data
        return score(Predictions.from_outputs(data.task, outputs), data.splits["dev"].labels)


def _classifier(plan: RunPlan, tokenizer: Tokenizer) -> AfterModel:
    settings, task = plan.settings, plan.data.task
    encoder = load_encoder(
        plan.checkpoint, dropout=settings.dropout, seed=settings.seed, pooling=settings.pooling
    )
    if settings.max_length > (limit := plan.checkpoint.max_length):
        template = tokenizer.template
        encoder.windows = Windows(limit, len(template.opening), len(template.closing))
    if settings.reinit_layers:
        encoder.reset_top(settings.reinit_layers, settings.seed)
    if settings.lora_rank:
        enable_lora(encoder, settings.lora_rank, settings.seed)
    for weight, depth in zip(encoder.weights, encoder.depths(encoder.weights), strict=True):
        if depth > len(encoder.blocks) + 1 - settings.frozen_layers:
            weight.trainable = False
    return AfterModel(
        encoder,
        task.num_outputs,
        task.task_type.name,
        domain_weight=settings.domain_weight,
        dropout=settings.dropout,
        seed=settings.seed,
        tokenizer=tokenizer,
        num_domains=1 + int(plan.domains.max(initial=1)),
        shared_dropout=settings.shared_dropout,
        centred=settings.head_start == "data",
        objectives=objectives(plan),
        confusion=settings.domain_confusion,
    )
