"""How well a pretrained model fills in the blanks of a text."""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
import tensorflow as tf

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.backbones.families import load_encoder, load_tokenizer
from after_tf.backbones.masked_lm import MaskedLMHead
from after_tf.backbones.packed.packed_encoder import PackedEncoder
from after_tf.data.batches import Tokens, by_length, tokenize

_MASKED_SHARE = 0.15


class MaskedLoss:
    def __init__(self, checkpoint: Checkpoint, max_length: int, dropout: float = 0.1) -> None:
        self.head = MaskedLMHead(checkpoint)
        self.encoder = cast(PackedEncoder, load_encoder(checkpoint, dropout=dropout))
        self.tokenizer = load_tokenizer(checkpoint, max_length)
        self.mask_id = self.tokenizer.mask_id

    def __call__(self, columns: Sequence[Sequence[str]], seed: int) -> float:
        return self.mean(tokenize(self.tokenizer.encode, columns), seed)

    def mean(self, tokens: Tokens, seed: int) -> float:
        """Over all masked tokens. One seed always masks the same ones."""
        pad, generator, losses = tokens.padder(), np.random.default_rng(seed), []
        for rows in by_length(tokens.lengths):
            inputs = {name: value.numpy() for name, value in pad(rows).items()}
            losses.append(self.token_losses(inputs, self.choose(inputs, generator)))
        return float(np.concatenate(losses).mean())

    def choose(
        self, inputs: Mapping[str, np.ndarray], generator: np.random.Generator
    ) -> np.ndarray:
        """Marks 15% of each row's own tokens, and at least one."""
        ids = inputs["token_ids"]
        own = (inputs["padding_mask"] > 0) & ~np.isin(ids, self.tokenizer.special_ids)
        ranks = np.where(own, generator.random(ids.shape), 2).argsort(1).argsort(1)
        return own & (ranks < np.maximum((own.sum(1, keepdims=True) * _MASKED_SHARE).round(), 1))

    def token_losses(self, inputs: Mapping[str, np.ndarray], chosen: np.ndarray) -> np.ndarray:
        masked = {**inputs, "token_ids": np.where(chosen, self.mask_id, inputs["token_ids"])}
        states = self.encoder.layer_states(
            {k: tf.constant(v, tf.int32) for k, v in masked.items()}
        )[-1]
        states = tf.gather(states, np.flatnonzero(chosen[inputs["padding_mask"] > 0]))
        return self.head.losses(self.encoder, states, inputs["token_ids"][chosen]).numpy()
