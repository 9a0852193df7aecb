"""Whether `suggest` beats random choice: hate speech, minilm, 500 labels and then 500 more.

Each finished seed adds its rows to results/suggestions.csv, from which the script resumes.
"""

import argparse
import dataclasses
import tempfile
from pathlib import Path

import measuring
import numpy as np
import pandas as pd

import after_tf
from after_tf.data.run_data import RunData, load_labelled
from after_tf.data.subsets import nested_subset
from after_tf.evaluation.metrics import score
from after_tf.evaluation.predictions import read_predictions
from after_tf.studies.engine.trial import run_trial, stored_records

RESULTS = Path(__file__).parent / "results/suggestions.csv"
FIRST, MORE, POOL = 500, 500, 6000
RECIPE = {"backbone": "minilm", "select_by": "last", "head_start": "random"}
DATA = load_labelled(after_tf.RunConfig(task="hate_speech"))


def choices(seed, folder):
    """The first rows, and for each way of choosing, the rows that it adds."""
    train = DATA.splits["train"]
    first = nested_subset(DATA.task, train, FIRST, seed)
    labelled = np.isin(train.row_numbers, first.row_numbers)
    pool = np.random.default_rng([seed, 1]).permutation(np.flatnonzero(~labelled))[: POOL + 30]
    pool, dev = pool[:POOL], pool[POOL:]  # `train` needs a dev file. It only calibrates.
    for name, rows in (("first", np.flatnonzero(labelled)), ("pool", pool), ("dev", dev)):
        part = train.take(rows)
        table = {"text": part.texts[0], "label": np.array(DATA.task.label_names)[part.labels]}
        pd.DataFrame(table).to_json(folder / f"{name}.jsonl", orient="records", lines=True)
    files = {"train_file": folder / "first.jsonl", "dev_file": folder / "dev.jsonl"}
    config = after_tf.RunConfig(
        **files, **RECIPE, normalize_tweets=True, seed=seed, output_dir=folder / "run"
    )
    run, added = after_tf.fine_tune(config, quiet=True), {"random": pool[:MORE]}
    for way, label in (("uncertainty", None), ("rare_label", "hate")):
        added[way] = pool[run.suggest(folder / "pool.jsonl", count=MORE, rare_label=label).row - 1]
    return np.flatnonzero(labelled), added


def test_scores(rows, seed, folder):
    splits = {"train": DATA.splits["train"].take(np.sort(rows)), "test": DATA.splits["test"]}
    records = stored_records(RunData(dataclasses.replace(DATA, splits=splits)), folder)
    config = after_tf.RunConfig(task="hate_speech", auxiliary="none", seed=seed, **RECIPE)
    run_trial(config, records, folder, ["test"], folder / "test.csv")
    scores = score(read_predictions(folder / "test.csv", DATA.task), splits["test"].labels)
    return {name: round(scores[name], 4) for name in ("accuracy", "macro_f1")}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    done = pd.read_csv(RESULTS).to_dict("records") if RESULTS.exists() else []
    for seed in sorted(set(range(parser.parse_args().seeds)) - {row["seed"] for row in done}):
        with tempfile.TemporaryDirectory() as scratch:
            first, added = choices(seed, Path(scratch))
            for way, rows in added.items():
                hate = int(np.sum(DATA.splits["train"].labels[rows] == 0))
                scores = test_scores(np.r_[first, rows], seed, Path(scratch, way))
                done.append({"way": way, "seed": seed, "hate_rows_added": hate, **scores})
        pd.DataFrame(done).to_csv(RESULTS, index=False)
    means = pd.DataFrame(done).drop(columns="seed").groupby("way", sort=False).mean().round(3)
    measuring.print_table(["way", *means.columns], [list(map(str, r)) for r in means.itertuples()])
