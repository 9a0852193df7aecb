"""Explains the mistakes that the report lists, at a small share of the cost of training."""

import dataclasses

import numpy as np

from after_tf.evaluation.explanation import Explanation
from after_tf.inference.keras_predictor import KerasPredictor
from after_tf.inference.neighbours import TrainingRows, summarizer
from after_tf.inference.words import Row, answers_needed, driving_words
from after_tf.reports.mistakes import worst_rows
from after_tf.reports.scored_split import ScoredSplit
from after_tf.training.plan import RunPlan

_LEAST_CHARACTERS, _SHARE_OF_TRAINING = 20_000, 0.1
_CHARACTERS_A_TOKEN = 5


class MistakeExplainer:
    """`kept` are the training rows that neighbours come from."""

    def __init__(self, plan: RunPlan, predict: KerasPredictor) -> None:
        train, rows_seen = plan.data.splits["train"], plan.settings.steps * plan.settings.batch_size
        self._predict, self._summarize = predict, summarizer(predict.model)
        self._longest = _CHARACTERS_A_TOKEN * plan.settings.max_length
        self.kept = TrainingRows.of(predict.task, train, self._summarize, rows_seen)
        trained = rows_seen * np.mean(list(map(self._size, zip(*train.texts, strict=True))))
        self._characters = max(_SHARE_OF_TRAINING * float(trained), _LEAST_CHARACTERS)

    def __call__(self, scored: ScoredSplit) -> ScoredSplit:
        """Each mistake gets its neighbours, and the worst their words too, while the time lasts."""
        if not (places := worst_rows(scored).tolist()):
            return scored
        task, texts = self._predict.task, scored.split.take(np.array(places)).texts
        left, chosen = self._characters, dict[int, Row]()
        for place, row in zip(places, zip(*texts, strict=True), strict=True):
            cost = answers_needed(row) * self._size(row)
            if cost <= left or not chosen:
                chosen[place], left = row, left - cost
        found = driving_words(self._predict, task, list(chosen.values()))
        words = dict(zip(chosen, found, strict=True))
        nearest = zip(places, self.kept.nearest(task, self._summarize(texts)), strict=True)
        explanations = {place: Explanation(words.get(place), rows) for place, rows in nearest}
        return dataclasses.replace(scored, explanations=explanations)

    def _size(self, row: Row) -> int:
        """About how many characters of it the model reads."""
        return min(sum(map(len, row)), self._longest)
