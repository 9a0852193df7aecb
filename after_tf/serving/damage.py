"""Finds the file of a SavedModel that is missing, cut short or garbled."""

import shlex
from pathlib import Path

import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow.core.protobuf.fingerprint_pb2 import FingerprintDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from after_tf.storage.disk import plain_name

_INDEX, _DATA = "variables/variables.index", "variables/variables.data-00000-of-00001"


def damage(saved_model: Path) -> str | None:
    """`<file> is missing` or `<file> is damaged`, or None if all are whole."""
    graph, fingerprint = saved_model / "saved_model.pb", saved_model / "fingerprint.pb"
    for path in (saved_model, graph, saved_model / _INDEX):
        if not path.exists():
            return f"{path} is missing"
    at = graph
    try:
        if not SavedModel.FromString(graph.read_bytes()).meta_graphs:
            return f"{graph} is damaged"
        if (at := fingerprint).exists():
            FingerprintDef.FromString(fingerprint.read_bytes())
        with plain_name(saved_model) as name:
            at = saved_model / _INDEX
            reader = tf.train.load_checkpoint(f"{name}/variables/variables")
            tensors = reader.get_variable_to_shape_map()
            at = saved_model / _DATA
            for tensor in tensors:  # Reading one checks its checksum.
                reader.get_tensor(tensor)
    except (DecodeError, IndexError, RuntimeError, ValueError, tf.errors.OpError):
        return f"{at} is {'damaged' if at.exists() else 'missing'}"
    return None


def rebuilding_advice(saved_model: Path) -> str:
    if saved_model.name.isdecimal():
        return "Export its run again, or roll back."
    command = f"after-tf export --run_dir={shlex.quote(str(saved_model.parent))}"
    return f"`{command}` rebuilds a damaged export from model.keras."
