"""Trains the whole results table of Vernikos (2020): 805 runs, which is work for a GPU.

There is a study for each backbone and task, so it resumes and machines can share the work. As in
the thesis, each corpus is shown at its best lambda on dev, which flatters it; each report.html
has the fair comparison with the control.
"""

import argparse
from pathlib import Path

import measuring

from after_tf.config.run_config import RunConfig
from after_tf.studies.compare.comparison import compare
from after_tf.studies.engine.options import StudyOptions

TASKS = {
    "bert-base-uncased": ["cola", "sst2", "mrpc", "rte"],
    "xlnet-base-cased": ["sst2", "mrpc", "rte"],
}
CORPORA = ["news", "reviews", "legal", "medical", "math"]
LAMBDAS = [0.1, 0.01, 0.001, 0.0001]


def study(backbone, task, options):
    """The summary of every arm."""
    requests = [(["plain", "after"], CORPORA, weight) for weight in LAMBDAS]
    for arms, corpora, weight in [(["multitask"], ["news"], 0.1), *requests]:
        config = RunConfig(
            task=task,
            backbone=backbone,
            recipe="paper",
            auxiliary=corpora,
            domain_weight=weight,
            max_steps=options.max_steps,
            output_dir=options.output_dir / f"{Path(backbone).name}-{task}",
        )
        summary = compare(config, StudyOptions(seeds=options.seeds), arms)
    return summary


def best_cell(summary, method):
    """Each of the task's metrics, at the lambda with the best headline one."""
    scores = {
        name: arm["scores"]["dev"]
        for name, arm in summary["arms"].items()
        if name.partition("@")[0] == method and not arm["diverged"]
    }
    if not scores:
        return "diverged"
    best = max(scores, key=lambda name: scores[name][summary["metric"]]["mean"])
    cell = " / ".join(
        f"{100 * score['mean']:.1f}" + (f" ± {100 * score['sd']:.1f}" if score["sd"] else "")
        for score in scores[best].values()
    )
    return cell + (f" ({best.partition('@')[2] or 0.1})" if method.startswith("after") else "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backbones", default=",".join(TASKS))
    parser.add_argument("--tasks", help="Default: those that the thesis has for the backbone.")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--max_steps", type=int, help="Shortens each run, to try the script out.")
    parser.add_argument("--output_dir", type=Path, default="studies/published")
    options = parser.parse_args()
    methods = ["plain", "control", *(f"after:{name}" for name in CORPORA), "multitask:news"]
    for backbone in options.backbones.split(","):
        tasks = options.tasks.split(",") if options.tasks else TASKS[backbone]
        summaries = [study(backbone, task, options) for task in tasks]
        rows = [[method, *(best_cell(each, method) for each in summaries)] for method in methods]
        measuring.print_table([backbone, *tasks], rows)
