"""Runs a contender in a process of its own. Both environments can import this."""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
BATCH = 32
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # The peers import ONNX Runtime themselves.


def run(script, **request):
    """Scripts named `*_torch.py` run in the Python that AFTER_TF_REFERENCE_PYTHON names."""
    python = os.environ["AFTER_TF_REFERENCE_PYTHON"] if "torch" in script else sys.executable
    request = json.dumps(request | {"launched": time.time()}, default=str)
    done = subprocess.run([python, HERE / script, request], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def request():
    return json.loads(sys.argv[1])


def since_launch():
    return time.time() - request()["launched"]


def timed(function, *arguments):
    clock = time.process_time if os.environ.get("BENCHMARK_CPU_TIME") else time.perf_counter
    start = clock()
    function(*arguments)
    return clock() - start


def time_steps(step, batches, warm_up):
    """The first `warm_up` batches are met once before the timed pass, to leave compiling out."""
    step(batches[0])
    first_step = since_launch()
    cold = [timed(step, batch) for batch in batches[1:warm_up]]
    seconds = [timed(step, batch) for batch in batches]
    return {
        "first_step": first_step,
        "seconds": seconds,
        "compiling": sum(cold) - sum(seconds[1:warm_up]),
    }


def report(**results):
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(json.dumps(results | {"peak": peak}))


def print_table(columns, rows):
    for cells in (columns, ["---"] * len(columns), *rows):
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def load_batches(request):
    with np.load(request["batches"]) as arrays:
        return [
            {key.partition("/")[2]: arrays[key] for key in arrays if key.startswith(f"{step}/")}
            for step in range(request["steps"])
        ]


def best_rate(product, sizes):
    """Operations a second in the quickest of many products with a feed-forward layer's weights."""
    rates = []
    for rows in (1024, 4096):
        for inner, outer in (sizes, sizes[::-1]):
            multiply = product((rows, inner), (inner, outer))
            rates.append(2 * rows * inner * outer / min(timed(multiply) for _ in range(5)))
    return {"rate": max(rates)}


def sorted_batches(lengths):
    order = np.argsort(lengths)
    return [order[start : start + BATCH] for start in range(0, len(order), BATCH)]


def time_answers(contenders, request, rounds):
    """Each contender answers a batch as it is, and a list of texts in any order that it likes.

    They take turns at each job, and each call's quickest round counts.
    """
    clock = time.process_time if request["cpu_time"] else time.perf_counter
    texts = json.loads(Path(request["folder"], "texts.json").read_text())
    jobs = {
        "single": [[text] for text in texts[:100]],
        "batches": [texts[start : start + BATCH] for start in range(0, 5 * BATCH, BATCH)],
        "sorted": [texts],
    }

    def seconds(answer, batch):
        start = clock()
        answer(batch)
        return clock() - start

    for answer, _ in contenders.values():
        answer(texts[:BATCH])
    found = {name: {} for name in contenders}
    for job, batches in jobs.items():
        laps = [
            [[seconds(ways[job == "sorted"], b) for b in batches] for ways in contenders.values()]
            for _ in range(rounds)
        ]
        for name, best in zip(contenders, np.min(laps, 0), strict=True):
            rate = sum(map(len, batches)) / best.sum()
            found[name][job] = np.median(best) if job == "single" else rate
    return found
