"""Dev scores behind the learning rates and the floor on updates of `--head_start=random`.

python benchmarks/recipe_sweep.py [BACKBONE...] prints a CSV row per run. It reads the tasks from
AFTER_TF_DATA_DIR. Auxiliary rows are whole, and as many as the labelled ones.
"""

import sys

import fitting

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
WHOLE_AUXILIARY = {"auxiliary_ratio": 1, "crop_auxiliary": False}

if __name__ == "__main__":
    print("backbone,task,updates,learning_rate,dev_accuracy,dev_loss")
    for backbone in sys.argv[1:] or GRID:
        for task, steps, rates in GRID[backbone]:
            for rate in rates:
                flags = {"backbone": backbone, "max_steps": steps, "learning_rate": rate}
                *_, dev = fitting.fit(task=task, **flags, **WHOLE_AUXILIARY)
                scores = f"{dev['accuracy']:.3f},{dev['loss']:.3f}"
                print(f"{backbone},{task},{steps},{rate},{scores}", flush=True)
