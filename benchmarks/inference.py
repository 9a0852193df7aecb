"""Times the exports beside Transformers on ONNX Runtime and PyTorch, from Banking77's raw texts.

It needs what training.py does. Every contender has the same encoder and as many classes. The
peer's graph has every fusion that makes it quicker, attention included, and only BERT's have that.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import measuring
import pandas as pd

import after_tf
from after_tf.backbones.checkpoint import find_checkpoint

DATA = Path(os.environ["AFTER_TF_DATA_DIR"], "suite/banking77")


def command(name, *flags):
    line = [sys.executable, "-m", f"after_tf.{name}", *flags]
    subprocess.run(line, check=True, capture_output=True)


def cold_start(model, cpu_time):
    def now():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) if cpu_time else time.time()

    start = now()
    command("predict", f"--run_dir={model}", "--text=I was charged twice")
    return now() - start


def measure(options, folder):
    rows = pd.read_csv(DATA / "test.csv.gz").sample(1000, random_state=0)
    rows.to_csv(folder / "test.csv", index=False)
    (folder / "texts.json").write_text(json.dumps(list(rows["text"][: options.rows])))
    run_dir = options.run_dir or folder / "run"
    if not options.run_dir:
        flags = [f"--train_file={DATA}/train_10shot.csv.gz", f"--backbone={options.backbone}"]
        command("train", *flags, "--max_steps=1", f"--output_dir={run_dir}")
    run = after_tf.load(run_dir)
    request = {"folder": folder, "cpu_time": options.cpu_time}
    saved_model = measuring.run("inference_tf.py", run_dir=run_dir, **request)
    checkpoint, classes = find_checkpoint(run.config["backbone"]).folder, run.task.num_outputs
    peer = measuring.run("inference_torch.py", checkpoint=checkpoint, classes=classes, **request)
    times = measuring.run("inference_onnx.py", **peer, **request)["times"]
    starts = {
        name: statistics.median(cold_start(model, options.cpu_time) for _ in range(count))
        for name, model, count in (
            ("after_tf, ONNX int8", folder / "onnx-int8", 5),
            ("after_tf, ONNX", folder / "onnx", 5),
            ("after_tf, SavedModel", run_dir, 1),
        )
    }
    return times | saved_model["times"] | peer["times"], starts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backbone", default="minilm")
    parser.add_argument("--run_dir", help="A run on Banking77, which spares training one.")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--cpu_time", action="store_true", help="For one core of a busy machine.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        times, starts = measure(options, Path(scratch))
    columns = ["one text, ms", "texts a second, 32 as they come", "sorted", "`predict --text`, s"]
    rows = [
        [
            name,
            f"{each['single'] * 1000:.2f}",
            f"{each['batches']:.0f}",
            f"{each['sorted']:.0f}",
            f"{starts[name]:.2f}" if name in starts else "",
        ]
        for name, each in times.items()
    ]
    measuring.print_table(["", *columns], rows)
