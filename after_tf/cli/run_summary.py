"""What `train` says last: the scores, what is wrong with the model, and the next command."""

import shlex

from after_tf.api import Run
from after_tf.cli.summary import score_line
from after_tf.data.task import headline_split
from after_tf.reports.method_notes import method_notes
from after_tf.reports.wording import (
    CROSS_VALIDATED,
    acceptance_sentence,
    scored_splits,
    tfidf_sample,
)


def run_lines(run: Run) -> list[str]:
    metrics, headline = run.metrics, headline_split(run.metrics)
    names = sorted(scored_splits(run.config, metrics), key=lambda name: name != headline)
    lines = ["", *(score_line(name, metrics[name], run.task) for name in names)]
    if metrics["dev"].get("cross_validated"):
        lines.append(CROSS_VALIDATED)
    if note := tfidf_sample(run.config, metrics):
        lines.append(note)
    if run.task.min_confidence is not None:  # Otherwise it is among the warnings.
        lines.append(acceptance_sentence(metrics["acceptance"]))
    lines += method_notes(run.config, metrics)
    for warning in metrics.get("warnings", ()):
        lines += ["", f"Warning: {warning['message']}", f"  {warning['advice']}"]
    folder = shlex.quote(f"--run_dir={run.run_dir}")
    return [
        *lines,
        "",
        f"Report: {run.run_dir / 'report.html'}",
        f"Next: after-tf predict {folder} --input_file=new.csv --output_file=answers.csv",
    ]
