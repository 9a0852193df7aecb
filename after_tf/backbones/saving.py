"""Writes an encoder and its masked-LM head back in the layout that they were read from."""

import shutil
from pathlib import Path

import numpy as np
import safetensors.numpy

from after_tf.backbones.checkpoint import TOKENIZER_FILES, Checkpoint
from after_tf.backbones.conversion import is_transposed, layer_variables
from after_tf.backbones.encoder import Encoder
from after_tf.backbones.masked_lm import MaskedLMHead
from after_tf.backbones.sentence_encoders import write_usage


def write_backbone(
    original: Checkpoint, encoder: Encoder, head: MaskedLMHead, folder: Path
) -> None:
    """The weights, in float32, and the tokenizer's files. config.json is left to the caller."""
    family, tensors = original.architecture, original.tensors()
    variables = family.variables(encoder)
    if family.pooler and f"{family.pooler}.weight" in tensors:
        variables |= layer_variables(family.pooler, encoder.pooler)
    for name, variable in variables.items():
        shape, value = tensors[name].shape, variable.numpy()
        transposed = is_transposed(variable)
        tensors[name] = value.reshape(shape[::-1]).T if transposed else value.reshape(shape)
    if family.write_back:
        family.write_back(encoder, tensors)
    head.update(tensors)

    encoder_parts = {"pooler", *(name.partition(".")[0] for name in variables)}
    stored = {}
    for name, tensor in tensors.items():
        prefix = family.tensor_prefix if name.partition(".")[0] in encoder_parts else ""
        if not name.endswith("position_ids"):
            stored[prefix + name] = np.ascontiguousarray(tensor, "float32")
    safetensors.numpy.save_file(stored, folder / "model.safetensors", {"format": "pt"})
    write_usage(original.usage, folder, original.width)
    for name in TOKENIZER_FILES:
        if (original.folder / name).exists():
            shutil.copyfile(original.folder / name, folder / name)
            shutil.copymode(folder / name, folder / "model.safetensors")  # It is written private.
