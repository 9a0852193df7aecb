"""Times our training step and its peers', in turn, on the same real batches and cores.

It reads the tasks from AFTER_TF_DATA_DIR. The peers run in the Python that
AFTER_TF_REFERENCE_PYTHON names, which needs benchmarks/requirements.txt.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import measuring

OURS = {
    "`paper`": {"recipe": "paper"},
    # With a random head, as the peers have: first-token pooling, and every weight trained.
    "`default`": {"head_start": "random"},
    "`default` without AFTER": {"head_start": "random", "auxiliary": "none"},
}
PUBLISHED, STOCK = "published recipe, PyTorch", "stock KerasNLP"
TUNED, TRAINER = "tuned PyTorch", "`Trainer` without AFTER"
_PADDED_STEPS = 3  # Their time does not depend on the batch.


def measure(backbone, task, precisions, steps, scratch):
    """Results by contender and precision, and the best matrix-product rate at each precision."""
    results, rates = {}, {}
    for precision in precisions:
        for index, (name, options) in enumerate(OURS.items()):
            results[name, precision] = measuring.run(
                "training_tf.py",
                contender="ours",
                config={"task": task, "backbone": backbone, "precision": precision, **options},
                steps=steps,
                batches=scratch / f"{index}.npz",
            )
        paper = results["`paper`", precision]
        shared = {key: paper[key] for key in ("checkpoint", "sizes")}
        shared |= {"batches": scratch / "0.npz", "precision": precision, "steps": steps}
        results[TUNED, precision] = measuring.run("training_torch.py", contender="tuned", **shared)
        rates[precision] = max(
            measuring.run(script, contender="rate", **shared)["rate"]
            for script in ("training_tf.py", "training_torch.py")
        )
    shared["precision"] = "float32"
    results[TRAINER, "float32"] = measuring.run("training_torch.py", contender="trainer", **shared)
    shared["steps"] = min(steps, _PADDED_STEPS)
    results[PUBLISHED, "float32"] = measuring.run(
        "training_torch.py", contender="published", **shared
    )
    results[STOCK, "float32"] = measuring.run("training_tf.py", contender="stock", **shared)
    return results, rates


def show(results, rates):
    speeds = {
        key: each["examples"] / statistics.median(each["seconds"]) for key, each in results.items()
    }
    measuring.print_table(
        ["contender", "precision", "examples a second", "peak GB", "first step, s", "compiling, s"],
        [
            [
                *key,
                f"{speeds[key]:.1f}",
                f"{each['peak']:.1f}",
                f"{each['first_step']:.0f}",
                f"{max(each.get('compiling', 0), 0):.0f}",
            ]
            for key, each in results.items()
        ],
    )
    ratios = {}
    for precision, rate in rates.items():
        paper, default, plain = (speeds[name, precision] for name in OURS)
        step = results["`paper`", precision]
        shares = [n / rate / s for n, s in zip(step["operations"], step["seconds"], strict=True)]
        ratios[precision] = {
            f"`paper` against the {PUBLISHED}": f"{paper / speeds[PUBLISHED, 'float32']:.1f}x",
            f"`paper` against {TUNED}": f"{paper / speeds[TUNED, precision]:.2f}x",
            f"`paper` against {STOCK}": f"{paper / speeds[STOCK, 'float32']:.1f}x",
            f"`default` against {TRAINER}": f"{default / speeds[TRAINER, 'float32']:.2f}x",
            "cost of AFTER in `default`": f"{plain / default:.2f}x",
            "matrix-product rate, GFLOPS": f"{rate / 1e9:.0f}",
            "`paper`'s share of the limit": f"{statistics.median(shares):.0%}",
        }
    names = next(iter(ratios.values()))
    measuring.print_table(
        ["", *ratios], [[n, *(each[n] for each in ratios.values())] for n in names]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backbones", default="bert-base-uncased,minilm")
    parser.add_argument("--tasks", default="sst2,mrpc,rte")
    parser.add_argument("--precisions", default="mixed_bfloat16,float32")
    parser.add_argument("--steps", type=int, default=7)
    options = parser.parse_args()
    for backbone in options.backbones.split(","):
        for task in options.tasks.split(","):
            print(f"## {backbone}, {task} with news\n", flush=True)
            with tempfile.TemporaryDirectory() as folder:
                precisions = options.precisions.split(",")
                show(*measure(backbone, task, precisions, options.steps, Path(folder)))
