"""A split together with what the model answered on it."""

import dataclasses
from collections.abc import Mapping

from after_tf.data.task import Split
from after_tf.evaluation.explanation import Explanation
from after_tf.evaluation.predictions import Predictions


@dataclasses.dataclass(frozen=True, eq=False)
class ScoredSplit:
    """`uncalibrated` holds the predictions before temperature scaling, where there was any.

    Attributes:
        tfidf: What TF-IDF answered on the same rows.
        explanations: Of some rows' answers, by their place in the split.
    """

    split: Split
    predictions: Predictions
    uncalibrated: Predictions | None = None
    tfidf: Predictions | None = None
    explanations: Mapping[int, Explanation] = dataclasses.field(default_factory=dict)
