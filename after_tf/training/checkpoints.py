"""What resuming needs.

`state.json` names one folder of weights and optimiser state, and one of the best weights so far.
It is replaced in one rename, and only then are folders that it no longer names deleted, so a crash
at any moment leaves a consistent set.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import tensorflow as tf

from after_tf.runs import storage


@dataclasses.dataclass
class TrainingState:
    """Progress. Data order and dropout follow from `step`, so they have no state to save.

    Attributes:
        best_rank: The best evaluation's scores, arranged so that greater is better.
        seconds, examples: Time spent in updates and their labelled rows, start-up left out.
        unlogged: The losses and domain accuracy of each update since the last history record.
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
        self._committed = self.state()

    def state(self) -> TrainingState:
        if not self._state.exists():
            return TrainingState()
        return TrainingState(**storage.read_json(self._state))

    def write(self, kind: str, step: int, variables: Sequence[tf.Variable]) -> None:
        """Writes the `step` or `best` folder. It counts once a state that names it is committed."""
        self._drop_uncommitted(f"{kind}-*")
        with storage.staged(self._folder / f"{kind}-{step}") as partial:
            tf.train.Checkpoint(values=list(variables)).write(str(partial / "variables"))

    def read(self, kind: str, step: int | None, variables: Sequence[tf.Variable]) -> None:
        prefix = self._folder / f"{kind}-{step}" / "variables"
        tf.train.Checkpoint(values=list(variables)).read(str(prefix)).assert_consumed()

    def commit(self, state: TrainingState) -> None:
        storage.write_json(self._state, dataclasses.asdict(state))
        self._committed = dataclasses.replace(state)
        self._drop_uncommitted("*")

    def clear(self) -> None:
        """Frees the space of a finished run's checkpoints."""
        for path in self._folder.iterdir():
            if path != self._state:
                storage.remove(path)

    def _drop_uncommitted(self, pattern: str) -> None:
        state = self._committed
        named = {self._state.name, f"step-{state.step}", f"best-{state.best_step}"}
        for path in self._folder.glob(pattern):
            if path.name not in named:
                storage.remove(path)
