"""A split together with what the model answered on it."""

import dataclasses

from after_tf.data.task import Split
from after_tf.evaluation.predictions import Predictions


@dataclasses.dataclass(frozen=True, eq=False)
class ScoredSplit:
    """`uncalibrated` holds the predictions before temperature scaling, where there was any.

    Attributes:
        tfidf: What TF-IDF answered on the same rows.
    """

    split: Split
    predictions: Predictions
    uncalibrated: Predictions | None = None
    tfidf: Predictions | None = None
