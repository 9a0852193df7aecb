"""Writes a BERT-like encoder and its masked-LM head back in the layout that they were read from."""

import shutil
from pathlib import Path

import numpy as np
import safetensors.numpy

from after_tf.backbones.checkpoint import TOKENIZER_FILES, Checkpoint
from after_tf.backbones.conversion import shared_weights
from after_tf.backbones.families import bert, distilbert
from after_tf.backbones.masked_lm import MaskedLMHead
from after_tf.backbones.packed.packed_encoder import PackedEncoder

_POSITIONS, _SEGMENTS = (f"embeddings.{n}_embeddings.weight" for n in ("position", "token_type"))
_ENCODER_PARTS = ("embeddings.", "encoder.", "transformer.", "pooler.")


def write_backbone(
    original: Checkpoint, encoder: PackedEncoder, head: MaskedLMHead, folder: Path
) -> None:
    """The weights, in float32, and the tokenizer's files. config.json is left to the caller."""
    backbone, tensors = encoder.backbone, original.tensors()
    names = (distilbert if original.family == "distilbert" else bert).LAYER_NAMES
    for variable, name, transposed in shared_weights(backbone, names):
        shape, value = tensors[name].shape, variable.numpy()
        tensors[name] = value.reshape(shape[::-1]).T if transposed else value.reshape(shape)
    table = getattr(backbone, "embeddings", backbone).position_embedding.position_embeddings.numpy()
    if encoder.reads_segments:
        tensors[_SEGMENTS] = backbone.segment_embedding.embeddings.numpy()
    elif _SEGMENTS in tensors:  # RoBERTa's one segment was added to its positions.
        table = table - tensors[_SEGMENTS][0]
    tensors[_POSITIONS] = np.concatenate([tensors[_POSITIONS][: -len(table)], table], dtype="f4")
    head.update(tensors)
    stored = {
        f"{original.family}." * name.startswith(_ENCODER_PARTS) + name: np.ascontiguousarray(
            v, "f4"
        )
        for name, v in tensors.items()
        if not name.endswith("position_ids")
    }
    safetensors.numpy.save_file(stored, folder / "model.safetensors", {"format": "pt"})
    for name in TOKENIZER_FILES:
        if (original.folder / name).exists():
            shutil.copyfile(original.folder / name, folder / name)
            shutil.copymode(folder / name, folder / "model.safetensors")  # It is written private.
