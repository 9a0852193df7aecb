"""Does cheaper auxiliary text cost any score? Five seeds of each arm, on a small backbone.

It appends a row a run to results/auxiliary_cost.csv, skips those that are there, and prints each
arm's mean and its paired difference from whole text. Dev chooses each run's checkpoint, so the
score that counts is on other rows: `held_out`. It reads AFTER_TF_DATA_DIR.
"""

import os
import sys
import tempfile
from pathlib import Path

import measuring
import pandas as pd
from scipy import stats

from after_tf.config.run_config import RunConfig
from after_tf.data.own_files import read_labelled
from after_tf.runtime import import_tensorflow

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


def train(task, seed, options, folder):
    import tensorflow as tf
    from after_tf.training.inference import Inference

    from after_tf.data.batches import tokenize
    from after_tf.training.distribution import hardware
    from after_tf.training.plan import plan_run
    from after_tf.training.progress import Progress
    from after_tf.training.trainer import Trainer

    plan = plan_run(
        RunConfig(
            task=task, backbone="minilm", max_steps=STEPS, seed=seed, output_dir=folder, **options
        )
    )
    precision = hardware.choose_precision("auto")
    model = Trainer(plan, tf.distribute.get_strategy(), precision, Progress(quiet=True)).fit()
    infer = Inference(model)

    def accuracy(splits):
        answers = (infer(tokenize(model.tokenizer.encode, s.texts)).argmax(1) for s in splits)
        right = sum((a == s.labels).sum() for a, s in zip(answers, splits, strict=True))
        return round(right / sum(map(len, splits)), 4)

    files = (Path(os.environ["AFTER_TF_DATA_DIR"], name) for name in HELD_OUT[task])
    held_out = [read_labelled(path, plan.data.task)[0] for path in files]
    return {"dev": accuracy([plan.data.splits["dev"]]), "held_out": accuracy(held_out)}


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
    import_tensorflow()
    RESULTS.parent.mkdir(exist_ok=True)
    for task in sys.argv[1:] or ARMS:
        for seed in range(SEEDS):
            for arm, options in ARMS[task].items():
                run = {"task": task, "arm": arm, "seed": seed}
                if RESULTS.exists() and run in pd.read_csv(RESULTS)[list(run)].to_dict("records"):
                    continue
                with tempfile.TemporaryDirectory() as folder:
                    row = pd.DataFrame([run | train(task, seed, options, folder)])
                row.to_csv(RESULTS, mode="a", header=not RESULTS.exists(), index=False)
    columns = ["task", "arm", "seeds", "dev", "held out", "against whole, with 95% margin"]
    measuring.print_table(columns, summarize(pd.read_csv(RESULTS)))
