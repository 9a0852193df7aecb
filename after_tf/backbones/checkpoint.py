"""Finds a pretrained checkpoint and reads its configuration and tensors."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.backbones.families import FAMILIES
from after_tf.backbones.families.family import KERAS_NLP_SIZES, Family
from after_tf.backbones.runs import MODEL_FILE, describe_run
from after_tf.backbones.sentence_encoders import USAGE_FILES, Usage, published_usage, read_usage
from after_tf.backbones.weight_files import HDF5_FILE, read_hdf5, read_safetensors
from after_tf.errors import InputError
from after_tf.runtime import import_tensorflow

SHORT_NAMES = {
    "bert-base-uncased": "google-bert/bert-base-uncased",
    "bert-base-cased": "google-bert/bert-base-cased",
    "bert-base-multilingual-cased": "google-bert/bert-base-multilingual-cased",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "multilingual-minilm": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
    "e5-small": "intfloat/e5-small-v2",
    "e5-base": "intfloat/e5-base-v2",
    "bert-tiny": "google/bert_uncased_L-2_H-128_A-2",
    "distilbert": "distilbert/distilbert-base-uncased",
    "roberta-base": "FacebookAI/roberta-base",
    "xlm-roberta-base": "FacebookAI/xlm-roberta-base",
    "modernbert-base": "answerdotai/ModernBERT-base",
    "xlnet-base-cased": "xlnet/xlnet-base-cased",
}

XLNET_FAULT = (
    "The outputs of KerasNLP's XLNet depend on the batch. Use the backbone xlnet-base-cased, or a "
    "folder that Transformers saved."
)

_HUB_SECONDS = 20
_HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+")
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
    """A folder in the Hugging Face or the KerasNLP preset layout, or a finished run's.

    Attributes:
        revision: The hub's commit, or the fingerprint of any other folder.
        fingerprint: A hash of the weights, the configuration, the tokenizer's files and the prefix.
    """

    name: str
    folder: Path
    revision: str
    fingerprint: str
    config: dict[str, Any]
    architecture: Family
    usage: Usage = dataclasses.field(default_factory=Usage)
    is_run: bool = False

    @property
    def family(self) -> str:
        return self.architecture.name

    @property
    def supports_lora(self) -> bool:
        return self.architecture.supports_lora

    @property
    def can_lowercase(self) -> bool:
        return self.architecture.can_lowercase

    @property
    def pooling(self) -> str | None:
        """The pooling that it was trained for, if it says."""
        return self.usage.pooling

    @property
    def prefix(self) -> str:
        """What its tokenizer puts before every text."""
        return self.usage.prefix

    @property
    def is_preset(self) -> bool:
        return "class_name" in self.config

    @property
    def num_layers(self) -> int:
        return self._size(self.architecture.sizes.layers)

    @property
    def width(self) -> int:
        return self._size(self.architecture.sizes.width)

    @property
    def max_length(self) -> int:
        sizes = self.architecture.sizes
        if isinstance(sizes.positions, int):
            return sizes.positions
        return self._size(sizes.positions) - sizes.reserved_positions

    def _size(self, key: str) -> int:
        config = self.config["config"] if self.is_preset else self.config
        if key not in config:
            raise InputError(f"The config.json of the backbone {self.name} has no {key}.")
        return int(config[key])

    def tensors(self) -> dict[str, np.ndarray]:
        """The weights, named without the model's prefix and with today's layer-norm names."""
        tensors: dict[str, np.ndarray] = {}
        for file in _safetensors(self.folder):
            tensors |= read_safetensors(file)
        if _needs_hdf5(self.folder, self.architecture) and (self.folder / HDF5_FILE).exists():
            tensors = read_hdf5(self.folder / HDF5_FILE)
        if not tensors:
            raise InputError(
                f"The backbone {self.name} has no model.safetensors. Pickled weights are never "
                "loaded: save the model again with Transformers' save_pretrained and pass that "
                "folder as --backbone."
            )
        prefix = self.architecture.tensor_prefix
        return {
            name.removeprefix(prefix).replace(".gamma", ".weight").replace(".beta", ".bias"): value
            for name, value in tensors.items()
        }


def find_checkpoint(name: str, families: Mapping[str, Family] = FAMILIES) -> Checkpoint:
    """Resolves a short name, a folder, a Hugging Face id or a KerasNLP preset, downloading it.

    A short name or an id may end in `@revision`: a commit, a tag or a branch.
    """
    folder, commit = Path(name).expanduser(), None
    repository, _, revision = name.partition("@")
    repository = SHORT_NAMES.get(repository, repository)
    if name in SHORT_NAMES and (folder / "config.json").exists():
        raise InputError(
            f"--backbone={name} is both a short name and a folder here. Write ./{name} for the "
            f"folder, or {SHORT_NAMES[name]} for the published model."
        )
    if name in SHORT_NAMES or (not folder.is_dir() and _HUB_ID.fullmatch(repository)):
        folder = _download(repository, revision or None, families)
        commit = folder.name
    elif not folder.is_dir():
        folder = _download_preset(name, families)
    elif _is_run(folder):
        config, family, usage = describe_run(folder)
        fingerprint = _fingerprint(folder, [MODEL_FILE], usage.prefix)
        return Checkpoint(name, folder, fingerprint, fingerprint, config, family, usage, True)
    config, family = _read_config(name, folder, families)
    files = [*_FILES, HDF5_FILE] if _needs_hdf5(folder, family) else _FILES
    usage = read_usage(folder)
    fingerprint = _fingerprint(folder, files, usage.prefix)
    return Checkpoint(name, folder, commit or fingerprint, fingerprint, config, family, usage)


def _is_run(folder: Path) -> bool:
    try:
        return "backbone_fingerprint" in json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError, TypeError):
        return (folder / MODEL_FILE).exists()


def _read_config(
    name: str, folder: Path, families: Mapping[str, Family]
) -> tuple[dict[str, Any], Family]:
    try:
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise InputError(f"The backbone {name} has no readable config.json: {error}") from error
    if "class_name" in config:
        return config, _preset_family(name, config)
    if (model_type := config.get("model_type") or "unknown") not in families:
        raise InputError(
            f"The backbone {name} is of type {model_type}. The supported types are "
            f"{', '.join(families)}, and KerasNLP's presets of text encoders."
        )
    return config, families[model_type]


def _preset_family(name: str, config: dict[str, Any]) -> Family:
    """KerasNLP builds and fills a preset's backbone itself, whatever its class."""
    class_name = config["class_name"]
    if class_name == "XLNetBackbone":
        raise InputError(XLNET_FAULT)
    for key in (
        KERAS_NLP_SIZES.layers,
        KERAS_NLP_SIZES.width,
        KERAS_NLP_SIZES.positions,
        "dropout",
    ):
        if key not in config.get("config", {}):
            raise InputError(
                f"The backbone {name} is a {class_name}, which has no {key}. Choose a text "
                "encoder, such as BERT or ELECTRA."
            )
    packed = any(family.keras_nlp_class == class_name for family in FAMILIES.values())
    return Family(
        class_name.removesuffix("Backbone").lower(), KERAS_NLP_SIZES, supports_lora=packed
    )


