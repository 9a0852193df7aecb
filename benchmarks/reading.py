"""CPU time and peak memory of reading a table of an id, a tweet and a label a row.

python benchmarks/reading.py --rows=1000000 --formats=csv,jsonl,parquet
"""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from after_tf.data.tables import read_table, write_table

# VmHWM, unlike ru_maxrss, does not start from the parent's peak.
MEASURE = """
import re, sys, time
from after_tf.data.tables import read_table, stream_table
start = time.process_time()
rows = {expression}
seconds = time.process_time() - start
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(f"{{rows:,}} rows, {{seconds:.1f}} s, {{peak / 1024:.0f}} MB")
"""
READERS = {
    "read_table": "len(read_table(sys.argv[1]))",
    "stream_table": "sum(map(len, stream_table(sys.argv[1])))",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--formats", default="csv,jsonl,json,parquet")
    flags = parser.parse_args()
    tweets = read_table(Path(os.environ["AFTER_TF_DATA_DIR"], "hate_speech/labeled_data.csv"))
    pairs = list(zip(tweets.column("tweet"), tweets.column("class"), strict=True))
    with tempfile.TemporaryDirectory() as folder:
        for extension in flags.formats.split(","):
            path = Path(folder, f"tweets.{extension}")
            numbered = zip(range(flags.rows), itertools.cycle(pairs))
            write_table(path, ["id", "text", "label"], ([n, *pair] for n, pair in numbered))
            # As another program would have written it, without the signature of `write_table`.
            path = Path(shutil.copyfile(path, path.with_stem("copy")))
            for name, expression in READERS.items():
                script = MEASURE.format(expression=expression)
                found = subprocess.check_output([sys.executable, "-c", script, path], text=True)
                print(f"{extension} ({path.stat().st_size / 1e6:.0f} MB), {name}: {found.strip()}")


if __name__ == "__main__":
    main()
