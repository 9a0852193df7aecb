"""What resuming needs.

`state.json` names one file of weights and optimiser state, and one of the best weights so far.
It is replaced in one rename, and only then are files that it no longer names deleted, so a crash
at any moment leaves a consistent set.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from after_tf.storage import disk


@dataclasses.dataclass
class TrainingState:
    """Progress. Data order and dropout follow from `step`, so they have no state to save.

    Attributes:
        best_rank: The best evaluation's scores, arranged so that greater is better.
        seconds, examples: Time spent in updates and their labelled rows, start-up left out.
        unlogged: The objectives' figures for each update since the last history record.
    """

    step: int = 0
    resumed_from_step: int = 0
    best_step: int | None = None
    best_rank: list[float] = dataclasses.field(default_factory=list)
    last_train_loss: float | None = None
    seconds: float = 0.0
    examples: int = 0
    unlogged: list[list[float]] = dataclasses.field(default_factory=list)


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._state = folder / "state.json"
        self._mend = f"Delete {folder} to train again from the start."
        self._committed = self.state()

    def state(self) -> TrainingState:
        if not self._state.exists():
            return TrainingState()
        return TrainingState(**disk.read_json(self._state, self._mend))

    def write(self, kind: str, step: int, variables: Sequence[tf.Variable]) -> None:
        """Writes the `step` or `best` file. It counts once a state that names it is committed."""
        self._drop_uncommitted(f"{kind}-*")
        with disk.staged(self._folder / f"{kind}-{step}") as partial, partial.open("wb") as file:
            for variable in variables:  # One .npy record after another, so that none is held twice.
                disk.write_array(file, np.asarray(variable.numpy()))

    def read(self, kind: str, step: int | None, variables: Sequence[tf.Variable]) -> None:
        path = self._folder / f"{kind}-{step}"
        with disk.reading(path, self._mend), path.open("rb") as file:
            for variable in variables:
                variable.assign(np.load(file, allow_pickle=False))

    def commit(self, state: TrainingState) -> None:
        disk.write_json(self._state, dataclasses.asdict(state))
        self._committed = dataclasses.replace(state)
        self._drop_uncommitted("*")

    def _drop_uncommitted(self, pattern: str) -> None:
        state = self._committed
        named = {self._state.name, f"step-{state.step}", f"best-{state.best_step}"}
        for path in self._folder.glob(pattern):
            if path.name not in named:
                disk.remove(path)
