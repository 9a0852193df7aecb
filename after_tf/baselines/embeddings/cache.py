"""Embeddings on disk, so that each row's are computed once. They are read as they are needed."""

import dataclasses
import time
from pathlib import Path

import numpy as np

from after_tf.baselines.embeddings.sources import Embedder, Words
from after_tf.data.lengths import by_length
from after_tf.data.text_hashes import hash_keys
from after_tf.errors import InputError
from after_tf.storage import disk

_SHARD_WORDS, _BATCH_WORDS = 20_000, 1000


@dataclasses.dataclass(frozen=True)
class Embedded:
    """A float16 [words, width] array for each row, and how long they took to compute."""

    rows: list[np.ndarray]
    seconds: float


class EmbeddingCache:
    """A folder of shards. Any number of processes may read it while one adds to it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def missing(self, rows: Words) -> Words:
        known = self._index()
        return [
            row
            for key, row in dict(zip(_keys(rows), rows, strict=True)).items()
            if key not in known
        ]

    def add(self, rows: Words, embed: Embedder) -> None:
        lengths = np.array(list(map(len, rows)))
        for shard in by_length(lengths, _SHARD_WORDS):
            started = time.perf_counter()
            batches = [shard[each] for each in by_length(lengths[shard], _BATCH_WORDS)]
            chosen = [[rows[index] for index in batch] for batch in batches]
            vectors = np.concatenate([row for batch in chosen for row in embed(batch)], dtype="f2")
            seconds = np.array(time.perf_counter() - started)
            ordered = [row for batch in chosen for row in batch]
            keys, sizes = np.array(_keys(ordered), np.uint64), np.array(list(map(len, ordered)))
            with disk.staged(self.folder / f"{keys[0]:016x}") as partial:
                partial.mkdir()
                arrays = {"vectors": vectors, "keys": keys, "sizes": sizes, "seconds": seconds}
                for name, array in arrays.items():
                    with (partial / f"{name}.npy").open("wb") as file:
                        disk.write_array(file, array)

    def size(self) -> int:
        return sum(file.stat().st_size for file in self.folder.glob("[!.]*/*"))

    def read(self, rows: Words) -> Embedded:
        found = list(map(self._index().__getitem__, _keys(rows)))
        return Embedded([vectors for vectors, _ in found], sum(seconds for _, seconds in found))

    def _index(self) -> dict[int, tuple[np.ndarray, float]]:
        index = {}
        for shard in self.folder.glob("[!.]*"):
            try:
                vectors, keys, sizes, seconds = (
                    np.asarray(np.load(shard / f"{name}.npy", "r" if name == "vectors" else None))
                    for name in ("vectors", "keys", "sizes", "seconds")
                )
            except (OSError, ValueError, EOFError) as error:
                raise InputError(f"{shard} is damaged. Delete it to have it made again.") from error
            for key, row in zip(
                keys.tolist(), np.split(vectors, np.cumsum(sizes)[:-1]), strict=True
            ):
                index[key] = row, float(seconds) * len(row) / len(vectors)
        return index


def _keys(rows: Words) -> list[int]:
    return hash_keys(map(" ".join, rows)).tolist()
