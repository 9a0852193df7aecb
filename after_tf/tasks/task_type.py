"""What the rest of the library asks of a task type."""

import abc
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from after_tf.tasks.targets import Targets

Tensor = Any  # TensorFlow is imported only by the methods that build graphs.
Thresholds = tuple[float, ...]


class TaskType(abc.ABC):
    """A kind of answer. Each has one instance, which its module holds under `name` in capitals.

    `outputs` are the task head's, `values` the probabilities or scores made of them, and `labels`
    are in the form of a split's. `names` are the task's classes, and `thresholds` its thresholds.

    Attributes:
        name: As in `--task_type` and in everything stored.
        has_classes: Whether labels have names and probabilities, or are numbers.
        one_class_a_row, several_labels_a_row: How many of those names a row has.
        metrics: Those of a user's own files, the headline one first.
        pooled_metric: What stands in for a macro average where classes have too few rows.
        curve_metrics: Those that a learning curve records.
        metric_names: What reports call a metric, where that depends on the type.
        constant_answer: What a model that reads no text answers, in words.
        export_key: The output of the export that holds `values`.
    """

    name: str
    has_classes: bool = True
    one_class_a_row: bool = False
    several_labels_a_row: bool = False
    metrics: tuple[str, ...]
    pooled_metric: str
    curve_metrics: tuple[str, ...]
    metric_names: Mapping[str, str] = MappingProxyType({})
    constant_answer: str
    export_key: str = "probabilities"

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return self.name.upper()

    def __reduce__(self) -> str:
        """A copy, in this process or another, is the module's one instance."""
        return self.name.upper()

    @abc.abstractmethod
    def targets(
        self, labels: np.ndarray, num_outputs: int, *, balance: float, standardize: bool
    ) -> Targets:
        """How these training labels are presented to the loss."""

    @abc.abstractmethod
    def losses(
        self, outputs: Tensor, labels: Tensor, class_weights: Sequence[float] | None = None
    ) -> Tensor:
        """The training loss of each row."""

    def expected_losses(
        self, outputs: Tensor, values: Tensor, class_weights: Sequence[float] | None = None
    ) -> Tensor:
        """The same, as expected if each row's label were drawn by another model's `values`."""
        return self.losses(outputs, values, class_weights)

    @abc.abstractmethod
    def export_outputs(
        self, outputs: Tensor, names: Sequence[str], thresholds: Thresholds = ()
    ) -> dict[str, Tensor]:
        """What the SavedModel answers."""

    @abc.abstractmethod
    def values(self, outputs: np.ndarray) -> np.ndarray:
        """A probability for each row and class, or a score for each row."""

    @abc.abstractmethod
    def decide(self, values: np.ndarray, thresholds: Thresholds = ()) -> np.ndarray:
        """The answers, in the form of labels."""

    @abc.abstractmethod
    def spell(self, labels: np.ndarray, names: Sequence[str]) -> list[Any]:
        """Each row's label as a cell of a file."""

    @abc.abstractmethod
    def describe(self, label: Any, names: Sequence[str]) -> str:
        """What to call the one label that every row has, in a message."""

    def prior(self, labels: np.ndarray, num_outputs: int) -> list[float]:
        """The values of a model that reads no text: each label's frequency, or the mean score."""
        return np.atleast_1d(labels.mean(axis=0, dtype=np.float64)).tolist()

    def mistake_sizes(
        self, values: np.ndarray, labels: np.ndarray, thresholds: Thresholds = ()
    ) -> np.ndarray:
        """How badly each row is answered, if it is answered wrongly."""
        return np.abs(values - labels).reshape(len(labels), -1).max(axis=1)

    def calibration_loss(
        self, outputs: np.ndarray, labels: np.ndarray
    ) -> Callable[[float], float] | None:
        """The negative log-likelihood by a factor on the outputs. None if no factor matters."""
        return None

    # The rest is asked only of types that have classes.

    def thresholds_undoing(self, offsets: np.ndarray) -> np.ndarray:
        """The thresholds under which `outputs - offsets` get the answers of `outputs`."""
        raise NotImplementedError

    def names_of(self, label: Any, names: Sequence[str]) -> list[str]:
        """The classes in one row's label."""
        raise NotImplementedError

    def answer_probability(self, values: Tensor, decisions: Tensor, ops: Any = np) -> Tensor:
        """That each row's whole answer is right. `ops` is NumPy or, in a graph, `keras.ops`."""
        raise NotImplementedError

    def claims(
        self, values: np.ndarray, labels: np.ndarray, thresholds: Thresholds = ()
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Probabilities that the model states, each beside whether the claim is true."""
        raise NotImplementedError

    def certainty(self, values: np.ndarray, thresholds: Thresholds = ()) -> np.ndarray:
        """How far each row is from getting another answer."""
        raise NotImplementedError


def smoothed(right: float, wrong: float, answers: int) -> float:
    """The summed logits of the right answers, moved by one answer's worth of error, as by Platt."""
    return right + (wrong - right) / (answers + 2)


def tiled_names(names: Tensor, outputs: Tensor) -> Tensor:
    """The classes once for each row, as TF Serving wants a batch axis on every output."""
    import tensorflow as tf

    return tf.tile(names[None], [tf.shape(outputs)[0], 1])
