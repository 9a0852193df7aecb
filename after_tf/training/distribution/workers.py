"""The processes that train one model together. Alone, a process is its own chief.

Only the chief touches the run folder. The others learn from it where to resume, so they need no
shared file system.
"""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from after_tf.errors import AfterError

_MESSAGE_BYTES = 4096


class Workers:
    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self.strategy = strategy
        self._several = isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)
        self.is_chief = not self._several or strategy.extended.should_checkpoint

    def from_chief(self, value: Any) -> Any:
        """The chief's `value`, which is a little JSON. Each worker waits here for the others."""
        if not self._several:
            return value
        text = json.dumps(value).encode().ljust(_MESSAGE_BYTES)
        shared = self._share(tf.constant(np.frombuffer(text, np.uint8), tf.float32))
        return json.loads(shared.numpy().astype(np.uint8).tobytes())

    def array_from_chief(self, array: np.ndarray) -> np.ndarray:
        """The others give any array of the same shape and type."""
        return self._share(tf.constant(array)).numpy() if self._several else array

    def all_agree(self, holds: bool) -> bool:
        if not self._several:
            return holds
        return not self._sum(lambda: tf.constant([float(not holds)]))[0]

    def copy_from_chief(self, variables: Sequence[tf.Variable]) -> None:
        if self._several:
            for variable in variables:
                variable.assign(self._share(tf.convert_to_tensor(variable)))

    @contextlib.contextmanager
    def failures(self) -> Iterator[None]:
        try:
            yield
        except (
            tf.errors.UnavailableError,
            tf.errors.AbortedError,
            tf.errors.CancelledError,
        ) as error:
            raise AfterError(
                "Another worker has stopped. Start all of them again, and they resume from the "
                "last checkpoint."
            ) from error

    def _share(self, value: tf.Tensor) -> tf.Tensor:
        def contribution() -> tf.Tensor:
            first = tf.distribute.get_replica_context().replica_id_in_sync_group == 0
            return tf.where(first, value, tf.zeros_like(value))

        return self._sum(contribution)

    def _sum(self, contribution: Any) -> tf.Tensor:
        return self.strategy.reduce("SUM", self.strategy.run(contribution), axis=None)
