"""Runs `compare` where a domain adversary might gain: across languages, and across domains.

The test rows are of the kind that the unlabelled rows are, and are none of them. Each case's rows
go to results/, so the same command resumes it. Flags after `--` go to `compare`:

    python benchmarks/adversary.py xsid -- --arms=deployment --seeds=3
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from measuring import HERE
from suite_rows import read_rows

DATA = Path(os.environ.get("AFTER_TF_DATA_DIR", "."))
_DEV_ROWS = 60  # Too few to choose a checkpoint, so every labelled row trains and the last is kept.


def shuffled(rows):
    return rows.sample(frac=1, random_state=0)


def suite(name):
    return read_rows(DATA / "suite" / f"{name}.csv.gz")[["text", "label"]]


def xsid():
    """The test files are translations of one another, so a sentence stays on one side."""
    train = suite("xsid/train").assign(sentence=lambda rows: -1 - rows.index)
    english, *others = (
        shuffled(suite(f"xsid/test{suffix}").reset_index(names="sentence"))
        for suffix in ("", "_de", "_tr", "_ar", "_zh", "_kk")
    )
    unlabelled = pd.concat(rows[:250] for rows in others)
    test = pd.concat(rows[250:] for rows in others)
    dev, test = (rows[rows["label"].isin(train["label"])] for rows in (english[:_DEV_ROWS], test))
    return train, dev, test, unlabelled


def umsab():
    english, languages = shuffled(suite("umsab/train")), ("de", "fr", "ar")
    unlabelled = pd.concat(shuffled(suite(f"umsab/train_{each}"))[:400] for each in languages)
    test = pd.concat(shuffled(suite(f"umsab/test_{each}"))[:400] for each in languages)
    return english[:300], english[-_DEV_ROWS:], test, unlabelled


def reviews():
    """From sentences about films to sentences about phones."""
    films, phones = (
        shuffled(pd.read_csv(DATA / "shift" / "sentiment" / f"uci_{name}.tsv", sep="\t", quoting=3))
        for name in ("imdb", "amazon")
    )
    return films[:300], films[-_DEV_ROWS:], phones[500:], phones[:500]


def skewed_reviews():
    """Nine in ten of the unlabelled rows are positive."""
    *labelled, unlabelled = reviews()
    negative, positive = (rows for _, rows in unlabelled.groupby("label"))
    return *labelled, pd.concat([positive, negative[: len(positive) // 9]])


CASES = {
    "xsid": (xsid, "--backbone=multilingual-minilm", "--group_column=sentence"),
    "umsab": (umsab, "--backbone=multilingual-minilm"),
    "reviews": (reviews, "--backbone=minilm"),
    "skewed_reviews": (skewed_reviews, "--backbone=minilm"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("case", choices=CASES)
    parser.add_argument("--self_training", action="store_true", help="adds --unlabelled's arms")
    parser.add_argument("flags", nargs="*")
    options = parser.parse_intermixed_args()
    load, *flags = CASES[options.case]
    with tempfile.TemporaryDirectory() as scratch:
        for name, rows in zip(("train", "dev", "test", "deployment"), load(), strict=True):
            rows.to_csv(file := Path(scratch, f"{name}.csv"), index=False)
            flags.append(f"--{name}_file={file}")
        if options.self_training:
            flags += [f"--unlabelled={file}", "--arms=deployment,unlabelled,deployment+unlabelled"]
        flags.append(f"--output_dir={HERE / 'results' / options.case}")
        command = [sys.executable, "-m", "after_tf.compare", *flags, *options.flags]
        sys.exit(subprocess.run(command).returncode)
