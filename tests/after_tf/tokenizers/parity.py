"""Compares token ids with Transformers', in one reference process for any number of cases."""

import dataclasses
import functools
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from huggingface_hub import snapshot_download

from after_tf.tokenizers.kinds import read_tokenizer

BATCH = 4096


@dataclasses.dataclass(frozen=True)
class Case:
    folder: Path
    text: Sequence[str]
    text_pair: Sequence[str] | None = None
    max_length: int = 10**7


@functools.cache
def download(checkpoint):
    files = ["config.json", "tokenizer*.json", "special_tokens_map.json", "vocab.*", "merges.txt"]
    return Path(snapshot_download(checkpoint, allow_patterns=files))


def ask_reference(reference, folder, cases):
    """Each case with the file of its answer."""
    paths = [folder / f"{index}.json" for index in range(len(cases))]
    for path, case in zip(paths, cases, strict=True):
        path.write_text(json.dumps(vars(case), default=str))
    reference("token_ids.py", *paths)
    return [(case, path.with_suffix(".npz")) for case, path in zip(cases, paths, strict=True)]


def assert_same_ids(case, answer):
    expected = dict(np.load(answer))
    splits = np.append(0, np.cumsum(expected["lengths"]))
    tokenizer = _tokenizer(case.folder)
    tokenizer.max_length = case.max_length
    columns = [case.text] if case.text_pair is None else [case.text, case.text_pair]
    assert len(case.text) == len(expected["lengths"]) > 0
    for start in range(0, len(case.text), BATCH):
        batch = [column[start : start + BATCH] for column in columns]
        bounds = splits[start : start + BATCH + 1]
        actual = tokenizer.encode(*map(tf.constant, batch))
        for name, rows in zip(("token_ids", "segment_ids"), actual, strict=True):
            values = expected[name][bounds[0] : bounds[-1]]
            wanted = tf.RaggedTensor.from_row_splits(values, bounds - bounds[0])
            _assert_same_rows(rows, wanted, batch)


@functools.cache
def _tokenizer(folder):
    return read_tokenizer(folder, 128)


def _assert_same_rows(actual, expected, batch):
    parts = [(actual.values, expected.values), (actual.row_splits, expected.row_splits)]
    if not all(np.array_equal(*part) for part in parts):
        rows = zip(actual.to_list(), expected.to_list(), *batch, strict=True)
        pytest.fail(ascii([row for row in rows if row[0] != row[1]][:3])[:3000])
