"""Which unlabelled rows are most worth labelling."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

from after_tf.data.text_hashes import normalise
from after_tf.evaluation.predictions import Predictions

_ALIKE = 0.8
_BLOCK_ROWS = 512
_COMPARED_CHARACTERS = 2000


def rank(predictions: Predictions, rare_class: int | None) -> np.ndarray:
    """The rows, best first: by the probability of `rare_class`, or the least certain."""
    task, values = predictions.task, predictions.values
    if rare_class is not None:
        return np.argsort(-values[:, rare_class], kind="stable")
    return np.argsort(task.task_type.certainty(values, task.thresholds), kind="stable")


def first_unlike(
    order: np.ndarray, texts: Sequence[str], count: int, kinds: np.ndarray
) -> tuple[list[int], int]:
    """The first `count` rows that are no near-copy of an earlier one, and how many were.

    Near-copies have a cosine of 0.8 or more between their sets of four-character runs, and are of
    one kind.
    """
    vectorizer = HashingVectorizer(
        analyzer="char", ngram_range=(4, 4), binary=True, alternate_sign=False, dtype=np.float32
    )
    chosen: list[int] = []
    vectors, skipped = sparse.csr_matrix((0, vectorizer.n_features), dtype=np.float32), 0
    for start in range(0, len(order), _BLOCK_ROWS):
        rows, earlier = order[start : start + _BLOCK_ROWS], len(chosen)
        padded = (f"<< {normalise(texts[row][:_COMPARED_CHARACTERS])} >>" for row in rows)
        vectors = sparse.vstack([vectors, vectorizer.transform(padded)], format="csr")
        alike = (vectors[earlier:] @ vectors.T).toarray() >= _ALIKE
        alike &= kinds[rows][:, None] == kinds[[*chosen, *rows]]
        kept = np.arange(vectors.shape[0]) < earlier
        for index, row in enumerate(rows.tolist()):
            if alike[index, kept].any():
                skipped += 1
                continue
            kept[earlier + index] = True
            chosen.append(row)
            if len(chosen) == count:
                return chosen, skipped
        vectors = vectors[kept]
    return chosen, skipped
