"""How well a finished run knows when to hand over. The run needs a test split, and is only read.

python benchmarks/handing_over.py RUN [--min_precision=0.95] [--off_topic=oos.csv.gz]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import after_tf
from after_tf.evaluation.acceptance import Outcomes, fit_acceptance
from after_tf.evaluation.predictions import read_predictions

SPLITS = 200
HELD_OUT_ROWS = (100, 300, 1000)


def stored(run, name):
    """A split's outcomes, and its answers' probabilities."""
    path = run.run_dir / f"predictions/{name}.csv"
    table, found = pd.read_csv(path, dtype=str, na_filter=False), read_predictions(path, run.task)
    stated = run.task.task_type.answer_probability(found.values, found.decisions)
    return Outcomes(found.confidence, (table.label == table.prediction).to_numpy()), stated


def calibration_error(stated, right):
    bins = np.minimum((stated * 15).astype(int), 14)
    return np.abs(np.bincount(bins, stated - right)).sum() / len(right)


def repeated_splits(run, test, rows, min_precision):
    """Some of test's rows set the threshold, and the others judge it."""
    generator, found = np.random.default_rng(0), []
    for _ in range(SPLITS):
        parts = np.split(generator.permutation(len(test.right)), [rows])
        held_out, rest = (Outcomes(test.confidence[part], test.right[part]) for part in parts)
        accepted = rest.accepted(fit_acceptance(held_out, min_precision).applied_to(run.task))
        if accepted["rows"]:
            found.append((accepted["share"], accepted["precision"] < min_precision))
    shares, broken = np.reshape(found, (-1, 2)).T
    return (
        f"{rows:,} rows: a threshold in {len(found)} of {SPLITS} splits, accepting "
        f"{shares.sum() / max(len(found), 1):.1%}; the promise is broken in {broken.sum():.0f}"
    )


def main(run_dir, min_precision, off_topic):
    run = after_tf.load(run_dir)
    test, probability = stored(run, "test")
    scores = {"confidence": test.confidence, "probability": probability}
    print(f"Accuracy {test.right.mean():.1%}")
    for name, stated in scores.items():
        print(f"Calibration error of the {name}: {calibration_error(stated, test.right):.3f}")
    if "dev" in run.config["splits"]:
        found = fit_acceptance(stored(run, "dev")[0], min_precision)
        print(f"From dev: {found}\nOn test: {test.accepted(found.applied_to(run.task))}")
    for rows in (rows for rows in HELD_OUT_ROWS if rows <= len(test.right) / 2):
        print(repeated_splits(run, test, rows, min_precision))
    if off_topic:
        answers = run.predict(pd.read_csv(off_topic, na_filter=False).text, top_k=1)
        others = (answers.confidence, answers.top_1_probability)
        for (name, inside), outside in zip(scores.items(), others, strict=True):
            auroc = roc_auc_score([1] * len(inside) + [0] * len(outside), [*inside, *outside])
            print(f"Off topic, by the {name}: AUROC {auroc:.4f}, median {outside.median():.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir", type=Path)
    parser.add_argument("--min_precision", type=float, default=0.95)
    parser.add_argument("--off_topic", type=Path, help="A CSV file with a `text` column.")
    main(**vars(parser.parse_args()))
