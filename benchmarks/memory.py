"""Memory against the number of rows, and over a long run, for `train` on bert-tiny with news.

The rows are SST-2's from AFTER_TF_DATA_DIR, and ten numbered copies of them. Dev and the auxiliary
corpus stay the same.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import measuring

SST2 = Path(os.environ["AFTER_TF_DATA_DIR"], "glue/SST-2")


def watch(copies, steps, folder):
    """Resident GB at a tenth of the updates, at half and at the end, and the whole run's peak."""
    header, *rows = (SST2 / "train.tsv").read_text().splitlines(keepends=True)
    with (folder / "train.tsv").open("w") as file:
        file.write(header)
        file.writelines(f"{copy} {row}" for copy in range(copies) for row in rows)
    flags = [f"--train_file={folder}/train.tsv", f"--dev_file={SST2}/dev.tsv", "--auxiliary=news"]
    flags += ["--backbone=bert-tiny", f"--max_steps={steps}", f"--output_dir={folder}/run"]
    flags += ["--head_start=random"]
    history, resident, peak = folder / "run/history.jsonl", {}, 0
    line = [sys.executable, "-m", "after_tf.train", *flags]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            sizes = {line[:5]: int(line.split()[1]) for line in status.splitlines() if "kB" in line}
            peak = max(peak, sizes.get("VmHWM", 0))
            if history.exists() and (done := len(history.read_bytes().splitlines())) < 500:
                resident[done] = sizes["VmRSS"]
            time.sleep(0.2)
    if process.returncode:
        sys.exit(f"{' '.join(line)} failed.")
    marks = [resident[max(done for done in resident if done <= mark)] for mark in (50, 250, 500)]
    return [
        f"{len(rows) * copies:,}",
        f"{steps:,}",
        *(f"{n * 1024 / 1e9:.2f}" for n in (*marks, peak)),
    ]


if __name__ == "__main__":
    table = []
    for copies, steps in ((1, 1000), (10, 1000), (1, 10_000)):
        with tempfile.TemporaryDirectory() as scratch:
            table.append(watch(copies, steps, Path(scratch)))
    measuring.print_table(["rows", "updates", "at 10%", "at 50%", "at the end", "peak"], table)
