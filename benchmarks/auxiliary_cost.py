"""Does cheaper auxiliary text cost any score? Five seeds of each arm, on a small backbone.

It appends a row a run to results/auxiliary_cost.csv, skips those that are there, and prints each
arm's mean and its paired difference from whole text. Dev chooses each run's checkpoint, so the
score that counts is on other rows: `held_out`. It reads AFTER_TF_DATA_DIR.
"""

import os
import sys
from pathlib import Path

import fitting
import measuring
import numpy as np
import pandas as pd
from scipy import stats

from after_tf.data.own_files import read_labelled

RESULTS = Path(__file__).parent / "results/auxiliary_cost.csv"
SEEDS, STEPS = 5, 300
WHOLE = {"crop_auxiliary": False, "auxiliary_ratio": 1}
CHEAPER = {"crop_auxiliary": True, "auxiliary_ratio": 0.5}
ARMS = {
    "sst2": {"whole": WHOLE, "cropped, half": CHEAPER, "no AFTER": {"auxiliary": "none"}},
    "mrpc": {"whole": WHOLE, "cropped, half": CHEAPER},
}
HELD_OUT = {
    "sst2": [f"shift/sentiment/uci_{name}.tsv" for name in ("imdb", "amazon", "yelp")],
    "mrpc": ["glue/MRPC/msr_paraphrase_test.txt"],
}


def train(task, seed, options):
    data, predict, dev = fitting.fit(
        task=task, backbone="minilm", max_steps=STEPS, seed=seed, **options
    )
    files = (Path(os.environ["AFTER_TF_DATA_DIR"], name) for name in HELD_OUT[task])
    splits = (read_labelled(path, data.task)[0] for path in files)
    right = np.concatenate([predict(s.texts).values.argmax(1) == s.labels for s in splits])
    return {"dev": round(dev["accuracy"], 4), "held_out": round(right.mean(), 4)}


def summarize(table):
    for (task, arm), runs in table.groupby(["task", "arm"], sort=False):
        whole = table[(table.task == task) & (table.arm == "whole")].set_index("seed")
        cells = [task, arm, str(len(runs))]
        cells += [
            f"{runs[name].mean():.3f} ± {runs[name].std():.3f}" for name in ("dev", "held_out")
        ]
        gains = (runs.set_index("seed").held_out - whole.held_out).dropna()
        margin = stats.t.ppf(0.975, len(gains) - 1) * gains.sem()
        yield [*cells, "" if arm == "whole" else f"{gains.mean():+.3f} ± {margin:.3f}"]


if __name__ == "__main__":
    RESULTS.parent.mkdir(exist_ok=True)
    for task in sys.argv[1:] or ARMS:
        for seed in range(SEEDS):
            for arm, options in ARMS[task].items():
                run = {"task": task, "arm": arm, "seed": seed}
                if RESULTS.exists() and run in pd.read_csv(RESULTS)[list(run)].to_dict("records"):
                    continue
                row = pd.DataFrame([run | train(task, seed, options)])
                row.to_csv(RESULTS, mode="a", header=not RESULTS.exists(), index=False)
    columns = ["task", "arm", "seeds", "dev", "held out", "against whole, with 95% margin"]
    measuring.print_table(columns, summarize(pd.read_csv(RESULTS)))
