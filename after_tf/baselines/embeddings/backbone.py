"""A frozen backbone: its last four layers, side by side, at each word's first piece."""

import itertools
from pathlib import Path

import numpy as np
import tensorflow as tf

from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import load_encoder, load_tokenizer
from after_tf.baselines.embeddings.pieces import join_pieces, pad
from after_tf.baselines.embeddings.sources import Embedder, Words

_LAYERS = 4


def load(path: Path, precision: str) -> Embedder:
    checkpoint = find_checkpoint(str(path))
    tokenizer, encoder = load_tokenizer(checkpoint, checkpoint.max_length), load_encoder(checkpoint)
    encoder.dtype_policy = precision
    template = tokenizer.template
    opening, closing = template.opening, template.closing

    @tf.function(input_signature=[tf.TensorSpec([None, None], tf.int32)] * 2, autograph=False)
    def run(ids: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        inputs = {"token_ids": ids, "segment_ids": 0 * ids, "padding_mask": mask}
        return tf.concat(encoder.layer_states(inputs)[-_LAYERS:], 1)

    def embed(rows: Words) -> list[np.ndarray]:
        # Byte-level BPE needs the space to know that a word starts. The others ignore it.
        spaced = tf.constant([f" {word}" for row in rows for word in row])
        pieces = (ids or [template.pad_id] for ids in tokenizer.tokenize(spaced).to_list())
        room = checkpoint.max_length - template.special_count(1)
        joined = [join_pieces(list(itertools.islice(pieces, len(row))), room) for row in rows]
        ids, mask = pad([[*opening, *row, *closing] for row, _ in joined])
        states = np.split(run(ids, mask.astype(np.int32)).numpy(), np.cumsum(mask.sum(1))[:-1])
        return [row[firsts + len(opening)] for row, (_, firsts) in zip(states, joined, strict=True)]

    return embed
