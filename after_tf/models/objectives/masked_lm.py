"""Filling in the blanks of a text (Devlin et al., 2019), with a checkpoint's own head."""

from collections.abc import Iterable, Sequence

import tensorflow as tf

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.backbones.families import load_encoder
from after_tf.backbones.masked_lm import MaskedLMHead
from after_tf.models.objectives.objective import Objective, Tensors


class MaskedLM(Objective):
    """Its stream's mask marks tokens, not rows, and `answers` has the ids that stood there."""

    name, streams = "masked_lm", ("masked",)

    def __init__(self, model: "MaskedLanguageModel") -> None:
        self._model = model

    def measure(self, outputs: Tensors, batch: Tensors) -> Sequence[tf.Tensor]:
        masked = batch["masked"]
        states = tf.gather(outputs["states"], tf.where(masked[batch["padding_mask"] > 0])[:, 0])
        losses = self._model.head.losses(self._model.encoder, states, batch["answers"][masked])
        return [tf.scatter_nd(tf.where(masked), losses, tf.shape(masked, tf.int64))]


class MaskedLanguageModel:
    """An encoder and its pretraining head, with what the training step asks of a model."""

    def __init__(self, checkpoint: Checkpoint, dropout: float = 0.1) -> None:
        self.head = MaskedLMHead(checkpoint)
        self.encoder = load_encoder(checkpoint, dropout=dropout)
        self.objectives: Sequence[Objective] = [MaskedLM(self)]
        unused = set(map(id, self.encoder.pooler.weights))
        used = [weight for weight in self.encoder.trainable_weights if id(weight) not in unused]
        self.trainable_variables: Sequence[tf.Variable] = [*used, *self.head.weights]

    def __call__(
        self, inputs: Tensors, training: bool = False, seed: tf.Tensor | None = None
    ) -> dict[str, tf.Tensor]:
        return {"states": self.encoder.layer_states(inputs, seed if training else None)[-1]}

    def mean_loss(self, batches: Iterable[Tensors]) -> float:
        """Over all their masked tokens."""
        losses = []
        for batch in (tf.nest.map_structure(tf.constant, each) for each in batches):
            losses.append(MaskedLM(self).measure(self(batch), batch)[0][batch["masked"]])
        return float(tf.concat(losses, 0).numpy().mean())
