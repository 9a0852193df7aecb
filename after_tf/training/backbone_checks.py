"""Whether a backbone suits the data, found out before TensorFlow starts."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.backbones.vocabulary import read_vocabulary
from after_tf.data.checks import about_share
from after_tf.data.findings import Finding
from after_tf.data.task import TaskData
from after_tf.errors import InputError
from after_tf.training.auto_backbone import MULTILINGUAL

_SAMPLED_ROWS, _SAMPLED_CHARACTERS = 2000, 1000
_MOST, _NOTABLE = 0.5, 0.03


def check_backbone(
    checkpoint: Checkpoint, data: TaskData, *, begun: bool = False
) -> tuple[Finding, ...]:
    """A run that has `begun` is not refused for its texts, so that it can still be finished.

    Raises:
        InputError: The tokenizer does not fit the model, or cannot read most training rows.
    """
    return tuple(_unknown_tokens(checkpoint, data, begun))


def _unknown_tokens(checkpoint: Checkpoint, data: TaskData, begun: bool) -> Iterator[Finding]:
    if not (vocabulary := read_vocabulary(checkpoint)):
        return
    checkpoint.require_embeddings(vocabulary.size)
    train = data.splits["train"]
    sample = train.take(np.unique(np.linspace(0, len(train) - 1, _SAMPLED_ROWS, dtype=int)))
    rows = zip(*data.task.prose(sample.texts), strict=True)
    texts = [" ".join(text[:_SAMPLED_CHARACTERS] for text in row) for row in rows]
    unread = vocabulary.unknown_shares(texts) > _MOST
    if unread.mean() < _NOTABLE:
        return
    name = "train" if len(sample) == len(train) else "sampled train"
    statement = f"mostly unknown tokens to the backbone {checkpoint.name}"
    if checkpoint.name == MULTILINGUAL:
        mend = "Give a --backbone that reads any script, such as modernbert-base."
    elif unread.mean() > _MOST:
        mend = f"Give --backbone=auto, or a multilingual one such as --backbone={MULTILINGUAL}."
    else:
        mend = f"A multilingual one, such as --backbone={MULTILINGUAL}, may read them."
    for finding in about_share("unknown_tokens", name, sample, unread, statement):
        message = f"{finding.message} {mend}"
        if unread.mean() > _MOST and not begun:
            raise InputError(message)
        yield dataclasses.replace(finding, message=message)
