"""Runs the accuracy suite through `train`, beside TF-IDF, frozen probes and SetFit.

The sets are under $AFTER_TF_DATA_DIR/suite. Each finished run adds a row to a file in
results/suite/ and is not run again, so the command can be stopped and repeated, and several can
share the work. Times are those of a whole process. Flags after `--` go to `train`:

    python benchmarks/suite.py --sets=trec,cr --score_on=validation --models=after_tf -- --epochs=8

Choose recipes with --score_on=validation, and score the test files once a recipe is settled.
SetFit needs an environment of its own, with setfit==1.2.0: give its Python as --setfit_python.
"""

import argparse
import csv
import dataclasses
import hashlib
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout
from measuring import HERE, print_table
from sklearn.metrics import accuracy_score, f1_score
from suite_rows import (
    ALL_LABELS,
    Answers,
    few_label_samples,
    is_multi_label,
    label_table,
    read_rows,
    train_file,
    write_validation,
)

from after_tf.data.task import Task
from after_tf.evaluation.calibration import reliability
from after_tf.evaluation.predictions import Predictions
from after_tf.storage.run_folder import RunFolder
from after_tf.tasks import TASK_TYPES

PRODUCT = "after_tf"
PEERS = {
    "tfidf": ("tfidf", ""),
    "probe-minilm": ("probe", "sentence-transformers/all-MiniLM-L6-v2"),
    "probe-mpnet": ("probe", "sentence-transformers/all-mpnet-base-v2"),
    "probe-e5-small": ("probe", "intfloat/e5-small-v2"),
    "setfit-minilm": ("setfit", "sentence-transformers/all-MiniLM-L6-v2"),
    "setfit-mpnet": ("setfit", "sentence-transformers/paraphrase-mpnet-base-v2"),
}
FIGURES = {"accuracy": 100, "macro_f1": 100, "calibration_error": 100, "seconds": 1}


@dataclasses.dataclass(frozen=True)
class Job:
    """What tells one row of the results from another. Only after_tf has a `trial` or `flags`."""

    set: str
    sample: str
    model: str
    trial: str = ""
    flags: str = ""


class Results:
    """The results file. Its locks are kept out of the repository."""

    def __init__(self, file):
        self.file = file.resolve()

    def lock(self, job=None):
        digest = hashlib.sha256(f"{self.file} {job}".encode()).hexdigest()[:16]
        return FileLock(Path(tempfile.gettempdir(), f"after-tf-suite-{digest}.lock"))

    def read(self):
        with self.lock():
            return read_rows(self.file) if self.file.exists() else pd.DataFrame()

    def has(self, job):
        return any(vars(job).items() <= row.items() for row in self.read().to_dict("records"))

    def add(self, row):
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with self.lock(), self.file.open("a", newline="") as file:
            writer = csv.DictWriter(file, row, lineterminator="\n")
            if not file.tell():
                writer.writeheader()
            writer.writerow(row)


def timed_command(*command):
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, text=True)
    return time.perf_counter() - started


def run_product(job, labelled, held_out, scratch):
    """Returns its answers, its backbone and the seconds that `train` took."""
    folder = RunFolder(scratch / "run")
    files = f"--train_file={labelled}", f"--test_file={held_out}", f"--output_dir={folder.path}"
    train = sys.executable, "-m", "after_tf.train", *files, *shlex.split(job.flags)
    seconds = timed_command(*train)
    task, file = folder.read_task(), folder.predictions / "test.csv"
    # `train` may leave rows out of its own score, and every model here answers the same rows.
    if not file.exists() or len(read_rows(file)) != len(read_rows(held_out)):
        file = scratch / "answers.csv"
        files = f"--run_dir={folder.path}", f"--input_file={held_out}", f"--output_file={file}"
        timed_command(sys.executable, "-m", "after_tf.predict", *files)
    columns = [f"probability_{name}" for name in task.label_names]
    found = Predictions(task, read_rows(file)[columns].to_numpy(float))
    given = found.decisions
    if task.task_type.one_class_a_row:
        given = np.eye(task.num_outputs)[given]
    answers = Answers(np.array(task.label_names), found.values, given)
    return answers, folder.read_config()["backbone"], seconds


def run_peer(job, labelled, held_out, scratch, setfit_python):
    kind, backbone = PEERS[job.model]
    python, file = setfit_python if kind == "setfit" else sys.executable, scratch / "answers.npz"
    script = HERE / "suite_peers.py"
    seconds = timed_command(python, script, kind, backbone, labelled, held_out, file)
    return Answers.load(file), backbone, seconds


def scores(answers, held_out):
    """A label that the model does not know counts against it."""
    truth = label_table(read_rows(held_out))
    several, names = is_multi_label(truth), sorted({*truth.columns, *answers.names})
    probabilities, given = (
        pd.DataFrame(values, columns=answers.names).reindex(columns=names, fill_value=0)
        for values in (answers.probabilities, answers.given.astype(int))
    )
    labels, given = truth.reindex(columns=names, fill_value=0).to_numpy(), given.to_numpy()
    if not several:
        labels, given = labels.argmax(1), given.argmax(1)
    task_type = TASK_TYPES["multi_label" if several else "classification"]
    task = Task("", task_type, ("text",), "label", tuple(names), ())
    error = reliability(Predictions(task, probabilities.to_numpy(float)), labels).error
    return {
        "rows": len(labels),
        "accuracy": round(accuracy_score(labels, given), 4),
        "macro_f1": round(f1_score(labels, given, average="macro", zero_division=0), 4),
        "calibration_error": round(error, 4),
    }