def _download(repository: str, revision: str | None, families: Mapping[str, Family]) -> Path:
    import huggingface_hub

    name = f"{repository}@{revision}" if revision else repository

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
                repository,
                revision=revision,
                allow_patterns=patterns,
                local_files_only=not reachable,
            )
        except Exception as error:
            raise InputError(
                f"The backbone {name} is not a folder here and could not be downloaded from "
                "Hugging Face. Check the name and the connection, or download it elsewhere and "
                "pass its folder as --backbone."
            ) from error
        return Path(folder)

    # Other types are refused before their weights are fetched.
    _, family = _read_config(name, fetch(["config.json"]), families)
    # Offline, a copy without the usage's files serves only if they would tell nothing new.
    needs_usage = reachable or not published_usage(repository)
    folder = fetch([*_FILES, *USAGE_FILES] if needs_usage else _FILES)
    return fetch([HDF5_FILE]) if _needs_hdf5(folder, family) else folder


def _download_preset(name: str, families: Mapping[str, Family]) -> Path:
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
        _read_config(name, folder, families)
        keras_nlp.tokenizers.Tokenizer.from_preset(name)
        preset_utils.get_file(name, "model.weights.h5")
    except InputError:
        raise
    except Exception as error:  # As above, for Kaggle's client.
        raise InputError(
            f"The KerasNLP preset {name} could not be downloaded ({type(error).__name__}). Save "
            "it elsewhere with save_to_preset and pass that folder as --backbone."
        ) from error
    return folder


def _safetensors(folder: Path) -> list[Path]:
    return sorted(folder.glob("model.safetensors")) or sorted(folder.glob("model-*.safetensors"))


def _needs_hdf5(folder: Path, family: Family) -> bool:
    return family.reads_hdf5 and not _safetensors(folder)


def _fingerprint(folder: Path, patterns: list[str], prefix: str) -> str:
    digest = hashlib.sha256(prefix.encode())
    for path in sorted({p for pattern in patterns for p in folder.glob(pattern)}):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]
