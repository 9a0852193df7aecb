"""A model's pass over many rows, which can take hours: it shows its progress, and resumes."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from after_tf.storage import disk
from after_tf.training.progress import Progress

PART_ROWS = 1000


def in_parts(
    answer: Callable[[Sequence[Sequence[str]]], np.ndarray],
    columns: Sequence[Sequence[str]],
    folder: Path,
    progress: Progress,
) -> np.ndarray:
    """What `answer` gives for the rows. Each part stays in `folder`, for the caller to remove."""
    rows = len(columns[0])
    files = {start: folder / f"{start}.npy" for start in range(0, rows, PART_ROWS)}
    missing = [start for start, file in files.items() if not file.exists()]
    started = time.monotonic()
    try:
        for done, start in enumerate(missing, 1):
            end = min(start + PART_ROWS, rows)
            disk.save_array(files[start], answer([column[start:end] for column in columns]))
            if len(files) > 1:
                left = (time.monotonic() - started) / done * (len(missing) - done)
                progress.update(end, rows, left, {})
    finally:
        progress.stop()
    return np.concatenate([disk.read_array(file, "Delete it.") for file in files.values()])