def run_job(job, options):
    """Its row of the results. The run folder goes with the scratch folder."""
    folder = options.data_dir / job.set
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        files = train_file(folder, job.sample), folder / "test.csv.gz"
        if options.score_on == "validation":
            files = write_validation(folder, job.sample, options.validation_rows, scratch)
        if job.model == PRODUCT:
            answers, backbone, seconds = run_product(job, *files, scratch)
        else:
            answers, backbone, seconds = run_peer(job, *files, scratch, options.setfit_python)
        found = scores(answers, files[1])
    threads = os.environ.get("TF_NUM_INTRAOP_THREADS") or len(os.sched_getaffinity(0))
    costs = {"seconds": round(seconds, 1), "threads": threads}
    return vars(job) | {"backbone": backbone} | found | costs


def wanted_jobs(options):
    for name in options.sets:
        few = few_label_samples(options.data_dir / name)
        groups = {"few": few, "first": few[:1]}
        for sample in (each for word in options.samples for each in groups.get(word, [word])):
            if not train_file(options.data_dir / name, sample).exists():
                continue
            for model in options.models:
                if model == PRODUCT:
                    yield Job(name, sample, model, options.trial, shlex.join(options.train_flags))
                else:
                    yield Job(name, sample, model)


def run_missing(results, options):
    """Leaves a job that another process holds to that process. Returns how many failed."""
    failed = 0
    for job in wanted_jobs(options):
        try:
            with results.lock(job).acquire(blocking=False):
                if not results.has(job):
                    results.add(row := run_job(job, options))
                    print(*filter(None, row.values()), file=sys.stderr)
        except Timeout:
            continue
        except subprocess.CalledProcessError as error:
            failed += 1
            print(f"{job} failed:", *error.stderr.splitlines()[-5:], sep="\n  ", file=sys.stderr)
    return failed


def print_results(rows):
    """Means over the samples. Where a cell has fewer samples than another, it says how many."""
    if rows.empty:
        return
    rows = rows.replace({"seconds": {"": np.nan}}).astype(dict.fromkeys(FIGURES, float))
    rows["name"] = [" ".join(filter(None, row)) for row in rows[["model", "trial", "flags"]].values]
    rows["labels"] = np.where(rows["sample"] == ALL_LABELS, "all labels", "few labels")
    for labels, part in rows.groupby("labels"):
        cells = part.groupby(["name", "set"])
        counts = cells.size().unstack()
        notes = counts.where(counts < counts.max()).map(" ({:.0f})".format, na_action="ignore")
        for figure, scale in FIGURES.items():
            means = (scale * cells[figure].mean().unstack()).map("{:.1f}".format, "ignore")
            table = means.astype(object).fillna("") + notes.astype(object).fillna("")
            print_table([f"{figure}, {labels}", *table.columns], table.itertuples())


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )

    def add_list(flag, text, default=None):
        parser.add_argument(flag, type=lambda value: value.split(","), default=default, help=text)

    add_list("--sets", "by default, every one")
    add_list("--samples", "few (the default), first (of those), all, or such as 8shot_1", ["few"])
    add_list("--models", f"of {PRODUCT}, {', '.join(PEERS)}; by default all but SetFit")
    parser.add_argument("--score_on", choices=("test", "validation"), default="test")
    parser.add_argument("--validation_rows", type=int, default=1000, help="at most this many")
    parser.add_argument("--trial", default="", help="a name, to run after_tf again once it changes")
    parser.add_argument("--setfit_python", help="adds setfit-minilm to the default models")
    parser.add_argument("--results", type=Path, help="another file for the results")
    parser.add_argument("--show", action="store_true", help="print the results and run nothing")
    parser.add_argument("train_flags", nargs="*")
    options = parser.parse_args()
    options.data_dir = Path(os.environ.get("AFTER_TF_DATA_DIR", "."), "suite").resolve()
    sets = sorted(file.parent.name for file in options.data_dir.glob("*/train.csv.gz"))
    if not sets:
        parser.error(f"{options.data_dir} has no sets. Set AFTER_TF_DATA_DIR.")
    setfits = [name for name, (kind, _) in PEERS.items() if kind == "setfit"]
    models = [PRODUCT, *(name for name in PEERS if name not in setfits)]
    options.sets = options.sets or sets
    options.models = options.models or (models + setfits[:1] if options.setfit_python else models)
    if unknown := {*options.sets} - {*sets} | {*options.models} - {PRODUCT, *PEERS}:
        parser.error(f"There is no set or model {', '.join(sorted(unknown))}.")
    if {*setfits} & {*options.models} and not options.setfit_python:
        parser.error("SetFit needs --setfit_python.")
    if not (options.show or any(wanted_jobs(options))):
        parser.error("These sets have none of those samples. Every set has --samples=all.")
    return options


def main():
    options = parse_options()
    name = "results" if options.score_on == "test" else f"validation-{options.validation_rows}"
    results = Results(options.results or HERE / "results" / "suite" / f"{name}.csv")
    failed = 0 if options.show else run_missing(results, options)
    print_results(results.read())
    if failed:
        sys.exit(f"Runs that failed: {failed}.")


if __name__ == "__main__":
    main()
