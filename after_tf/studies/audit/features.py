"""Rows as a frozen backbone sees them."""

from collections.abc import Sequence

import numpy as np
from sklearn.preprocessing import normalize

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.backbones.families import load_encoder, load_tokenizer
from after_tf.data.batches import tokenize
from after_tf.data.task import Task
from after_tf.inference.keras_predictor import Forward

_COSINE_WEIGHT = 2.0


def frozen_features(
    checkpoint: Checkpoint, task: Task, texts: Sequence[Sequence[str]], max_length: int
) -> np.ndarray:
    """Of unit length. A sentence encoder knows nothing of pairs, so it reads each text alone."""
    encoder = load_encoder(checkpoint, pooling=checkpoint.pooling or "mean")
    tokenizer = load_tokenizer(checkpoint, max_length)
    tokenizer.normalize_tweets, tokenizer.marks_entity = task.normalize_tweets, task.has_entity
    columns = [[*texts[0], *texts[1]]] if task.is_pair else texts
    features = _centred(Forward(encoder, encoder.width)(tokenize(tokenizer.encode, columns)))
    if not task.is_pair:
        return features
    first, second = np.split(features, 2)
    cosines = _COSINE_WEIGHT * (first * second).sum(1, keepdims=True)
    return _centred(np.hstack([np.abs(first - second), (first + second) / 2, cosines]))


def _centred(vectors: np.ndarray) -> np.ndarray:
    vectors = normalize(vectors)
    return normalize(vectors - vectors.mean(0))
