"""The bootstrap's draws: of rows or, where rows come in groups, of whole groups."""

from collections.abc import Iterator

import numpy as np
from scipy import special

RESAMPLES = 1000
_SEED = 0
_WEIGHTS_AT_ONCE = 1_000_000


class Bootstrap:
    """`units` is how many things are drawn from: the groups, or else the rows."""

    def __init__(self, rows: int, groups: np.ndarray | None = None) -> None:
        self.rows, self._grouped = rows, groups is not None
        _, self._unit, self._sizes = np.unique(
            np.arange(rows) if groups is None else groups, return_inverse=True, return_counts=True
        )
        self.units = len(self._sizes)

    @property
    def one_group(self) -> bool:
        """If so, nothing shows how groups differ."""
        return self._grouped and self.units == 1

    def weights(self) -> Iterator[np.ndarray]:
        """How much each row counts, as matrices of rows by samples. Each sample sums to `rows`."""
        generator, units = np.random.default_rng(_SEED), self.units
        at_once = max(_WEIGHTS_AT_ONCE // self.rows, 1)
        for done in range(0, RESAMPLES, at_once):
            drawn = np.empty((min(at_once, RESAMPLES - done), units))
            for sample in drawn:
                sample[:] = np.bincount(generator.integers(units, size=units), minlength=units)
            drawn *= (self.rows / (drawn @ self._sizes))[:, None]
            yield np.ascontiguousarray(drawn.T[self._unit])

    def ends(self, samples: np.ndarray, tail: float) -> np.ndarray:
        """What cuts `tail` off each side of the last axis, leaving out NaN.

        A few groups understate their own spread, so the ends move out as from a normal interval to
        Student's. Unequal groups count as fewer, by Kish's effective number.
        """
        low, middle, high = np.nanquantile(samples, [tail, 0.5, 1 - tail], axis=-1)
        ends = np.stack([low, high])
        if not self._grouped:
            return ends
        count = max(self.rows**2 / (self._sizes**2).sum(), 2)
        student = special.stdtrit(count - 1, tail) / special.ndtri(tail)
        return middle + (ends - middle) * student * np.sqrt(count / (count - 1))
