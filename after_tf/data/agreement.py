"""Whether new rows are labelled as the earlier ones were, by a model that takes a moment to fit."""

import dataclasses
import math

import numpy as np

from after_tf.data.task import Split

_MOST_ROWS = 20_000
_MOST_WEIGHTS = 5_000_000
_MOST_CHARACTERS = 2000
_FEWEST_ROWS = 20
_Z_ONE_PERCENT = 2.33


@dataclasses.dataclass(frozen=True)
class Disagreement:
    """The share of the model's sure answers that the labels contradict, in old rows and in new.

    Up to `noise`, sampling would explain their difference.
    """

    old: float
    new: float
    noise: float


def measure_disagreement(train: Split, held_out: Split, new: Split) -> Disagreement | None:
    """Naive Bayes learns from `train`. None if it is sure of too few rows to tell.

    Only sure answers count, so that new rows may be harder than the old, as are those that a model
    handed over to a person.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.naive_bayes import ComplementNB

    if min(len(train), len(held_out), len(new)) < _FEWEST_ROWS:
        return None
    train, held_out, new = map(_sample, (train, held_out, new))
    if train.labels.ndim == 1 and train.labels.dtype.kind == "f":  # Scores: high or low.
        middle = train.labels.mean()
        train, held_out, new = (
            dataclasses.replace(split, labels=(split.labels > middle).astype(int))
            for split in (train, held_out, new)
        )
    several = train.labels.ndim == 2
    rows, classes = train.labels.nonzero() if several else (np.arange(len(train)), train.labels)
    if (count := len(np.unique(classes))) < 2:
        return None
    # A token is a word, or a character of a script that has no spaces.
    words = TfidfVectorizer(
        token_pattern=r"[\u0e00-\u0eff\u3040-\u9fff]|[^\s\u0e00-\u0eff\u3040-\u9fff]+",
        sublinear_tf=True,
        max_features=_MOST_WEIGHTS // count,
    )
    model = ComplementNB().fit(words.fit_transform(_texts(train))[rows], classes)

    def answer(split: Split) -> tuple[np.ndarray, np.ndarray]:
        scores = model.predict_joint_log_proba(words.transform(_texts(split)))
        answers = model.classes_[scores.argmax(1)]
        second, first = np.partition(scores, -2, axis=1)[:, -2:].T
        if several:
            return first - second, split.labels[np.arange(len(split)), answers] == 0
        return first - second, split.labels != answers

    (old_leads, old_wrong), (new_leads, new_wrong) = answer(held_out), answer(new)
    sure = np.median(old_leads)
    old_wrong, new_wrong = old_wrong[old_leads > sure], new_wrong[new_leads > sure]
    if min(len(old_wrong), len(new_wrong)) < _FEWEST_ROWS:
        return None
    pooled = np.concatenate([old_wrong, new_wrong]).mean()
    error = math.sqrt(pooled * (1 - pooled) * (1 / len(old_wrong) + 1 / len(new_wrong)))
    return Disagreement(float(old_wrong.mean()), float(new_wrong.mean()), _Z_ONE_PERCENT * error)


def _sample(split: Split) -> Split:
    return split.take(np.random.default_rng(0).permutation(len(split))[:_MOST_ROWS])


def _texts(split: Split) -> list[str]:
    return [" ".join(row)[:_MOST_CHARACTERS] for row in zip(*split.texts, strict=True)]
