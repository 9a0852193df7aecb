"""Finds a pretrained checkpoint and reads its configuration and tensors."""

import dataclasses
import fnmatch
import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.backbones import mistaken_folders
from after_tf.backbones.families import FAMILIES
from after_tf.backbones.families.family import KERAS_NLP_SIZES, Family
from after_tf.backbones.hub import Repository
from after_tf.backbones.runs import MODEL_FILE, describe_run
from after_tf.backbones.sentence_encoders import USAGE_FILES, Usage, published_usage, read_usage
from after_tf.backbones.weight_files import HDF5_FILE, read_hdf5, read_safetensors, tensor_names
from after_tf.errors import InputError
from after_tf.runtime import import_tensorflow

SHORT_NAMES = {
    "bert-base-uncased": "google-bert/bert-base-uncased",
    "bert-base-cased": "google-bert/bert-base-cased",
    "bert-base-multilingual-cased": "google-bert/bert-base-multilingual-cased",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "minilm-l3": "sentence-transformers/paraphrase-MiniLM-L3-v2",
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
# The commit that a short name stands for, so that it means the same weights every day.
PINNED = {
    "bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "bert-base-cased": "cd5ef92a9fb2f889e972770a36d4ed042daf221e",
    "bert-base-multilingual-cased": "3f076fdb1ab68d5b2880cb87a0886f315b8146f8",
    "minilm": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "minilm-l3": "4ca70771034acceecb2e72475f72050fcdde4ddc",
    "multilingual-minilm": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "mpnet": "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    "e5-small": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "e5-base": "f52bf8ec8c7124536f0efb74aca902b2995e5bcd",
    "bert-tiny": "30b0a37ccaaa32f332884b96992754e246e48c5f",
    "distilbert": "12040accade4e8a0f71eabdb258fecc2e7e948be",
    "roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "xlm-roberta-base": "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    "modernbert-base": "8949b909ec900327062f0ebf497f51aef5e6f0c8",
}

XLNET_FAULT = (
    "The outputs of KerasNLP's XLNet depend on the batch. Use the backbone xlnet-base-cased, or a "
    "folder that Transformers saved."
)

_HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+")
_PRESET_NAME = re.compile(r"[a-z0-9.]+_[\w.]+")
TOKENIZER_FILES = [
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
]
_PRESET_WEIGHTS = "model.weights.h5"
_WEIGHTS = ["model.safetensors", "model-*.safetensors", _PRESET_WEIGHTS]
_SMALL_FILES = ["config.json", *TOKENIZER_FILES, "metadata.json", "assets/tokenizer/*"]
_FILES = [*_SMALL_FILES, *_WEIGHTS]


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

    def require_embeddings(self, tokens: int) -> None:
        """Refuses a tokenizer with ids past the table, which fail only when a text has one."""
        rows = self._sizes.get("vocabulary_size") or self._sizes.get("vocab_size")
        if rows and tokens > rows:
            raise InputError(
                f"The tokenizer of the backbone {self.name} has {tokens:,} tokens, but the model "
                f"has embeddings for {rows:,}. Use the tokenizer that it was trained with or, if "
                "tokens were added, call Transformers' resize_token_embeddings and save it again."
            )

    @property
    def _sizes(self) -> dict[str, Any]:
        return self.config["config"] if self.is_preset else self.config

    def _size(self, key: str) -> int:
        if key not in self._sizes:
            raise InputError(f"The config.json of the backbone {self.name} has no {key}.")
        return int(self._sizes[key])

    def tensors(self) -> dict[str, np.ndarray]:
        """The weights, named without the model's prefix and with today's layer-norm names."""
        tensors: dict[str, np.ndarray] = {}
        for file in _safetensors(self.folder):
            tensors |= read_safetensors(file)
        if _needs_hdf5(self.folder, self.architecture):
            tensors = read_hdf5(self.folder / HDF5_FILE)
        prefix = self.architecture.tensor_prefix
        return {
            name.removeprefix(prefix).replace(".gamma", ".weight").replace(".beta", ".bias"): value
            for name, value in tensors.items()
        }


def find_checkpoint(
    name: str, families: Mapping[str, Family] = FAMILIES, *, commit: str | None = None
) -> Checkpoint:
    """Resolves a short name, a folder, a Hugging Face id or a KerasNLP preset, downloading it.

    A short name or an id may end in `@revision`: a commit, a tag or a branch. `commit` goes before
    that, and before a short name's own.
    """
    folder, on_hub = Path(name).expanduser(), _is_on_hub(name)
    if on_hub:
        folder = _download(name, commit, families, weights=True)
    elif not folder.is_dir():
        folder = _download_preset(name, families)
    elif _is_run(folder):
        config, family, usage = describe_run(folder)
        fingerprint = _fingerprint(folder, [MODEL_FILE], usage.prefix)
        return Checkpoint(name, folder, fingerprint, fingerprint, config, family, usage, True)
    checkpoint = _describe(name, folder, families, folder.name if on_hub else None)
    if not checkpoint.is_preset:
        _require_weights(name, folder, checkpoint.architecture)
    return checkpoint


def preview_checkpoint(name: str) -> Checkpoint | None:
    """`find_checkpoint` for a dry run: it downloads no weights, and so no KerasNLP preset."""
    if _is_on_hub(name):
        folder = _download(name, None, FAMILIES, weights=False)
        return _describe(name, folder, FAMILIES, folder.name)
    if _PRESET_NAME.fullmatch(name) and not Path(name).exists():
        return None
    return find_checkpoint(name)


def _is_on_hub(name: str) -> bool:
    folder, repository = Path(name).expanduser(), name.partition("@")[0]
    if name in SHORT_NAMES and (folder / "config.json").exists():
        raise InputError(
            f"--backbone={name} is both a short name and a folder here. Write ./{name} for the "
            f"folder, or {SHORT_NAMES[name]} for the published model."
        )
    is_id = repository in SHORT_NAMES or bool(_HUB_ID.fullmatch(repository))
    return name in SHORT_NAMES or (is_id and not folder.exists())


def _describe(
    name: str, folder: Path, families: Mapping[str, Family], commit: str | None
) -> Checkpoint:
    config, family = _read_config(name, folder, families)
    files = [*_FILES, HDF5_FILE] if _needs_hdf5(folder, family) else _FILES
    usage = read_usage(folder)
    fingerprint = _fingerprint(folder, files, usage.prefix)
    return Checkpoint(name, folder, commit or fingerprint, fingerprint, config, family, usage)


def _require_weights(name: str, folder: Path, family: Family) -> None:
    names = [tensor for file in _safetensors(folder) for tensor in tensor_names(file)]
    if any(".lora_A." in tensor for tensor in names):
        raise InputError(
            f"The backbone {name} has a LoRA adapter that was not merged. "
            f"{mistaken_folders.MERGE_ADAPTER}"
        )
    if not names and not (family.reads_hdf5 and (folder / HDF5_FILE).exists()):
        mistaken_folders.refuse_adapter(name, folder)
        mistaken_folders.refuse_trainer_output(name, folder)
        raise mistaken_folders.no_weights(name)


def _is_run(folder: Path) -> bool:
    try:
        return "backbone_fingerprint" in json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError, TypeError):
        return (folder / MODEL_FILE).exists()


