"""When two texts count as the same. Splits and saved runs depend on these exact values."""

import hashlib
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from after_tf.data.task import Split, Task
from after_tf.tokenizers.tweets import normalize_tweet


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


def as_read(task: Task, texts: Sequence[Iterable[str]]) -> list[Iterable[str]]:
    return [map(normalize_tweet, column) if task.normalize_tweets else column for column in texts]


def unit_hashes(task: Task, split: Split) -> np.ndarray:
    """Equal for rows that must share a split: copies, and the rows about one text's entities."""
    return row_hashes(as_read(task, task.prose(split.texts)))


def text_hashes(split: Split) -> np.ndarray:
    """A uint64 for each row's normalised text, or ordered pair of texts."""
    return row_hashes(split.texts)


def row_hashes(texts: Iterable[Iterable[str]]) -> np.ndarray:
    columns = [map(normalise, column) for column in texts]
    return hash_keys(map("\n".join, zip(*columns, strict=True)))
