"""What a run is measured against: TF-IDF on its own rows, and the loss of a constant answer."""

import dataclasses
from collections.abc import Iterator

import numpy as np
from scipy import special

from after_tf.baselines.embeddings.words import split_words
from after_tf.baselines.linear import Words, fit_tfidf
from after_tf.data.subsets import nested_subset
from after_tf.data.task import Split, Task
from after_tf.data.text_hashes import unit_hashes
from after_tf.evaluation.predictions import Predictions
from after_tf.tasks.targets import Targets

_MOST_ROWS = 5000
_MOST_WORDS, _MOST_WORDS_A_ROW = 250_000, 512
_MOST_WEIGHTS = 400_000  # Fewer than in `curve`, to save memory where classes are many.
_CHUNK_ROWS = 2000
_FOLDS = 5


@dataclasses.dataclass(frozen=True)
class Tfidf:
    """`task` has no thresholds, which are for another model's probabilities.

    Attributes:
        max_length: The run's. As many words around an entity are read.
    """

    task: Task
    targets: Targets
    max_length: int

    def sample(self, train: Split) -> Split:
        """The rows to fit: few enough that this takes seconds, however large the run."""
        rows = nested_subset(self.task, train, _MOST_ROWS, seed=0)
        words = sum(map(len, self._words(rows)))
        size = max(len(rows) * _MOST_WORDS // words, self.task.num_outputs)
        return nested_subset(self.task, rows, size, seed=0)

    def predictions(self, train: Split, *held_out: Split) -> Iterator[Predictions]:
        """For each held-out split, from one fit."""
        predict = fit_tfidf(
            self.task, self._words(train), train.labels, self.targets, _MOST_WEIGHTS
        )
        for split in held_out:
            chunks = np.split(np.arange(len(split)), range(_CHUNK_ROWS, len(split), _CHUNK_ROWS))
            values = [predict(self._words(split.take(rows))).values for rows in chunks]
            yield Predictions(self.task, np.concatenate(values))

    def out_of_fold(self, split: Split) -> Predictions | None:
        """Each row's from a fit that saw neither it nor its group. None if there is one group."""
        units = unit_hashes(self.task, split) if split.groups is None else split.groups
        _, firsts, units = np.unique(units, return_index=True, return_inverse=True)
        if len(firsts) < 2:
            return None
        # Dealt out in the order of their labels, so that every fold has its share of each.
        places = np.argsort(np.argsort(split.label_ids()[firsts], kind="stable"))
        folds, values = places[units] % _FOLDS, []
        for fold in np.unique(folds):
            others, own = (split.take(np.flatnonzero(r)) for r in (folds != fold, folds == fold))
            values += [found.values for found in self.predictions(self.sample(others), own)]
        order = np.argsort(np.argsort(folds, kind="stable"))
        return Predictions(self.task, np.concatenate(values)[order])

    def _words(self, split: Split) -> Words:
        limit = self.max_length if self.task.has_entity else _MOST_WORDS_A_ROW
        return split_words(self.task, split.texts, limit)


def constant_loss(task: Task, labels: np.ndarray, targets: Targets) -> float:
    """The least training loss, class weights and all, of a model that reads no text."""
    if not task.task_type.has_classes:
        return float(targets.encode(labels).var())
    shares = np.array(task.task_type.prior(labels, task.num_outputs))
    weighted = shares * (targets.class_weights or 1)
    choices = weighted[None] if task.task_type.one_class_a_row else np.c_[weighted, 1 - shares]
    totals = choices.sum(axis=1, keepdims=True)
    return float((totals * special.entr(choices / totals)).sum(axis=1).mean())
