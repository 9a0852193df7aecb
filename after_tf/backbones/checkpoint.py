"""Finds a pretrained checkpoint and reads its configuration and tensors."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.backbones.weight_files import HDF5_FILE, read_hdf5, read_safetensors
from after_tf.errors import InputError
from after_tf.runtime import import_tensorflow

FAMILY_NAMES = ("bert", "distilbert", "roberta", "xlnet")

SHORT_NAMES = {
    "bert-base-uncased": "google-bert/bert-base-uncased",
    "bert-base-cased": "google-bert/bert-base-cased",
    "bert-base-multilingual-cased": "google-bert/bert-base-multilingual-cased",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "bert-tiny": "google/bert_uncased_L-2_H-128_A-2",
    "distilbert": "distilbert/distilbert-base-uncased",
    "roberta-base": "FacebookAI/roberta-base",
    "xlnet-base-cased": "xlnet/xlnet-base-cased",
}

_HUB_SECONDS = 20
_XLNET_LENGTH = 512  # Its positions are relative. This is the length that it was trained on.
TOKENIZER_FILES = [
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
]
_FILES = [
    "config.json",
    "model.safetensors",
    "model-*.safetensors",
    *TOKENIZER_FILES,
    "metadata.json",
    "model.weights.h5",
    "assets/tokenizer/*",
]


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    """A folder in the Hugging Face or the KerasNLP preset layout.

    Attributes:
        revision: The hub's commit, or the fingerprint of any other folder.
        fingerprint: A hash of the files that are used, which an edit to a model card leaves alone.
    """

    name: str
    folder: Path
    revision: str
    fingerprint: str
    config: dict[str, Any]

    @property
    def family(self) -> str:
        return _family(self.config)

    @property
    def is_preset(self) -> bool:
        return "class_name" in self.config

    @property
    def num_layers(self) -> int:
        return self._size("num_hidden_layers", "n_layers", "n_layer", "num_layers")

    @property
    def width(self) -> int:
        return self._size("hidden_size", "dim", "d_model", "hidden_dim")

    @property
    def max_length(self) -> int:
        if self.family == "xlnet":
            return _XLNET_LENGTH
        reserved = 2 if self.config.get("model_type") == "roberta" else 0
        return self._size("max_position_embeddings", "max_sequence_length") - reserved

    def _size(self, *spellings: str) -> int:
        config = self.config["config"] if self.is_preset else self.config
        for key in spellings:
            if key in config:
                return int(config[key])
        raise InputError(f"The config.json of the backbone {self.name} has no {spellings[0]}.")

    def tensors(self) -> dict[str, np.ndarray]:
        """The weights, named without the model's prefix and with today's layer-norm names."""
        tensors: dict[str, np.ndarray] = {}
        for file in _safetensors(self.folder):
            tensors |= read_safetensors(file)
        if _needs_hdf5(self.folder, self.config) and (self.folder / HDF5_FILE).exists():
            tensors = read_hdf5(self.folder / HDF5_FILE)
        if not tensors:
            raise InputError(
                f"The backbone {self.name} has no model.safetensors. Pickled weights are never "
                "loaded: save the model again with Transformers' save_pretrained and pass that "
                "folder as --backbone."
            )
        prefix = "transformer." if self.family == "xlnet" else f"{self.family}."
        return {
            name.removeprefix(prefix).replace(".gamma", ".weight").replace(".beta", ".bias"): value
            for name, value in tensors.items()
        }


def find_checkpoint(name: str, families: Sequence[str] = FAMILY_NAMES) -> Checkpoint:
    """Resolves a short name, a folder, a Hugging Face id or a KerasNLP preset, downloading it."""
    folder, commit = Path(name).expanduser(), None
    if name in SHORT_NAMES and (folder / "config.json").exists():
        raise InputError(
            f"--backbone={name} is both a short name and a folder here. Write ./{name} for the "
            f"folder, or {SHORT_NAMES[name]} for the published model."
        )
    if name in SHORT_NAMES or (not folder.is_dir() and re.fullmatch(r"\w[\w.-]*/[\w.-]+", name)):
        folder = _download(SHORT_NAMES.get(name, name), families)
        commit = folder.name
    elif not folder.is_dir():
        folder = _download_preset(name)
    config = _read_config(name, folder, families)
    fingerprint = _hash_files(
        folder, [*_FILES, HDF5_FILE] if _needs_hdf5(folder, config) else _FILES
    )
    return Checkpoint(name, folder, commit or fingerprint, fingerprint, config)


def _read_config(name: str, folder: Path, families: Sequence[str]) -> dict[str, Any]:
    try:
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise InputError(f"The backbone {name} has no readable config.json: {error}") from error
    if config.get("class_name") == "XLNetBackbone":
        raise InputError(
            f"The backbone {name} is KerasNLP's XLNet, whose outputs depend on the batch. Use "
            "--backbone=xlnet-base-cased, or a folder that Transformers saved."
        )
    if _family(config) not in families:
        raise InputError(
            f"The backbone {name} is of type {_family(config) or 'unknown'}. The supported types "
            f"are {', '.join(families)}."
        )
    return config


def _family(config: dict[str, Any]) -> str:
    preset_class = config.get("class_name", "").removesuffix("Backbone").lower()
    return preset_class or config.get("model_type", "")


def _download(repository: str, families: Sequence[str]) -> Path:
    import huggingface_hub

    # The hub's client lets its HTTP library's errors through, and on a network that drops packets
    # snapshot_download would wait for ever.
    try:
        huggingface_hub.model_info(repository, timeout=_HUB_SECONDS)
        reachable = True
    except Exception:
        reachable = False

    def fetch(patterns: list[str]) -> Path:
        try:
            folder = huggingface_hub.snapshot_download(
                repository, allow_patterns=patterns, local_files_only=not reachable
            )
        except Exception as error:
            raise InputError(
                f"The backbone {repository} is not a folder here and could not be downloaded from "
                "Hugging Face. Check the name and the connection, or download it elsewhere and "
                "pass its folder as --backbone."
            ) from error
        return Path(folder)

    config = _read_config(
        repository, fetch(["config.json"]), families
    )  # Refuses other types early.
    folder = fetch(_FILES)
    return fetch([HDF5_FILE]) if _needs_hdf5(folder, config) else folder


def _download_preset(name: str) -> Path:
    import_tensorflow()
    import keras_nlp
    from keras_hub.src.utils import preset_utils

    if name not in preset_utils.BUILTIN_PRESETS:
        raise InputError(
            f"--backbone={name} is not a folder, a Hugging Face id (owner/name), a KerasNLP "
            f"preset or one of {', '.join(SHORT_NAMES)}."
        )
    try:
        folder = Path(preset_utils.get_file(name, "config.json")).parent
        keras_nlp.tokenizers.Tokenizer.from_preset(name)
        preset_utils.get_file(name, "model.weights.h5")
    except Exception as error:  # As above, for Kaggle's client.
        raise InputError(
            f"The KerasNLP preset {name} could not be downloaded ({type(error).__name__}). Save "
            "it elsewhere with save_to_preset and pass that folder as --backbone."
        ) from error
    return folder


def _safetensors(folder: Path) -> list[Path]:
    return sorted(folder.glob("model.safetensors")) or sorted(folder.glob("model-*.safetensors"))


def _needs_hdf5(folder: Path, config: dict[str, Any]) -> bool:
    """XLNet's own repositories date from before safetensors, and their other file is a pickle."""
    return _family(config) == "xlnet" and not _safetensors(folder)


def _hash_files(folder: Path, patterns: list[str]) -> str:
    digest = hashlib.sha256()
    for path in sorted({p for pattern in patterns for p in folder.glob(pattern)}):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]
