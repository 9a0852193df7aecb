"""AFTER (Vernikos et al., 2020): fine-tuning with a domain adversary."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from after_tf.backbones.loading import as_encoder
from after_tf.models.centring import Centring
from after_tf.models.gradient_reversal import GradientReversal
from after_tf.models.objectives.domain_adversary import DomainAdversary
from after_tf.models.objectives.objective import Objective, WeightedSum
from after_tf.models.objectives.task import TaskLoss
from after_tf.tasks import TASK_TYPES


@keras.saving.register_keras_serializable(package="after_tf")
class AfterModel(keras.Model):
    """An encoder with a task head and, behind a gradient reversal, a domain head.

    The domain head learns to tell the task's rows (domain 0) from auxiliary rows (domain 1). The
    encoder minimises `task loss - domain_weight * domain loss`, and so learns to keep them alike.

    The model maps a backbone's inputs to `{"task": logits, "domain": logits}`. Compiled without a
    loss, it fits targets `{"task": labels, "domain": domains}` and ignores the labels of
    auxiliary rows. Plain labels as targets fit the task alone.

    Args:
        encoder: An `Encoder`, or a KerasNLP text backbone.
        num_outputs: The number of classes, or 1 for regression.
        task_type: `classification`, `multi_label` or `regression`.
        domain_weight: Lambda. Zero leaves the encoder alone; below zero is multi-task learning.
        dropout: The rate before each head, drawn separately for each.
        seed: Draws the heads' first weights.
        temperature: Divides the task logits, to calibrate them. Set it after training.
        tokenizer: Saved with the model, so that the file needs nothing else. Not applied.
        num_domains: More than 2 where auxiliary rows have domains 1, 2 and so on.
        shared_dropout: Draws one mask for both heads.
        confusion: Whether the encoder is trained to leave the domain head unsure, and not to make
            it wrong. Then `domain` trains the head alone, and `reversed_domain`, the same logits,
            the encoder alone.
        centred: Whether the heads read the summary through a `Centring`.
        objectives: What it is trained for, by `fit` and by `after-tf train` alike. By default the
            task's loss and the domain's. They are not saved with it.
    """

    def __init__(
        self,
        encoder: keras.layers.Layer,
        num_outputs: int,
        task_type: str = "classification",
        domain_weight: float = 0.1,
        dropout: float = 0.1,
        seed: int | None = None,
        temperature: float = 1.0,
        tokenizer: keras.layers.Layer | None = None,
        num_domains: int = 2,
        shared_dropout: bool = False,
        centred: bool = False,
        objectives: Sequence[Objective] = (),
        confusion: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if task_type not in TASK_TYPES:
            raise ValueError(f"Unknown task_type: {task_type}")
        self.encoder = as_encoder(encoder)
        self.tokenizer: Any = tokenizer
        self.task_type = TASK_TYPES[task_type]
        self.objectives = objectives or (TaskLoss(self.task_type), DomainAdversary())
        self.dropout, self.shared_dropout = dropout, shared_dropout
        self.temperature, self.confusion = temperature, confusion
        self.seed_generator = keras.random.SeedGenerator(seed)
        self.centring: Any = Centring(self.encoder.width) if centred else None
        self.task_head = self._head(num_outputs, "task_head")
        self.reversal = GradientReversal(domain_weight, dtype="float32")
        self.domain_head = self._head(num_domains, "domain_head")
        self.built = True

    def _head(self, units: int, name: str) -> keras.layers.Dense:
        head = keras.layers.Dense(units, dtype="float32", name=name)
        head.build((None, self.encoder.width))
        head.kernel.assign(
            keras.random.normal(head.kernel.shape, 0, 0.02, "float32", self.seed_generator)
        )
        return head

    def call(
        self,
        inputs: Mapping[str, tf.Tensor],
        training: bool = False,
        seed: tf.Tensor | None = None,
        strength: tf.Tensor | float = 1.0,
    ) -> dict[str, tf.Tensor]:
        """`seed`, two integers, fixes every dropout mask. `strength` multiplies lambda."""
        if not training:
            for_task = for_domain = self.features(inputs)
        else:
            seed = tf.cast(self.seed_generator.next() if seed is None else seed, tf.int32)
            seeds = tf.random.split(seed, 3)
            features = self.features(inputs, training=True, seed=seeds[0])
            for_task, for_domain = (
                tf.nn.experimental.stateless_dropout(features, self.dropout, seeds[index])
                for index in (1, 1 if self.shared_dropout else 2)
            )
        outputs = {"task": self.task_head(for_task) / self.temperature}
        behind = self.reversal(for_domain, strength=strength)
        if not self.confusion:
            return outputs | {"domain": self.domain_head(behind)}
        kernel, bias = (tf.stop_gradient(weight.value) for weight in self.domain_head.weights)
        return outputs | {
            "domain": self.domain_head(tf.stop_gradient(behind)),
            "reversed_domain": behind @ kernel + bias,
        }

    def features(self, inputs: Mapping[str, tf.Tensor], **arguments: Any) -> tf.Tensor:
        """What the heads read. The `arguments` are the encoder's."""
        return self.features_of(self.encoder(inputs, **arguments))

    def features_of(self, summary: tf.Tensor) -> tf.Tensor:
        return summary if self.centring is None else self.centring(summary)

    def logits_of(self, summary: tf.Tensor) -> tf.Tensor:
        """The task's calibrated outputs, in inference."""
        return self.task_head(self.features_of(summary)) / self.temperature

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> tf.Tensor:
        """The sum of the objectives. The task's rows are half of the domain loss."""
        if self.loss is not None:
            return super().compute_loss(x, y, y_pred, sample_weight, training)
        batch = _with_streams(y)
        weighted_sum = WeightedSum(self.objectives, batch)
        shares = weighted_sum.shares(batch)
        if sample_weight is not None:
            weights = tf.reshape(tf.cast(sample_weight, tf.float32), [-1])
            shares = [share * weights for share in shares]
        return tf.add_n([weighted_sum(y_pred, batch, shares)[0], *self.losses])

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        """Keeps auxiliary rows out of the task's metrics."""
        if self.loss is None:
            y = dict(y) if isinstance(y, Mapping) else {"task": y}
            main = _with_streams(y)["labelled"]
            y, y_pred = ({**d, "task": tf.boolean_mask(d["task"], main)} for d in (y, y_pred))
            y.setdefault("domain", tf.zeros_like(main, tf.int32))
            if sample_weight is not None:
                sample_weight = {"task": sample_weight[main], "domain": sample_weight}
        return super().compute_metrics(x, y, y_pred, sample_weight)

    def get_config(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "encoder": keras.saving.serialize_keras_object(self.encoder),
            "tokenizer": keras.saving.serialize_keras_object(self.tokenizer),
            "num_outputs": self.task_head.units,
            "task_type": self.task_type.name,
            "domain_weight": self.reversal.weight,
            "dropout": self.dropout,
            "temperature": self.temperature,
            "num_domains": self.domain_head.units,
            "shared_dropout": self.shared_dropout,
            "centred": self.centring is not None,
            "confusion": self.confusion,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "AfterModel":
        layers = {
            k: keras.saving.deserialize_keras_object(config[k]) for k in ("encoder", "tokenizer")
        }
        return cls(**{**config, **layers})


def _with_streams(targets: Any) -> dict[str, tf.Tensor]:
    """Keras's targets as a batch: the rows of domain 0 are labelled, and the rest auxiliary."""
    targets = targets if isinstance(targets, Mapping) else {"task": targets}
    labels = tf.convert_to_tensor(targets["task"])
    if "domain" not in targets:
        return {"task": labels, "labelled": tf.ones(tf.shape(labels)[:1], tf.bool)}
    domains = tf.reshape(tf.cast(targets["domain"], tf.int32), [-1])
    labelled = domains == 0
    # An auxiliary row's label may be anything, such as -1 or NaN, but its loss has to be finite.
    each_row = tf.reshape(labelled, [-1] + [1] * (labels.shape.rank - 1))
    labels = tf.where(each_row, labels, tf.zeros_like(labels))
    return {"task": labels, "domain": domains, "labelled": labelled, "auxiliary": ~labelled}
