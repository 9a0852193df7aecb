"""AFTER's second loss: telling the task's rows from auxiliary ones, behind the reversal."""

import dataclasses
from collections.abc import Sequence

import tensorflow as tf

from after_tf.models.objectives.objective import Objective, Tensors


@dataclasses.dataclass(frozen=True)
class DomainAdversary(Objective):
    """Labelled rows are of domain 0, and auxiliary rows of domain 1 or above.

    Reversing the head's own loss pays the encoder without limit for making the head surely wrong,
    and the domains trade places. A model with `confusion` has the reversal act on how unsure the
    head is, which is greatest at chance (Tzeng et al., 2015).

    Attributes:
        ramp_steps: Lambda rises over this many updates, by Ganin and Lempitsky's (2015) schedule.
    """

    name, streams, figures = "domain", ("labelled", "auxiliary"), ("loss", "accuracy")

    ramp_steps: int | None = None

    def measure(self, outputs: Tensors, batch: Tensors) -> Sequence[tf.Tensor]:
        logits, domains = outputs["domain"], batch["domain"]
        right = tf.cast(tf.argmax(logits, -1, tf.int32) == domains, tf.float32)
        loss = tf.nn.sparse_softmax_cross_entropy_with_logits(domains, logits)
        if "reversed_domain" in outputs:
            doubt = tf.reduce_mean(tf.nn.log_softmax(outputs["reversed_domain"]), -1)
            loss += doubt - tf.stop_gradient(doubt)  # Its gradient alone: the figure is the head's.
        return loss, right

    def model_arguments(self, step: tf.Tensor) -> dict[str, tf.Tensor]:
        if not self.ramp_steps:
            return {}
        return {"strength": tf.tanh(5 * tf.cast(step, tf.float32) / self.ramp_steps)}
