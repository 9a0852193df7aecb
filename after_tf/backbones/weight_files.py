"""A checkpoint's tensors, under Transformers' PyTorch names, from formats that run no code."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.errors import InputError

HDF5_FILE = "tf_model.h5"
_LFS_POINTER = b"version https://git-lfs"


def read_safetensors(file: Path) -> dict[str, np.ndarray]:
    import ml_dtypes  # noqa: F401  (Teaches NumPy bfloat16.)
    import safetensors.numpy

    try:
        return safetensors.numpy.load_file(file)
    except safetensors.SafetensorError as error:
        raise _damaged(file, error) from error


def tensor_names(file: Path) -> list[str]:
    """Reads only the header, which also shows whether the file is whole."""
    import safetensors

    try:
        with safetensors.safe_open(file, "numpy") as opened:
            return list(opened.keys())
    except safetensors.SafetensorError as error:
        raise _damaged(file, error) from error


def read_hdf5(file: Path) -> dict[str, np.ndarray]:
    """What Transformers 4 saved for TensorFlow, at paths of `layer/model/layer/.../weight:0`."""
    import h5py

    tensors = {}

    def visit(path: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset):
            name = re.sub(r"_\._|/", ".", path.split("/", 2)[-1].removesuffix(":0"))
            value = node[()].T if name.endswith(".kernel") else node[()]
            tensors[re.sub(r"\.kernel$", ".weight", name)] = value

    try:
        with h5py.File(file) as root:
            root.visititems(visit)
    except OSError as error:
        raise _damaged(file, error) from error
    return tensors


def _damaged(file: Path, error: Exception) -> InputError:
    with file.open("rb") as opened:
        if opened.read(len(_LFS_POINTER)) == _LFS_POINTER:
            return InputError(f"{file} is only a Git LFS pointer. Run `git lfs pull` there.")
    return InputError(f"{file} is damaged ({error}). Fetch it again.")
