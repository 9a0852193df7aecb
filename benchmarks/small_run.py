"""How much of a small run is not training: `train` on 600 of SST-2's dev rows, for 100 updates.

It reads them from AFTER_TF_DATA_DIR. Further arguments are passed on to `train`.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import measuring

ROWS, UPDATES = 600, 100

if __name__ == "__main__":
    lines = Path(os.environ["AFTER_TF_DATA_DIR"], "glue/SST-2/dev.tsv").read_text().splitlines()
    with tempfile.TemporaryDirectory() as folder:
        rows, run = Path(folder, "rows.csv"), Path(folder, "run")
        with rows.open("w", newline="") as file:
            csv.writer(file).writerows(line.split("\t") for line in lines[: 1 + ROWS])
        flags = [f"--train_file={rows}", f"--output_dir={run}", f"--max_steps={UPDATES}"]
        line = [sys.executable, "-m", "after_tf.train", "--backbone=minilm", *flags, *sys.argv[1:]]
        start = time.perf_counter()
        subprocess.run(line, check=True, stdout=subprocess.DEVNULL)
        whole = time.perf_counter() - start
        # It leaves out the first update, which also traces.
        updates = json.loads((run / "checkpoints/state.json").read_text())["seconds"]
    updates *= UPDATES / (UPDATES - 1)
    seconds = [f"{each:.1f}" for each in (whole, updates, whole - updates)]
    measuring.print_table(["whole run, s", "updates", "all else"], [seconds])
