"""Self-training beside its control, where it should gain and where it could do harm.

A run's first stage is its control, so one run gives both scores, on the same test rows. Each adds a
row to results/self_training.csv and is not run again. A case is a set of the suite, with the rest
of its training file as unlabelled text, or one of these:

    SET+off_topic    a fifth of the unlabelled rows are from another set
    SET+german       all of them are German tweets
    hate_speech      100 labels, of which 77% are one class
    goemotions       500 rows with several labels each
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from measuring import HERE, print_table
from suite import Results
from suite_rows import ALL_LABELS, few_label_samples, read_rows, train_file, write_validation

from after_tf import RunConfig, runtime

DATA = Path(os.environ.get("AFTER_TF_DATA_DIR", "."))
CASES = "banking77,clinc150,ag_news,emotion,sst5,cr,trec,hate_speech,trec+off_topic,trec+german"
_LABELS = {"hate_speech": 100, "goemotions": 500}
_HELD_OUT = 2000


def whole(name):
    if name != "hate_speech":
        return read_rows(train_file(DATA / "suite" / name, ALL_LABELS))
    tweets = read_rows(DATA / "hate_speech" / "labeled_data.csv")
    labels = tweets["class"].map({"0": "hate", "1": "offensive", "2": "neither"})
    return pd.DataFrame({"text": tweets["tweet"], "label": labels})


def rows_of(case, options, scratch):
    """Labelled, held-out and unlabelled ones. `train` takes the first two out of the last."""
    name, _, harm = case.partition("+")
    folder, rows = DATA / "suite" / name, whole(name).sample(frac=1, random_state=options.sample)
    if name in _LABELS:
        labelled, held_out = rows[: _LABELS[name]], rows[-_HELD_OUT:]
    else:
        sample = few_label_samples(folder)[options.sample]
        files = train_file(folder, sample), folder / "test.csv.gz"
        if options.score_on == "validation":
            files = write_validation(folder, sample, _HELD_OUT, scratch)
        labelled, held_out = map(read_rows, files)
        if options.score_on == "validation":  # Or they would fill the rows that are taken.
            rows = rows[~rows["text"].isin(held_out["text"])]
    texts = rows["text"][: options.rows]
    if harm == "off_topic":
        others = whole("clinc150" if name == "banking77" else "banking77")["text"]
        texts = pd.concat(
            [texts[: len(texts) * 4 // 5], others.sample(len(texts) // 5, random_state=0)]
        )
    elif harm == "german":
        texts = whole("germeval2018")["text"][: len(texts)]
    return labelled, held_out, texts.tolist()


def measure(case, options, scratch):
    from after_tf.evaluation.metrics import score
    from after_tf.training import fine_tuning
    from after_tf.training.plan import plan_run
    from after_tf.training.progress import Progress

    started, figures = time.process_time(), {}
    labelled, held_out, texts = rows_of(case, options, scratch)
    config = RunConfig(
        train_file=labelled,
        test_file=held_out,
        unlabelled=texts,
        backbone=options.backbone,
        label_separator="|" if case == "goemotions" else None,
        output_dir=scratch,
    )
    plan, second_stage = plan_run(config), fine_tuning.self_trained
    test = plan.data.splits["test"]

    def record(stage, predict):
        found = score(predict(test.texts), test.labels)
        for metric in (plan.data.task.task_type.pooled_metric, "macro_f1"):
            name = "macro_f1" if metric == "macro_f1" else "score"
            figures[f"{stage}_{name}"] = round(found[metric], 4)
        figures[f"{stage}_seconds"] = round(time.process_time() - started, 1)

    def after_scoring(plan, trainer, plain, *rest):
        record("control", plain)
        return second_stage(plan, trainer, plain, *rest)

    with mock.patch.object(fine_tuning, "self_trained", after_scoring):
        trained = fine_tuning.train(plan, Progress(quiet=True))
    record("self_trained", trained)
    used = plan.folder.read_config()["self_training"]["used"]
    sizes = {"unlabelled_rows": len(plan.unlabelled[0]), "test_rows": len(test)}
    return {"chosen": plan.checkpoint.name, **sizes, "used": used, **figures}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cases", default=CASES)
    parser.add_argument("--backbone", default="auto")
    parser.add_argument("--sample", type=int, default=0, help="which few-label sample")
    parser.add_argument("--rows", type=int, default=12_000, help="unlabelled ones, at most")
    parser.add_argument("--score_on", choices=("test", "validation"), default="test")
    parser.add_argument("--results", type=Path, default=HERE / "results" / "self_training.csv")
    options = parser.parse_args()
    runtime.own_process()
    runtime.import_tensorflow()
    results = Results(options.results)
    shared = {name: str(vars(options)[name]) for name in ("backbone", "sample", "rows", "score_on")}
    for case in filter(None, options.cases.split(",")):
        if not results.has(job := argparse.Namespace(case=case, **shared)):
            with tempfile.TemporaryDirectory() as scratch:
                results.add(vars(job) | measure(case, options, Path(scratch)))
    table = results.read()
    print_table(table.columns, np.array(table))


if __name__ == "__main__":
    main()
