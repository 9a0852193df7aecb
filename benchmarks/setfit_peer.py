"""SetFit (Tunstall et al., 2022) with minilm, on the very rows that `curve` draws of hate speech.

SetFit needs Transformers 4, and so an environment of its own: pip install setfit==1.2.0, and give
its interpreter as --python. It trains for one epoch on 20 pairs of each kind for a row, as in its
paper. Its default, every pair, grows with the square of the labels.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sklearn.metrics import accuracy_score, f1_score


def write_rows(size, seed, file):
    from after_tf import RunConfig
    from after_tf.data.run_data import load_labelled
    from after_tf.data.subsets import nested_subset
    from after_tf.tokenizers.tweets import normalize_tweet

    data = load_labelled(RunConfig(task="hate_speech"))
    splits = nested_subset(data.task, data.splits["train"], size, seed), data.splits["test"]
    rows = [[list(map(normalize_tweet, s.texts[0])), s.labels.tolist()] for s in splits]
    file.write_text(json.dumps([seed, *rows]))


def run_setfit(file):
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    seed, (texts, labels), (test_texts, test_labels) = json.loads(file.read_text())
    model = SetFitModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    arguments = TrainingArguments(
        str(file.parent), num_iterations=20, seed=seed, save_strategy="no", report_to="none"
    )
    rows, started = Dataset.from_dict({"text": texts, "label": labels}), time.perf_counter()
    Trainer(model, arguments, train_dataset=rows).train()
    trained = time.perf_counter()
    answers = model.predict(test_texts, as_numpy=True, use_labels=False)
    return {
        "size": len(texts),
        "seed": seed,
        "accuracy": accuracy_score(test_labels, answers),
        "macro_f1": f1_score(test_labels, answers, average="macro"),
        "train_seconds": trained - started,
        "predict_seconds": time.perf_counter() - trained,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--size", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.rows:
        print(json.dumps(run_setfit(options.rows)))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            write_rows(options.size, options.seed, file := Path(scratch, "rows.json"))
            subprocess.run([options.python, __file__, f"--rows={file}"], check=True)
