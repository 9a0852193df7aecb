"""Times our training step and its peers', in turn, on the same real batches and cores.

It reads the tasks from AFTER_TF_DATA_DIR. The peers run in the Python that
AFTER_TF_REFERENCE_PYTHON names, which needs benchmarks/requirements.txt. On a busy machine,
set BENCHMARK_CPU_TIME=1 and allow each library one thread.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import measuring

from after_tf.runtime import processor_flags

OURS = {
    "`paper`": {"recipe": "paper"},
    # With a random head, as the peers have: first-token pooling, and every weight trained.
    "`default`": {"head_start": "random"},
    "`default` without AFTER": {"head_start": "random", "auxiliary": "none"},
}
PEERS = {
    "tuned": "tuned PyTorch",
    "compiled": "tuned PyTorch with `torch.compile`",
    "trainer": "`Trainer` without AFTER",
    "published": "the published recipe in PyTorch",
    "stock": "stock KerasNLP",
}
_AT_ANY_PRECISION = ("tuned", "compiled")
_PADDED_STEPS = 3  # Their time does not depend on the batch.


def measure(backbone, task, precisions, steps, peers, scratch):
    """Results by contender and precision, and the best matrix-product rate at each precision."""
    results, rates = {}, {}
    for precision in precisions:
        for index, name in enumerate(OURS if "trainer" in peers else ["`paper`"]):
            results[name, precision] = measuring.run(
                "training_tf.py",
                contender="ours",
                config={"task": task, "backbone": backbone, "precision": precision, **OURS[name]},
                steps=steps,
                batches=scratch / f"{index}.npz",
            )
        paper = results["`paper`", precision]
        shared = {key: paper[key] for key in ("checkpoint", "sizes")}
        shared |= {"batches": scratch / "0.npz", "precision": precision, "steps": steps}
        for peer in peers:
            own = {} if peer in _AT_ANY_PRECISION else {"precision": "float32"}
            if peer in ("published", "stock"):
                own["steps"] = min(steps, _PADDED_STEPS)
            if (key := (PEERS[peer], own.get("precision", precision))) not in results:
                script = "training_tf.py" if peer == "stock" else "training_torch.py"
                results[key] = measuring.run(script, contender=peer, **shared | own)
        torch_rate = measuring.run("training_torch.py", contender="rate", **shared)["rate"]
        rates[precision] = max(paper["rate"], torch_rate)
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
        step, found = results["`paper`", precision], {}
        for peer, name in PEERS.items():
            ours = "`default`" if peer == "trainer" else "`paper`"
            if speed := speeds.get((name, precision if peer in _AT_ANY_PRECISION else "float32")):
                found[f"{ours} against {name}"] = f"{speeds[ours, precision] / speed:.2f}x"
        if plain := speeds.get(("`default` without AFTER", precision)):
            found["cost of AFTER in `default`"] = f"{plain / speeds['`default`', precision]:.2f}x"
        shares = [n / rate / s for n, s in zip(step["operations"], step["seconds"], strict=True)]
        ratios[precision] = found | {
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
    narrow = "mixed_bfloat16," if "avx512_bf16" in processor_flags() else ""
    parser.add_argument("--precisions", default=f"{narrow}float32")
    parser.add_argument("--peers", default=",".join(PEERS), help="`default` runs with trainer")
    parser.add_argument("--steps", type=int, default=7)
    options = parser.parse_args()
    for backbone in options.backbones.split(","):
        for task in options.tasks.split(","):
            print(f"## {backbone}, {task} with news\n", flush=True)
            with tempfile.TemporaryDirectory() as folder:
                precisions, peers = options.precisions.split(","), options.peers.split(",")
                show(*measure(backbone, task, precisions, options.steps, peers, Path(folder)))
