"""The encoder and the tokenizer that a finished run saved, as the backbone of another run.

Describing them does not start TensorFlow.
"""

from __future__ import annotations

import dataclasses
import json
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from after_tf.backbones.families import FAMILIES
from after_tf.backbones.families.family import KERAS_NLP_SIZES, Family, Sizes
from after_tf.backbones.sentence_encoders import Usage
from after_tf.errors import InputError

if TYPE_CHECKING:
    from after_tf.backbones.encoder import Encoder
    from after_tf.tokenizers.tokenizer import Tokenizer

MODEL_FILE = "model.keras"


def describe_run(folder: Path) -> tuple[dict[str, Any], Family, Usage]:
    """The sizes, a family that can read them, and how the run used its encoder.

    Folders of format 4 and earlier record no pooling and no prefix. They had `first`, and none.
    """
    encoder, tokenizer = _saved_layers(folder)
    backbone = encoder["config"].get("backbone")
    known = {each.encoder_class: each for each in FAMILIES.values()}
    if encoder["class_name"] in known:
        family = known[encoder["class_name"]]
    elif backbone:
        name = backbone["class_name"].removesuffix("Backbone").lower()
        family = Family(name, supports_lora=encoder["class_name"] == "PackedEncoder")
    else:
        raise InputError(f"The run {folder} has an unknown encoder. Upgrade after_tf.")
    sizes = KERAS_NLP_SIZES
    if not backbone:
        limit = family.sizes.positions
        sizes = Sizes("num_layers", "width", limit if isinstance(limit, int) else "max_length")
    usage = Usage(encoder["config"].get("pooling", "first"), tokenizer["config"].get("prefix", ""))
    # It has lost its masked-LM head, and its tokenizer has settled on a case.
    family = dataclasses.replace(family, sizes=sizes, masked_lm=None, can_lowercase=False)
    return (backbone or encoder)["config"], family, usage


def load_run_encoder(folder: Path, dropout: float, pooling: str) -> Encoder:
    """With any LoRA adapters merged, and nothing frozen."""
    import keras

    saved, _ = _saved_layers(folder)
    saved["config"] |= {"pooling": pooling, "windows": None}
    require_whole_model(folder)
    saved["config"].get("backbone", saved)["config"]["dropout"] = dropout
    # A model.keras files its weights by attribute, so this reads the encoder's and no others.
    holder = keras.Model()
    holder.encoder, holder.built = keras.saving.deserialize_keras_object(saved), True
    holder.load_weights(folder / MODEL_FILE)
    return holder.encoder


def load_run_tokenizer(folder: Path, max_length: int) -> Tokenizer:
    """Without the preparation of tweets and entities, which belonged to the run's task."""
    import keras

    _, saved = _saved_layers(folder)
    saved["config"] |= {"max_length": max_length, "normalize_tweets": False, "marks_entity": False}
    return keras.saving.deserialize_keras_object(saved)


def saved_vocabulary(folder: Path) -> Any:
    """As its tokenizer's model holds it. SentencePiece's own files list none."""
    config = _saved_layers(folder)[1]["config"]
    if "parts" in config:
        return json.loads(config["parts"])[1]["fields"].get("vocabulary")
    return json.loads(config["arguments"])["vocabulary"]  # Version 0.4 and before.


def require_whole_model(folder: Path) -> None:
    """Keras would report a cut archive as absent, and may not notice a garbled one."""
    try:
        with zipfile.ZipFile(folder / MODEL_FILE) as archive:
            whole = archive.testzip() is None
    except zipfile.BadZipFile:
        whole = False
    if not whole:
        raise _damaged(folder)


def _saved_layers(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    try:
        with zipfile.ZipFile(folder / MODEL_FILE) as archive:
            config = json.loads(archive.read("config.json"))["config"]
        return dict(config["encoder"]), dict(config["tokenizer"])
    except FileNotFoundError:
        raise InputError(
            f"The run {folder} has no {MODEL_FILE}, so it cannot be a backbone. Finish it first."
        ) from None
    except (OSError, zipfile.BadZipFile, ValueError, KeyError, TypeError) as error:
        raise _damaged(folder) from error


def _damaged(folder: Path) -> InputError:
    return InputError(
        f"{folder / MODEL_FILE} is damaged. Restore it from a copy, or train again into a new "
        "--output_dir."
    )
