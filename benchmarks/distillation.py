"""Trains a teacher, its student and the student's control on sets of the suite, and times them.

The student's unlabelled text is train.csv.gz, whose labels it does not read. All three are scored
on the same rows, and their exports are timed on batches, so run it on an idle machine.
The same command resumes. Flags after `--` go to the student's `train`:

    python benchmarks/distillation.py --sets=banking77 --score_on=validation -- --epochs=30
"""

import argparse
import functools
import hashlib
import os
import statistics
import subprocess
import sys
from pathlib import Path

import measuring
from suite_rows import ALL_LABELS, few_label_samples, read_rows, train_file, write_validation

import after_tf
from after_tf.storage.run_folder import RunFolder

_VALIDATION_ROWS, _TIMED_BATCHES = 2000, 15


def train(folder, *flags):
    """Into a folder named after the flags, so that other students share the teacher."""
    flags = list(map(str, flags))
    run = RunFolder(folder / hashlib.sha256(repr(flags).encode()).hexdigest()[:10] / "run")
    command = [sys.executable, "-m", "after_tf.train", *flags, f"--output_dir={run.path}"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return run


def texts_a_second(run, texts):
    answers, size = functools.partial(after_tf.load(run.path).answers, top_k=1), measuring.BATCH
    answers(texts[:size])  # Loads the export.
    batches = (texts[start : start + size] for start in range(0, _TIMED_BATCHES * size, size))
    return size / statistics.median(measuring.timed(answers, batch) for batch in batches)


def measure(data, options):
    folder = options.output_dir / data.name
    folder.mkdir(parents=True, exist_ok=True)
    sample = ALL_LABELS if options.all_labels else few_label_samples(data)[0]
    labelled, held_out = train_file(data, sample), data / "test.csv.gz"
    if options.score_on == "validation":
        labelled, held_out = write_validation(data, sample, _VALIDATION_ROWS, folder)
    files = f"--train_file={labelled}", f"--test_file={held_out}"
    unlabelled = [] if options.all_labels else [f"--unlabelled={train_file(data, ALL_LABELS)}"]

    teacher = train(folder, *files, f"--backbone={options.teacher}")
    student = train(folder, *files, *unlabelled, f"--teacher={teacher.path}", *options.flags)
    control = train(folder, *files, f"--backbone={student.read_config()['backbone']}")
    runs = {"teacher": teacher, "student": student, "control": control}
    scored = read_rows(student.predictions / "test.csv")["row"]  # Those that the teacher never saw.
    texts = read_rows(held_out)["text"].sample(frac=1, random_state=0).tolist()
    rates = {name: texts_a_second(run, texts) for name, run in runs.items()}
    for name, run in runs.items():
        rows = read_rows(run.predictions / "test.csv").set_index("row").loc[scored]
        accuracy = (rows["label"] == rows["prediction"]).mean()
        speed = f"{rates[name]:.0f}", f"{rates[name] / rates['teacher']:.1f}"
        yield [data.name, name, run.read_config()["backbone"], f"{100 * accuracy:.1f}", *speed]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sets", default="banking77,ag_news")
    parser.add_argument("--teacher", default="e5-base", help="The teacher's backbone.")
    parser.add_argument("--all_labels", action="store_true", help="Default: a few for each class.")
    parser.add_argument("--score_on", choices=("test", "validation"), default="test")
    parser.add_argument("--output_dir", type=Path, default=Path("runs/distillation"))
    parser.add_argument("flags", nargs="*")
    options = parser.parse_args()
    suite = Path(os.environ["AFTER_TF_DATA_DIR"], "suite")
    rows = [row for name in options.sets.split(",") for row in measure(suite / name, options)]
    columns = ["set", "model", "backbone", "accuracy", "texts a second", "times the teacher's"]
    measuring.print_table(columns, rows)
