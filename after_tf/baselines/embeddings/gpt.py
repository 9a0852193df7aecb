"""GPT-1 (Radford et al., 2018): its last layer at each word's first and last piece."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.packed import kernels
from after_tf.baselines.embeddings.pieces import join_pieces, pad
from after_tf.baselines.embeddings.sources import GPT_FAMILIES, Embedder, Words
from after_tf.errors import InputError


class GPT:
    def __init__(self, path: Path, precision: str) -> None:
        import tokenizers

        checkpoint = find_checkpoint(str(path), GPT_FAMILIES)
        self._config, self._dtype = checkpoint.config, precision.removeprefix("mixed_")
        if self._config.get("afn", "gelu") != "gelu" or not (path / "tokenizer.json").exists():
            raise InputError(f"The GPT in {path} needs a tokenizer.json, and GELU as its afn.")
        self._tokenizer = tokenizers.Tokenizer.from_file(str(path / "tokenizer.json")).compile()
        self._weights = {
            name: tf.cast(value, self._dtype if ".c_" in name and value.ndim == 2 else "float32")
            for name, value in checkpoint.tensors().items()
        }

    def __call__(self, rows: Words) -> list[np.ndarray]:
        joined = [join_pieces(self._pieces(row), self._config["n_positions"]) for row in rows]
        states = self._states(pad([ids for ids, _ in joined])[0]).numpy()
        return [
            np.hstack([row[firsts], row[np.append(firsts[1:], len(ids)) - 1]])
            for row, (ids, firsts) in zip(states, joined, strict=True)
        ]

    def _pieces(self, words: Sequence[str]) -> list[list[int]]:
        return [self._tokenizer.encode(word).ids or [0] for word in words]

    def _states(self, ids: np.ndarray) -> tf.Tensor:
        """No token sees a later one, so padding at the end needs no mask."""
        (rows, length), heads = ids.shape, self._config["n_head"]
        x = tf.gather(self._weights["tokens_embed.weight"], ids)
        x += self._weights["positions_embed.weight"][:length]
        bias = kernels.attention_bias(np.tri(length, dtype=bool)[None])
        for layer in map("h.{}.".format, range(self._config["n_layer"])):
            parts = tf.reshape(self._dense(f"{layer}attn.c_attn", x), [rows, length, 3, heads, -1])
            queries, keys, values = tf.unstack(tf.transpose(parts, [2, 0, 3, 1, 4]))
            scores = tf.matmul(queries, keys, transpose_b=True) * keys.shape[-1] ** -0.5
            mixed = tf.transpose(tf.nn.softmax(scores + bias) @ values, [0, 2, 1, 3])
            mixed = self._dense(f"{layer}attn.c_proj", tf.reshape(mixed, x.shape))
            x = self._norm(f"{layer}ln_1", x + mixed)
            wide = tf.nn.gelu(self._dense(f"{layer}mlp.c_fc", x), approximate=True)
            x = self._norm(f"{layer}ln_2", x + self._dense(f"{layer}mlp.c_proj", wide))
        return x

    def _dense(self, name: str, x: tf.Tensor) -> tf.Tensor:
        product = tf.tensordot(tf.cast(x, self._dtype), self._weights[f"{name}.weight"], 1)
        return tf.cast(product, tf.float32) + self._weights[f"{name}.bias"]

    def _norm(self, name: str, x: tf.Tensor) -> tf.Tensor:
        scale, offset = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return kernels.layer_norm(x, scale, offset, self._config["layer_norm_epsilon"])


def load(path: Path, precision: str) -> Embedder:
    return GPT(path, precision)
