"""Texts with blanks in them, for a masked language model (Devlin et al., 2019)."""

from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf

from after_tf.data.batches import Tokens, tokenize
from after_tf.data.lengths import by_length
from after_tf.tokenizers.tokenizer import Tokenizer

Batch = dict[str, np.ndarray]
_MASKED_SHARE, _HIDDEN_SHARE, _SWAPPED_SHARE = 0.15, 0.8, 0.1


def passages(tokenizer: Tokenizer, texts: Sequence[str]) -> Tokens:
    """A text that is too long goes on in further rows, so none of it is lost."""

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def encode(texts: tf.Tensor) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        ids = tokenizer.prepare_and_tokenize(texts)
        room = tokenizer.max_length - tokenizer.template.special_count(1)
        starts = tf.ragged.range(ids.row_starts(), ids.row_limits(), room).values
        limits = tf.concat([starts, ids.row_splits[-1:]], 0)[1:]
        return tokenizer.template.frame(ids.values, [starts], [limits - starts])

    return tokenize(encode, [texts])


class Masker:
    """Batches in which `masked` marks 15% of each row's own tokens, and at least one."""

    def __init__(self, tokenizer: Tokenizer, tokens: Tokens) -> None:
        self._tokenizer, self._mask_id = tokenizer, tokenizer.mask_id
        self._lengths, self._pad = tokens.lengths, tokens.padder()

    def for_scoring(self, seed: int) -> Iterator[Batch]:
        """Every row once, with every chosen token hidden. One seed always hides the same ones."""
        generator = np.random.default_rng(seed)
        for chosen in by_length(self._lengths):
            batch = self._choose(chosen, generator)
            yield batch | {"token_ids": np.where(batch["masked"], self._mask_id, batch["answers"])}

    def for_training(self, batch_size: int, seed: int, start: int) -> Iterator[Batch]:
        """Endless. Order and masks follow from the update's number, so resuming is exact."""
        per_epoch = -(-len(self._lengths) // batch_size)
        for step in range(start, 2**31):
            epoch, index = divmod(step, per_epoch)
            if step == start or not index:
                order = np.random.default_rng([seed, 0, epoch]).permutation(len(self._lengths))
            generator = np.random.default_rng([seed, 1, step])
            batch = self._choose(order[index * batch_size :][:batch_size], generator)
            ids, masked = batch["answers"], batch["masked"]
            luck = generator.random(ids.shape)
            others = generator.integers(self._tokenizer.vocabulary_size, size=ids.shape)
            cases = [masked & (luck < _HIDDEN_SHARE), masked & (luck > 1 - _SWAPPED_SHARE)]
            seen = np.select(cases, [self._mask_id, others], ids).astype(np.int32)
            yield batch | {"token_ids": seen}

    def _choose(self, chosen: np.ndarray, generator: np.random.Generator) -> Batch:
        batch = {name: value.numpy() for name, value in self._pad(chosen).items()}
        ids = batch["token_ids"]
        own = (batch["padding_mask"] > 0) & ~np.isin(ids, self._tokenizer.special_ids)
        own[:, : len(self._tokenizer.template.opening)] = False
        ranks = np.where(own, generator.random(ids.shape), 2).argsort(1).argsort(1)
        wanted = np.maximum((own.sum(1, keepdims=True) * _MASKED_SHARE).round(), 1)
        return batch | {"answers": ids, "masked": own & (ranks < wanted)}
