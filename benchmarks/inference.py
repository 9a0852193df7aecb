"""Times the export beside PyTorch and ONNX Runtime, all in float32 and from raw text.

It needs what training.py does. Every contender has the same pretrained encoder and a head of two
classes, and gets the same batches.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import measuring

import after_tf
from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.data.catalogue.named_tasks import load_task


def measure(backbone, texts, scratch):
    config = after_tf.RunConfig(
        task="demo",
        backbone=backbone,
        max_steps=1,
        output_dir=scratch / "run",
        auxiliary="none",
        head_start="random",
    )
    flags = [f"--{name}={value}" for name, value in config.given().items()]
    subprocess.run(
        [sys.executable, "-m", "after_tf.train", *flags], check=True, capture_output=True
    )
    (scratch / "texts.json").write_text(json.dumps(texts))
    with (scratch / "input.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["text"], *zip(texts)])
    shared = {"folder": scratch, "checkpoint": find_checkpoint(backbone).folder}
    fused = measuring.run("inference_torch.py", contender="convert", **shared)["fused"]
    print(f"ONNX Runtime's fused ops for {backbone}: {fused}\n")

    results = {"after_tf": measuring.run("inference_tf.py", **shared)}
    files = [f"--input_file={scratch}/input.csv", f"--output_file={scratch}/output.csv"]
    start = time.perf_counter()
    line = [sys.executable, "-m", "after_tf.predict", f"--run_dir={config.output_dir}", *files]
    subprocess.run(line, check=True, capture_output=True)
    results["after_tf"]["file"] = time.perf_counter() - start
    for name in ("PyTorch", "ONNX Runtime"):
        results[name] = measuring.run("inference_torch.py", contender=name, **shared)
        results[name]["file"] = measuring.run(
            "inference_torch.py", contender=name, whole_file=True, **shared
        )["seconds"]
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backbones", default="bert-base-uncased,minilm")
    parser.add_argument("--rows", type=int, default=4000)
    options = parser.parse_args()
    splits = load_task("sst2", Path(os.environ["AFTER_TF_DATA_DIR"])).splits
    texts = (splits["dev"].texts[0] + splits["train"].texts[0])[: options.rows]
    rows = []
    for backbone in options.backbones.split(","):
        with tempfile.TemporaryDirectory() as folder:
            for name, each in measure(backbone, texts, Path(folder)).items():
                latency = f"{statistics.median(each['singles']) * 1000:.1f}"
                throughput = f"{measuring.BATCH / statistics.median(each['batches']):.0f}"
                rows.append([backbone, name, latency, throughput, f"{each['file']:.1f}"])
    columns = ["one text, ms", "texts a second", f"file of {len(texts):,} rows, s"]
    measuring.print_table(["backbone", "", *columns], rows)
