"""Where our training step spends its time, by kind of op, from TensorFlow's profiler.

python benchmarks/profile_step.py [RECIPE [BACKBONE]], on SST-2 and news. Ops run one at a time
here, so that their times add up; in training they overlap.
"""

import collections
import re
import sys
import tempfile
from pathlib import Path

import measuring
import training_tf

from after_tf.runtime import import_tensorflow

STEPS = 4


def op_seconds(trace):
    """By type of op. XLA's kernels are not ops, and count as one."""
    from tensorflow.tsl.profiler.protobuf import xplane_pb2

    seconds = collections.Counter()
    for plane in xplane_pb2.XSpace.FromString(trace).planes:
        for event in (event for line in plane.lines for event in line.events):
            label = plane.event_metadata[event.metadata_id].name
            if label == "ExecutorState::ProcessAsync::Start":
                seconds["compiled kernels and the optimiser"] += event.duration_ps / 1e12 / STEPS
            elif op := re.fullmatch(r"[\w/]+:(\w+)", label):
                kind = "matrix products" if "MatMul" in op[1] else op[1]
                seconds[kind] += event.duration_ps / 1e12 / STEPS
    return seconds


def main(recipe="paper", backbone="bert-base-uncased"):
    import_tensorflow()
    import tensorflow as tf

    from after_tf.training.distribution.hardware import choose_precision

    tf.config.threading.set_inter_op_parallelism_threads(1)
    config = {"task": "sst2", "recipe": recipe, "backbone": backbone}
    config["precision"] = choose_precision("auto")
    _, trainer = training_tf.make_trainer(config)
    batches = list(trainer.loop.batches(0).take(STEPS))

    def run():
        for batch in batches:
            trainer.loop.step(batch, 0, 2e-5)

    with tempfile.TemporaryDirectory() as folder:
        run()
        with tf.profiler.experimental.Profile(folder):
            whole = measuring.timed(run) / STEPS
        seconds = op_seconds(next(Path(folder).rglob("*.xplane.pb")).read_bytes())
    shares = dict(seconds.most_common(5))
    shares["other ops, and scheduling"] = whole - sum(shares.values())
    rows = [[name, f"{time * 1000:.0f}", f"{time / whole:.0%}"] for name, time in shares.items()]
    measuring.print_table(["part", "ms", "share"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