def _read_config(
    name: str, folder: Path, families: Mapping[str, Family]
) -> tuple[dict[str, Any], Family]:
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError) as error:
        mistaken_folders.refuse_adapter(name, folder)
        mistaken_folders.refuse_trainer_output(name, folder)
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


def _download(
    name: str, commit: str | None, families: Mapping[str, Family], *, weights: bool
) -> Path:
    given, _, revision = name.partition("@")
    repository = SHORT_NAMES.get(given, given)
    source = Repository(name, repository, commit or revision or PINNED.get(given))
    # What cannot be used is refused before its weights are fetched.
    folder = source.fetch(["config.json", mistaken_folders.ADAPTER_FILE])
    _, family = _read_config(name, folder, families)
    files = source.files if source.files is not None else [path.name for path in folder.iterdir()]
    held = [pattern for pattern in _WEIGHTS if fnmatch.filter(files, pattern)]
    if not held and family.reads_hdf5 and HDF5_FILE in files:
        held = [HDF5_FILE]
    if not held:
        mistaken_folders.refuse_adapter(name, folder)
        raise source.failure() if source.files is None else mistaken_folders.no_weights(name)
    # Offline, a copy without the usage's files serves only if they would tell nothing new.
    usage = USAGE_FILES if source.files or not published_usage(repository) else []
    return source.fetch([*_SMALL_FILES, *usage, *(held if weights else [])])


def _download_preset(name: str, families: Mapping[str, Family]) -> Path:
    if Path(name).expanduser().is_file():
        raise InputError(f"--backbone={name} is a file. Give the folder that holds the model.")
    unknown = InputError(
        f"--backbone={name} is not a folder, a Hugging Face id (owner/name), a KerasNLP preset or "
        f"one of {', '.join(SHORT_NAMES)}."
    )
    if not _PRESET_NAME.fullmatch(name):
        raise unknown
    import_tensorflow()
    import keras_nlp
    from keras_hub.src.utils import preset_utils

    if name not in preset_utils.BUILTIN_PRESETS:
        raise unknown
    try:
        folder = Path(preset_utils.get_file(name, "config.json")).parent
        _read_config(name, folder, families)
        keras_nlp.tokenizers.Tokenizer.from_preset(name)
        preset_utils.get_file(name, _PRESET_WEIGHTS)
    except InputError:
        raise
    except Exception as error:  # Kaggle's client lets its HTTP library's errors through.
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
