"""When two texts count as the same. Splits and saved runs depend on these exact values."""

import hashlib
import unicodedata
from collections.abc import Iterable

import numpy as np

from after_tf.data.task import Split


def normalise(text: str) -> str:
    """A text without its case, spacing and Unicode compatibility forms."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def hash_keys(keys: Iterable[str]) -> np.ndarray:
    """The 64-bit BLAKE2b digest of each string, as uint64."""
    digests = (
        hashlib.blake2b(key.encode("utf-8", "surrogatepass"), digest_size=8).digest()
        for key in keys
    )
    return np.fromiter(digests, "S8").view(">u8").astype(np.uint64)


def first_text_hashes(split: Split) -> np.ndarray:
    """The same for all rows about one text, whichever entity each names."""
    return row_hashes(split.texts[:1])


def text_hashes(split: Split) -> np.ndarray:
    """A uint64 for each row's normalised text, or ordered pair of texts."""
    return row_hashes(split.texts)


def row_hashes(texts: Iterable[Iterable[str]]) -> np.ndarray:
    columns = [map(normalise, column) for column in texts]
    return hash_keys(map("\n".join, zip(*columns, strict=True)))
