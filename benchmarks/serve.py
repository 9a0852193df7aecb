"""`after-tf serve` against answering in its own process, for one text and for batches.

python benchmarks/serve.py RUN_OR_EXPORT texts.txt

The file has one text a line. The server's CPU time leaves out the client's.
"""

import http.client
import json
import subprocess
import sys
import time
from pathlib import Path

import measuring
import numpy as np

import after_tf

REQUESTS = {1: 200, measuring.BATCH: 10}


def cpu_seconds(pid):
    files = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in files) / 1e9


def measure(pid, answer, batch):
    before = cpu_seconds(pid)
    seconds = measuring.timed(answer, batch)
    return seconds, cpu_seconds(pid) - before


def compare(server, folder, texts):
    predict = after_tf.load(folder).load_predictor()
    connection = http.client.HTTPConnection(server.stdout.readline().strip().rpartition("/")[2])

    def over_http(batch):
        body = json.dumps({"instances": batch}).encode()
        connection.request("POST", f"/v1/models/{folder.resolve().name}:predict", body)
        assert len(json.load(connection.getresponse())["predictions"]) == len(batch)

    def here(batch):
        start = time.process_time()
        return measuring.timed(predict, [batch]), time.process_time() - start

    for size, count in REQUESTS.items():
        batches = [texts[start : start + size] for start in range(0, size * (count + 1), size)]
        found = [(here(batch), measure(server.pid, over_http, batch)) for batch in batches]
        medians = np.median(found[1:], 0).T.ravel() * 1000
        yield [str(size), *(f"{median:.2f}" for median in medians)]


if __name__ == "__main__":
    folder, texts = Path(sys.argv[1]), Path(sys.argv[2]).read_text().splitlines()
    line = [sys.executable, "-m", "after_tf.serve", f"--run_dir={folder}", "--port=0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            table = list(compare(server, folder, texts))
        finally:
            server.terminate()
    columns = ["texts", "in process, ms", "over HTTP, ms", "CPU ms, in process", "CPU ms, server"]
    measuring.print_table(columns, table)
