"""Dev scores behind the `default` recipe's learning rates and its floor on updates.

python benchmarks/recipe_sweep.py [BACKBONE...] prints a CSV row per run. It reads the tasks from
AFTER_TF_DATA_DIR. Auxiliary rows are whole, and as many as the labelled ones.
"""

import sys
import tempfile

from after_tf.config.run_config import RunConfig
from after_tf.runtime import import_tensorflow

# Backbone: (task, updates, learning rates). 57 updates are three epochs of the demo task.
GRID = {
    "bert-tiny": [
        ("demo", 57, [3e-4]),
        ("demo", 300, [1e-4, 3e-4, 1e-3]),
        ("sst2", 600, [1e-4, 3e-4, 1e-3]),
    ],
    "minilm": [
        ("demo", 57, [1e-4]),
        ("demo", 300, [3e-5, 1e-4, 2e-4]),
        ("sst2", 300, [3e-5, 1e-4, 2e-4]),
    ],
    "bert-base-uncased": [("sst2", 200, [2e-5, 3e-5])],
}


def best_dev_scores(config: RunConfig) -> tuple[float, float]:
    from after_tf.training.distribution import hardware
    from after_tf.training.plan import plan_run
    from after_tf.training.progress import Progress
    from after_tf.training.resuming import Checkpoints
    from after_tf.training.trainer import Trainer

    plan, precision = plan_run(config), hardware.choose_precision("auto")
    Trainer(plan, hardware.make_strategy("auto"), precision, Progress(quiet=True)).fit()
    accuracy, negated_loss = Checkpoints(plan.folder.checkpoints).state().best_rank
    return accuracy, -negated_loss


if __name__ == "__main__":
    import_tensorflow()
    print("backbone,task,updates,learning_rate,dev_accuracy,dev_loss")
    for backbone in sys.argv[1:] or GRID:
        for task, steps, rates in GRID[backbone]:
            for rate in rates:
                with tempfile.TemporaryDirectory() as folder:
                    settings = {"backbone": backbone, "max_steps": steps, "learning_rate": rate}
                    settings |= {"auxiliary_ratio": 1, "crop_auxiliary": False}
                    accuracy, loss = best_dev_scores(
                        RunConfig(task=task, output_dir=folder, **settings)
                    )
                print(f"{backbone},{task},{steps},{rate},{accuracy:.3f},{loss:.3f}", flush=True)
