"""The memory that one large request takes, through the Session loader that TF Serving uses.

python benchmarks/request_memory.py RUN/saved_model [rows,bytes ...]

Each request, of that many texts of that many bytes, gets a process of its own.
"""

import sys
import time
from pathlib import Path

import measuring

from after_tf.data.catalogue.named_tasks import DEMO_FOLDER
from after_tf.runtime import import_tensorflow

REQUESTS = ["1000,2000", "30,1000000", "1,100000000"]


def gigabytes(name):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(name)) * 1024 / 1e9


def answer_one(saved_model, rows, size, **_):
    import_tensorflow()
    import tensorflow as tf

    prose = (DEMO_FOLDER / "auxiliary.txt").read_bytes()
    texts = [(prose * (size // len(prose) + 1))[:size]] * rows
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], saved_model)
        signature = graph.signature_def["serving_default"]
        outputs = {name: output.name for name, output in signature.outputs.items()}
        answer = session.make_callable(outputs, [signature.inputs["text"].name])
        answer(["warm up"])
        before, start = gigabytes("VmRSS"), time.process_time()
        Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
        answer(texts)
        added = [gigabytes(name) - before for name in ("VmHWM", "VmRSS")]
        measuring.report(added=added, seconds=time.process_time() - start)


if __name__ == "__main__":
    if sys.argv[1].startswith("{"):
        answer_one(**measuring.request())
        sys.exit()
    table = []
    for request in sys.argv[2:] or REQUESTS:
        rows, size = map(int, request.split(","))
        found = measuring.run("request_memory.py", saved_model=sys.argv[1], rows=rows, size=size)
        figures = (f"{figure:.2f}" for figure in (*found["added"], found["seconds"]))
        table.append([f"{rows:,}", f"{size:,}", *figures])
    measuring.print_table(["texts", "bytes each", "GB at most", "GB kept", "CPU seconds"], table)
