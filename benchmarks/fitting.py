"""Trains in this process and exports nothing, for the benchmarks that need only scores.

The head starts at random, so that the scores show what training alone does.
"""

import tempfile

from after_tf import RunConfig
from after_tf.evaluation.metrics import score
from after_tf.runtime import import_tensorflow
from after_tf.training.plan import plan_run


def fit(**flags):
    """The run's data, a predictor with its selected checkpoint, and its scores on dev."""
    import_tensorflow()
    from after_tf.training.fine_tuning import train
    from after_tf.training.progress import Progress

    with tempfile.TemporaryDirectory() as folder:
        plan = plan_run(RunConfig(**flags, head_start="random", output_dir=folder))
        predict = train(plan, Progress(quiet=True))
    dev = plan.data.splits["dev"]
    return plan.data, predict, score(predict(dev.texts), dev.labels)
