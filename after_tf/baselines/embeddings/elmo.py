"""ELMo (Peters et al., 2018), from its published options and HDF5 weights: all three layers."""

import json
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
import tensorflow as tf

from after_tf.baselines.embeddings.pieces import pad
from after_tf.baselines.embeddings.sources import ELMO_FILES, Embedder, Words
from after_tf.errors import InputError

_SENTENCE_START, _SENTENCE_END, _WORD_START, _WORD_END, _FILL = range(256, 261)

States = dict[tuple[int, int], tuple[tf.Tensor, tf.Tensor]]


class ELMo:
    def __init__(self, path: Path) -> None:
        options, weights = (next(path.glob(pattern)) for pattern in ELMO_FILES)
        self._weights: dict[str, tf.Tensor] = {}
        try:
            settings = json.loads(options.read_bytes())
            self._cnn, self._lstm = settings["char_cnn"], settings["lstm"]
            with h5py.File(weights) as file:
                file.visititems(self._keep)
            self([["a"]])
        except (OSError, ValueError, KeyError, TypeError, tf.errors.OpError) as error:
            raise InputError(
                f"{options.name} and {weights.name} in {path} are not one ELMo model "
                f"({str(error)[:100]}). Fetch both again."
            ) from error

    def _keep(self, name: str, node: h5py.HLObject) -> None:
        if isinstance(node, h5py.Dataset):
            self._weights[name] = tf.constant(node[()], tf.float32)

    def __call__(self, rows: Words, states: States | None = None) -> list[np.ndarray]:
        """Each layer is its forward and then its backward half.

        The published code carries the LSTMs' states from one batch to the next, so that a text's
        vectors depend on what came before. Here that takes passing the same `states` again.
        """
        states = {} if states is None else states
        numbers: dict[tuple[int, ...], int] = {(_SENTENCE_START,): 0, (_SENTENCE_END,): 1}
        spelt = [[tuple(word.encode(errors="ignore")) for word in row] for row in rows]
        ids, mask = pad(
            [[0, *(numbers.setdefault(word, len(numbers)) for word in row), 1] for row in spelt]
        )
        words, lengths = tf.gather(self._from_characters(list(numbers)), ids), mask.sum(1)
        halves = [[words], [tf.reverse_sequence(words, lengths, 1)]]
        for direction, layers in enumerate(halves):
            for depth in range(self._lstm["n_layers"]):
                x = self._recur(layers[-1], mask, (direction, depth), states)
                layers.append(x + layers[-1] if depth and self._lstm["use_skip_connections"] else x)
        pairs = zip(*halves, strict=True)
        joined = tf.concat(
            [x for f, b in pairs for x in (f, tf.reverse_sequence(b, lengths, 1))], 2
        )
        return [row[1 : length - 1] for row, length in zip(joined.numpy(), lengths, strict=True)]

    def _from_characters(self, words: Sequence[tuple[int, ...]]) -> tf.Tensor:
        weights, width = self._weights, self._cnn["max_characters_per_token"]
        characters = np.full((len(words), width), _FILL)
        for row, word in zip(characters, words, strict=True):
            framed = [_WORD_START, *word[: width - 2], _WORD_END]
            row[: len(framed)] = framed
        x = tf.gather(weights["char_embed"], characters)
        features = [
            tf.reduce_max(tf.nn.conv1d(x, weights[f"CNN/W_cnn_{i}"][0], 1, "VALID"), 1)
            + weights[f"CNN/b_cnn_{i}"]
            for i in range(len(self._cnn["filters"]))
        ]
        x = {"relu": tf.nn.relu, "tanh": tf.tanh}[self._cnn["activation"]](tf.concat(features, 1))
        for layer in map("CNN_high_{}/".format, range(self._cnn["n_highway"])):
            gate, change = (
                x @ weights[f"{layer}W_{part}"] + weights[f"{layer}b_{part}"]
                for part in ("carry", "transform")
            )
            x += tf.sigmoid(gate) * (tf.nn.relu(change) - x)
        return x @ weights["CNN_proj/W_proj"] + weights["CNN_proj/b_proj"]

    def _recur(
        self, x: tf.Tensor, mask: np.ndarray, place: tuple[int, int], states: States
    ) -> tf.Tensor:
        """TensorFlow 1's LSTM cell: projected, clipped, and with 1 added to the forget gate."""
        cell = "RNN_{}/RNN/MultiRNNCell/Cell{}/LSTMCell/".format(*place)
        kernel, bias, projection = (self._weights[cell + name] for name in ("W_0", "B", "W_P_0"))
        zeros = (tf.zeros([len(x), size]) for size in projection.shape)
        (memory, output), outputs = states.get(place, zeros), []
        for step, real in zip(tf.unstack(x, axis=1), mask.T[:, :, None], strict=True):
            write, new, keep, show = tf.split(tf.concat([step, output], 1) @ kernel + bias, 4, 1)
            changed = tf.sigmoid(keep + 1) * memory + tf.sigmoid(write) * tf.tanh(new)
            memory = tf.where(real, self._clip(changed, "cell_clip"), memory)
            shown = (tf.sigmoid(show) * tf.tanh(memory)) @ projection
            output = tf.where(real, self._clip(shown, "proj_clip"), output)
            outputs.append(output)
        states[place] = memory, output
        return tf.stack(outputs, 1)

    def _clip(self, x: tf.Tensor, option: str) -> tf.Tensor:
        bound = self._lstm.get(option) or np.inf
        return tf.clip_by_value(x, -bound, bound)


def load(path: Path, precision: str) -> Embedder:
    return ELMo(path)
