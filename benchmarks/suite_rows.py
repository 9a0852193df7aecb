"""The suite's files, and the answers that a model gives on them. SetFit's Python can import this.

Each set is a folder of train.csv.gz, test.csv.gz and perhaps few-label samples of the first. The
columns are `text` and `label`, with `|` between the labels of a row that has several.
"""

import dataclasses

import numpy as np
import pandas as pd

ALL_LABELS = "all"
_FEW_LABELS = ("train_10shot.csv.gz", "train_8shot_*.csv.gz")
_SEPARATOR = "|"
_HELD_OUT_SHARE = 5


@dataclasses.dataclass(frozen=True, eq=False)
class Answers:
    """`probabilities`, and `given` as 0 or 1, have a column for each of `names`."""

    names: np.ndarray
    probabilities: np.ndarray
    given: np.ndarray

    def save(self, file):
        np.savez(file, **vars(self))

    @classmethod
    def load(cls, file):
        with np.load(file) as arrays:
            return cls(**arrays)


def read_rows(file):
    return pd.read_csv(file, dtype=str, keep_default_na=False)


def label_table(rows):
    """A 0/1 column for each label, in the order of their names."""
    return rows["label"].str.get_dummies(_SEPARATOR)


def is_multi_label(table):
    return bool((table.sum(axis=1) > 1).any())


def few_label_samples(folder):
    files = sorted(file for pattern in _FEW_LABELS for file in folder.glob(pattern))
    return [file.name.removeprefix("train_").removesuffix(".csv.gz") for file in files]


def train_file(folder, sample):
    return folder / ("train.csv.gz" if sample == ALL_LABELS else f"train_{sample}.csv.gz")


def write_validation(folder, sample, most, scratch):
    """Files to train and to score on, both from train.csv.gz and always with the same rows.

    With all labels, up to a fifth of them are held out.
    """
    whole = read_rows(train_file(folder, ALL_LABELS))
    shuffled = whole[~_keys(whole).duplicated()].sample(frac=1, random_state=0)
    labelled, held_out = train_file(folder, sample), scratch / "validation.csv"
    if sample == ALL_LABELS:
        rows = shuffled.head(min(most, len(whole) // _HELD_OUT_SHARE))
        labelled = scratch / "train.csv"
        whole[~_keys(whole).isin(_keys(rows))].to_csv(labelled, index=False)
    else:
        rows = shuffled[~_keys(shuffled).isin(_keys(read_rows(labelled)))].head(most)
    rows.to_csv(held_out, index=False)
    return labelled, held_out


def _keys(rows):
    """A sample may spell a text with other case or spaces than the file that it is from."""
    return rows["text"].str.lower().str.replace(r"\s+", "", regex=True)
