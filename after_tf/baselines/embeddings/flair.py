"""Flair (Akbik et al., 2018): two character models, each read just after it has passed a word."""

import json
from pathlib import Path

import keras
import numpy as np
import safetensors

from after_tf.backbones.weight_files import read_safetensors
from after_tf.baselines.embeddings.pieces import pad
from after_tf.baselines.embeddings.sources import FLAIR_FILES, Embedder, Words
from after_tf.errors import InputError


class _CharacterModel:
    """From a file of tools/convert_flair.py."""

    def __init__(self, file: Path) -> None:
        self._weights = weights = read_safetensors(file)
        try:
            with safetensors.safe_open(file, "numpy") as opened:
                settings = json.loads(opened.metadata()["flair"])
            self._start, self._forward = settings["start"], settings["forward"]
            self._lower = settings["lowercase"]
            self._ids = {character: id for id, character in enumerate(settings["characters"])}
            self._layers = list(map(self._lstm, range(settings["layers"])))
            self._table = weights["encoder.weight"]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{file} was not written by tools/convert_flair.py.") from error

    def _lstm(self, index: int) -> keras.layers.LSTM:
        """PyTorch orders the gates as Keras does, and has two biases for Keras's one."""
        names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        kernel, recurrent, *biases = (self._weights[f"rnn.{name}_l{index}"].T for name in names)
        layer = keras.layers.LSTM(len(recurrent), return_sequences=True, dtype="float32")
        layer.build((None, None, len(kernel)))
        layer.set_weights([kernel, recurrent, sum(biases)])
        return layer

    def __call__(self, rows: Words) -> list[np.ndarray]:
        step = 1 if self._forward else -1
        rows = [[(w.lower() if self._lower else w)[::step] for w in row[::step]] for row in rows]
        texts = (f"{self._start}{' '.join(row)} " for row in rows)
        x = self._table[pad([[self._ids.get(each, 0) for each in text] for text in texts])[0]]
        for layer in self._layers:
            x = layer(x).numpy()
        spaces = (len(self._start) - 1 + np.cumsum([len(w) + 1 for w in row]) for row in rows)
        found = [states[at][::step] for states, at in zip(x, spaces, strict=True)]
        if "proj.weight" not in self._weights:
            return found
        return [row @ self._weights["proj.weight"].T + self._weights["proj.bias"] for row in found]


def load(path: Path, precision: str) -> Embedder:
    models = [_CharacterModel(path / name) for name in FLAIR_FILES]
    return lambda rows: list(map(np.hstack, zip(*(model(rows) for model in models), strict=True)))
