"""How well a fresh linear classifier tells two kinds of text apart in an encoder's summaries."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from after_tf.backbones.encoder import Encoder
from after_tf.data.batches import by_length, tokenize
from after_tf.tokenizers.tokenizer import Tokenizer

FOLDS = 5


def summaries(
    encoder: Encoder, tokenizer: Tokenizer, columns: Sequence[Sequence[str]]
) -> np.ndarray:
    tokens = tokenize(tokenizer.encode, columns)
    pad, found = tokens.padder(), np.empty((len(tokens), encoder.width), np.float32)
    for rows in by_length(tokens.lengths):
        found[rows] = encoder(pad(rows))
    return found


def separability(first: np.ndarray, second: np.ndarray) -> float:
    """Cross-validated accuracy on as many rows of each, so that chance is 0.5."""
    count = min(len(first), len(second))
    probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))
    rows, sides = np.vstack([first[:count], second[:count]]), np.repeat([0, 1], count)
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    return float(cross_val_score(probe, rows, sides, cv=folds).mean())
