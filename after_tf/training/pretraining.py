"""More masked-language-model training of a backbone (Devlin et al., 2019), on one device."""

import functools
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from after_tf.backbones.packed.summation import fixed_summation_order
from after_tf.data.batches import Tokens, tokenize
from after_tf.errors import DivergedError
from after_tf.tokenizers import rows
from after_tf.training import costs
from after_tf.training.masked_loss import MaskedLoss
from after_tf.training.optimizer import AdamW, learning_rate
from after_tf.training.progress import Progress
from after_tf.training.resuming import Checkpoints, TrainingState
from after_tf.training.settings import Settings
from after_tf.training.supervisor import CHECKPOINT_SECONDS

_HIDDEN_SHARE, _SWAPPED_SHARE = 0.8, 0.1
_SHOWN_UPDATES = 50


def passages(model: MaskedLoss, texts: Sequence[str]) -> Tokens:
    """A text that is too long goes on in further rows, so none of it is lost."""
    tokenizer = model.tokenizer

    def encode(texts: tf.Tensor) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        ids, room = tokenizer.prepare_and_tokenize(texts), tokenizer.max_length - 2
        starts = tf.ragged.range(ids.row_starts(), ids.row_limits(), room).values
        cut = rows.from_splits(ids.values, tf.concat([starts, ids.row_splits[-1:]], 0))
        start, end = (tf.fill([tf.size(starts), 1], id) for id in tokenizer.special_ids[:2])
        framed = tf.concat([start, cut, end], 1)
        return framed, framed * 0

    return tokenize(encode, [texts])


class Pretrainer:
    """The order, masks and dropout of an update follow from its number, so resuming is exact."""

    def __init__(
        self, model: MaskedLoss, tokens: Tokens, settings: Settings, precision: str
    ) -> None:
        self._model, self._tokens, self._settings = model, tokens, settings
        self._precision, self._pad = precision, tokens.padder()
        unused = set(map(id, model.encoder.pooler.weights))
        weights = [w for w in model.encoder.trainable_weights if id(w) not in unused]
        scale_loss = precision == "mixed_float16"
        self._optimizer = AdamW([*weights, *model.head.weights], settings, scale_loss)

    @costs.memory_errors()
    def fit(self, folder: Path, checkpoint_steps: int | None, progress: Progress) -> int:
        """Trains from the checkpoint in `folder`, if there is one. Returns the update it was of."""
        checkpoints, steps = Checkpoints(folder), self._settings.steps
        if start := checkpoints.state().step:
            progress.say(f"Resuming from update {start:,}.")
            checkpoints.read("step", start, self._optimizer.checkpointed)
        self._model.encoder.dtype_policy = self._precision
        update = self._make_update()
        losses: list[float] = []
        started = saved = time.monotonic()
        with fixed_summation_order():
            for step in range(start, steps):
                loss, finite = update(*self.batch(step), step, learning_rate(self._settings, step))
                if not finite:
                    raise DivergedError(
                        f"The loss was not finite in update {step + 1}. Start again in a new "
                        "folder with a lower --learning_rate, or with --precision=float32."
                    )
                done, now = step + 1, time.monotonic()
                losses = [*losses[-_SHOWN_UPDATES:], float(loss)]
                left = (now - started) / (done - start) * (steps - done)
                progress.update(done, steps, left, {"loss": float(np.mean(losses))})
                every = checkpoint_steps
                if done % every == 0 if every else now - saved > CHECKPOINT_SECONDS:
                    checkpoints.write("step", done, self._optimizer.checkpointed)
                    checkpoints.commit(TrainingState(step=done))
                    saved = time.monotonic()
        self._model.encoder.dtype_policy = "float32"
        return start

    def batch(self, step: int) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
        """The corrupted inputs, the places of the chosen tokens, and what they were."""
        settings, tokenizer = self._settings, self._model.tokenizer
        epoch, index = divmod(step, settings.steps_per_epoch)
        chosen_rows = _order(settings.seed, epoch, len(self._tokens))[index * settings.batch_size :]
        inputs = {k: v.numpy() for k, v in self._pad(chosen_rows[: settings.batch_size]).items()}
        generator, ids = np.random.default_rng([settings.seed, 1, step]), inputs["token_ids"]
        chosen, luck = self._model.choose(inputs, generator), generator.random(ids.shape)
        others = generator.integers(tokenizer.vocabulary_size, size=ids.shape)
        cases = [chosen & (luck < _HIDDEN_SHARE), chosen & (luck > 1 - _SWAPPED_SHARE)]
        inputs["token_ids"] = np.select(cases, [self._model.mask_id, others], ids).astype(np.int32)
        places = np.flatnonzero(chosen[inputs["padding_mask"] > 0]).astype(np.int32)
        return inputs, places, ids[chosen]

    def _make_update(self) -> Callable[..., tuple[tf.Tensor, tf.Tensor]]:
        model, optimizer = self._model, self._optimizer

        def update(
            inputs: Mapping[str, tf.Tensor],
            places: tf.Tensor,
            answers: tf.Tensor,
            step: tf.Tensor,
            rate: tf.Tensor,
        ) -> tuple[tf.Tensor, tf.Tensor]:
            with tf.GradientTape() as tape:
                states = model.encoder.layer_states(inputs, tf.stack([self._settings.seed, step]))
                losses = model.head.losses(model.encoder, tf.gather(states[-1], places), answers)
                loss = tf.reduce_sum(losses) / tf.cast(tf.maximum(tf.size(losses), 1), tf.float32)
                scaled = loss * optimizer.loss_scale
            gradients = map(tf.convert_to_tensor, tape.gradient(scaled, optimizer.weights))
            return loss, optimizer.apply(list(gradients), rate)

        matrix, vector, number = (tf.TensorSpec([None] * rank, tf.int32) for rank in (2, 1, 0))
        inputs = dict.fromkeys(("token_ids", "segment_ids", "padding_mask"), matrix)
        signature = [inputs, vector, vector, number, tf.TensorSpec([])]
        return tf.function(update, signature, autograph=False)


@functools.lru_cache(maxsize=1)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)
