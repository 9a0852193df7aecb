"""From `vectors:FILE` or `frozen:NAME` to its files, and from those to an embedder."""

import dataclasses
import importlib
import importlib.util
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import FAMILIES
from after_tf.backbones.families.family import Family
from after_tf.baselines.embeddings import downloads, vectors
from after_tf.errors import InputError
from after_tf.storage import digests

Words = Sequence[Sequence[str]]
Embedder = Callable[[Words], list[np.ndarray]]
"""Gives a [words, width] array for each row of words."""

GPT_FAMILIES = {"openai-gpt": Family("openai-gpt", tensor_prefix="transformer.")}
ELMO_FILES = ("*options.json", "*weights.hdf5")
FLAIR_FILES = ("forward.safetensors", "backward.safetensors")


@dataclasses.dataclass(frozen=True)
class Source:
    """`kind` is the module of this package whose `load` reads `path`."""

    kind: str
    path: str
    fingerprint: str

    def load(self, precision: str) -> Embedder:
        module = importlib.import_module(f"after_tf.baselines.embeddings.{self.kind}")
        return module.load(Path(self.path), precision)


def find_source(request: str, data_dir: Path | None) -> Source:
    method, _, name = request.partition(":")
    path = Path(name).expanduser()
    if method == "vectors" and not importlib.util.find_spec("gensim"):
        raise InputError(f'{request} needs gensim. In a clone, run: pip install ".[vectors]"')
    if request in downloads.NAMED and not path.exists():
        path = downloads.fetch(request, data_dir)
        path = path if method == "vectors" else path.parent
    if method == "vectors":
        if not path.is_file():
            names = (key.partition(":")[2] for key in downloads.NAMED if key.startswith(method))
            raise InputError(f"In {request}, {name!r} is no file, nor one of {', '.join(names)}.")
        return _source("vectors", path, vectors.files_of(path))
    for kind, patterns in (("elmo", ELMO_FILES), ("flair", FLAIR_FILES)):
        if all(len(list(path.glob(pattern))) == 1 for pattern in patterns):
            return _source(kind, path, [next(path.glob(pattern)) for pattern in patterns])
    if name == "flair":
        raise InputError(
            "Flair's models are published as pickles, which are never loaded. Convert two with "
            "tools/convert_flair.py, and give frozen:FOLDER."
        )
    name = "openai-community/openai-gpt" if name == "gpt" else name
    checkpoint = find_checkpoint(name, FAMILIES | GPT_FAMILIES)
    kind = "gpt" if checkpoint.family in GPT_FAMILIES else "backbone"
    return Source(kind, str(checkpoint.folder.absolute()), checkpoint.fingerprint)


def _source(kind: str, path: Path, files: Sequence[Path]) -> Source:
    return Source(kind, str(path.absolute()), digests.of_value(list(map(digests.of_file, files))))
