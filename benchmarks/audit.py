"""How many planted errors `audit` puts within as many top rows, and which classes it pairs.

A twentieth of a set's training rows get another class at random. Then, with the labels as they
were, one class is cut in two at random, and those halves should be named.
"""

import argparse
import dataclasses
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import measuring
import numpy as np
import pandas as pd

import after_tf
from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.studies.audit.alike_classes import alike_classes
from after_tf.studies.audit.label_audit import MAX_LENGTH, audit_backbone
from after_tf.studies.audit.rows import read_all_rows
from after_tf.studies.audit.second_opinion import doubts, out_of_fold

ROWS = {"banking77": 10_000, "clinc150": 10_000, "ag_news": 1000, "trec": 2000, "cr": 1200}
SHARE = 0.05


def first_rows(name):
    file = Path(os.environ["AFTER_TF_DATA_DIR"], "suite", name, "train.csv.gz")
    return pd.read_csv(file, keep_default_na=False, nrows=ROWS[name])


def plant(labels, seed):
    generator, classes = np.random.default_rng(seed), labels.max() + 1
    rows = generator.choice(len(labels), round(SHARE * len(labels)), replace=False)
    planted = labels.copy()
    planted[rows] = (labels[rows] + generator.integers(1, classes, len(rows))) % classes
    return planted


def found(order, wrong):
    return wrong[order[: wrong.sum()]].mean()


def features_of(name, backbone, data, cache):
    if not (file := cache / f"{name}-{backbone}.npy").exists():
        after_tf.import_tensorflow()
        from after_tf.studies.audit.features import frozen_features

        texts = data.splits["train"].texts
        np.save(file, frozen_features(find_checkpoint(backbone), data.task, texts, MAX_LENGTH))
    return np.load(file)


def measure(name, flags, cache):
    config = after_tf.RunConfig(train_file=first_rows(name), backbone=flags.backbone)
    data = read_all_rows(config).data
    task, split, backbone = data.task, data.splits["train"], audit_backbone(config, data)
    features, shares = features_of(name, backbone, data, cache), []
    for seed in range(1, flags.seeds + 1):
        labels = plant(split.labels, seed)
        answers = out_of_fold(task, dataclasses.replace(split, labels=labels), features)
        shares.append(found(np.argsort(-doubts(answers, labels)), labels != split.labels))

    halved = (split.labels == 0) & (np.random.default_rng(0).random(len(split)) < 0.5)
    labels = np.where(halved, task.num_outputs, split.labels)
    task = dataclasses.replace(task, label_names=(*task.label_names, "half"))
    answers = out_of_fold(task, dataclasses.replace(split, labels=labels), features)
    pairs = [pair.labels for pair in alike_classes(answers, labels)]
    named = [task.label_names[0], "half"] in pairs
    spread = f"{np.mean(shares):.1%} ({min(shares):.1%} to {max(shares):.1%})"
    return [name, f"{len(split):,}", backbone, spread, str(named), str(len(pairs) - named)]


def time_command(name, folder):
    """The whole command, as a user runs it."""
    table = first_rows(name)
    labels, names = pd.factorize(table.label)
    planted = plant(labels, seed=9)
    table.assign(label=names[planted]).to_csv(folder / "rows.csv", index=False)
    files = [f"--train_file={folder / 'rows.csv'}", f"--output_file={folder / 'audit.csv'}"]
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "after_tf.audit", *files], check=True)
    seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    share = found(pd.read_csv(folder / "audit.csv").row - 2, planted != labels)
    print(
        f"{name}: {share:.1%} found in {seconds:.0f} s, with {used.ru_utime + used.ru_stime:.0f} s "
        f"of CPU and {used.ru_maxrss / 1e6:.1f} GB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(ROWS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--backbone", default="auto")
    parser.add_argument("--cache", type=Path, help="A folder that keeps the embeddings.")
    parser.add_argument("--time", action="store_true", help="Times the command on the first set.")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if flags.time:
            time_command(flags.sets[0], Path(scratch))
        else:
            rows = [measure(name, flags, flags.cache or Path(scratch)) for name in flags.sets]
            columns = ["set", "rows", "backbone", "found", "halves named", "other pairs"]
            measuring.print_table(columns, rows)
