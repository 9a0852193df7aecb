"""write.py VERSION...: has each release, taken from git, write the archive of its name.

An archive holds what that release wrote and, in expected.json, its flags and its answers. For a new
release, add it to RELEASES and write its archive alone: the others stand for users' files.

All start from inputs.tar.xz, which holds random backbones and files made from the demo's texts. It
is written only if it is missing, which needs AFTER_TF_REFERENCE_PYTHON.
"""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORK = Path("/srv/after_tf_example")  # A pipeline records absolute paths.
TIMEOUT = 1800

SHARED = {"backbone": "./bert", "max_steps": 12, "batch_size": 8, "max_length": 32}
SHARED |= {"learning_rate": 0.01, "precision": "float32"}
BERT = SHARED | {"train_file": "topics.csv", "auxiliary": "nature.txt", "checkpoint_steps": 4}
TAGS = SHARED | {"backbone": "./distilbert", "train_file": "tags.csv"}
TAGS |= {"task_type": "multi_label", "label_separator": "|"}
SCORES = SHARED | {"backbone": "./roberta", "train_file": "scores.csv", "task_type": "regression"}
XLNET = BERT | {"backbone": "./xlnet", "train_file": "pairs.csv", "text_columns": "first,second"}
XLNET |= {"recipe": "paper", "pair_auxiliary": True}
ENTITY = BERT | {"backbone": "./adapted", "train_file": "entities.csv", "text_columns": "text"}
ENTITY |= {"entity_column": "entity", "normalize_tweets": True, "select_by": "last"}
ADAPT = SHARED | {"corpus": "nature.txt", "checkpoint_steps": 4}
STUDY = SHARED | {"train_file": "topics.csv", "auxiliary": "nature.txt", "seeds": 2}
PIPELINE = """\
root: root
serving_dir: served
train: {train_file: sources.csv, backbone: ./bert, max_steps: 80, max_length: 32,
        learning_rate: 0.01, precision: float32}
gate: {margin: 0.2, worst_case: 0.4}
"""

FIRST_RUNS = {"bert": BERT, "distilbert": TAGS, "roberta": SCORES}
LORA_RUNS = FIRST_RUNS | {"roberta": SCORES | {"lora_rank": 2}}
RELEASES = {
    "0.1.0": {"commit": "a62474a", "runs": FIRST_RUNS},
    "0.2.0": {"commit": "e06fc0a", "runs": LORA_RUNS, "killed": True},
    "0.3.0": {
        "commit": "4596690",
        "runs": LORA_RUNS | {"xlnet": XLNET},
        "pipeline": True,
        "study": STUDY,
    },
    "0.4.0": {
        "commit": "18a028f",
        "runs": LORA_RUNS | {"bert": ENTITY, "xlnet": XLNET},
        "killed": True,
        "pipeline": True,
        "adapt": ADAPT,
    },
}

TEXTS = [
    "My parcel is late, again.",
    "@shop I can't SIGN IN at https://example.com/login",
    "Naïve façade, 東京 🙂",
    "The stream runs cold over the stones. " * 5 + "I was charged twice.",
    "",
]
SECOND_TEXTS = ["parcel", "shop", "Tokyo|東京", "charged", "nobody"]

# Runs a module, and is sent SIGKILL as it begins its second checkpoint.
DOOMED = """
import os, runpy, signal, sys
def watch(event, arguments):
    if event == "open" and str(arguments[0]).endswith("step-8"):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(watch)
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


def call(*words, status=0, **options):
    done = subprocess.run(words, stdout=subprocess.PIPE, timeout=TIMEOUT, **options)
    if done.returncode != status:
        sys.exit(f"{words} ended with status {done.returncode}.")
    return done.stdout


def command(module, flags, *, killed=False):
    words = [module, *(f"--{name}={value}" for name, value in flags.items())]
    if killed:
        return call(sys.executable, "-c", DOOMED, *words, status=-signal.SIGKILL)
    return json.loads(call(sys.executable, "-m", *words))


def pack(folder, name, without=()):
    def anonymous(entry):
        mode = 0o755 if entry.isdir() else 0o644
        return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, mode=mode, deep=False)

    with tarfile.open(HERE / f"{name}.tar.xz", "w:xz", preset=7) as archive:
        for path in sorted(set(folder.iterdir()) - set(without)):
            archive.add(path, path.name, filter=anonymous)


def check_out(commit):
    source = WORK / commit
    source.mkdir(exist_ok=True)
    call("tar", "-xC", source, input=call("git", "archive", commit, cwd=HERE.parents[1]))
    return source


def write_inputs():
    folder, demo = WORK / "inputs", check_out(RELEASES["0.1.0"]["commit"]) / "after_tf/data/demo"
    folder.mkdir()
    rows = [line.split("\t") for line in (demo / "train.tsv").read_text().splitlines()[1:]]
    nature = (demo / "auxiliary.txt").read_text().splitlines()[: len(rows)]
    sources = [
        row
        for (message, _), sentence in zip(rows, nature, strict=True)
        for row in ((message, "customer"), (sentence, "nature"))
    ]
    few = rows[:120]
    pairs = zip(few, rows[120:], strict=False)
    tables = {
        "topics": ["text,label", *few],
        "new_topics": ["text,label", *rows[120:160]],
        "tags": [
            "text,label",
            *((text, label + "|long" * (len(text) > 65)) for text, label in few),
        ],
        "scores": ["text,label", *((text, len(text) / 20) for text, _ in few)],
        "pairs": ["first,second,label", *((a, b, label) for (a, label), (b, _) in pairs)],
        "entities": ["text,entity,label", *((t, max(t.split(), key=len), y) for t, y in few)],
        "sources": ["text,label", *sources[:560]],
        "more_sources": ["text,label", *sources],
    }
    for name, (header, *body) in tables.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([header.split(","), *body])
    (folder / "nature.txt").write_text("\n".join(nature[:150]) + "\n")
    python = os.environ["AFTER_TF_REFERENCE_PYTHON"]
    call(python, HERE / "backbones.py", folder, folder / "more_sources.csv")
    pack(folder, "inputs")


def write_archive(version):
    source, folder = check_out(RELEASES[version]["commit"]), WORK / version
    with tarfile.open(HERE / "inputs.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    inputs = list(folder.iterdir())
    environment = os.environ | {"PYTHONPATH": str(source)}
    call(sys.executable, "-P", HERE / "write.py", "--as", version, cwd=folder, env=environment)
    pack(folder, version, without=inputs)


def use_release(version):
    """Does in the working folder what a user of that release might have done."""
    import after_tf

    release = RELEASES[version]
    assert Path(after_tf.__file__).is_relative_to(WORK / release["commit"])
    expected = {"commit": release["commit"], "runs": {}}
    if flags := release.get("adapt"):
        command("after_tf.adapt", flags | {"output_dir": "adapted"})
        command("after_tf.adapt", flags | {"output_dir": "killed_adapted"}, killed=True)
        expected["adapt"] = flags
    for name, flags in release["runs"].items():
        run = after_tf.fine_tune(after_tf.RunConfig(**flags, output_dir=f"runs/{name}"), quiet=True)
        expected["runs"][name] = {"flags": flags, **answers(run)}
    if release.get("killed"):
        command("after_tf.train", release["runs"]["bert"] | {"output_dir": "killed"}, killed=True)
    if flags := release.get("study"):
        summary = command("after_tf.compare", flags | {"output_dir": "study"})
        expected["study"] = {"flags": flags, "summary": summary}
    if release.get("pipeline"):
        Path("nightly.yaml").write_text(PIPELINE)
        flags = {"config": "nightly.yaml"}
        command("pipelines.run", flags)
        expected["trace"] = command("pipelines.trace", flags)
        expected["history"] = command("pipelines.history", flags | {"json": True})
    Path("expected.json").write_text(json.dumps(expected, indent=1))


def answers(run):
    import tensorflow as tf

    columns = [TEXTS, SECOND_TEXTS][: len(run.task.text_columns)]
    model = run.load_model()
    inputs = model.tokenizer(*map(tf.constant, columns))
    found = {
        "columns": columns,
        "predictions": run.predict(list(zip(*columns, strict=True))).to_dict("list"),
        "inputs": {name: value.numpy().tolist() for name, value in inputs.items()},
        "outputs": {name: value.numpy().tolist() for name, value in model(inputs).items()},
    }
    if run.task.name == "topics":
        found["evaluation"] = run.evaluate(["new_topics.csv"])
    return found


def main(versions):
    if not versions or set(versions) - set(RELEASES):
        sys.exit(f"{__doc__}\nThe releases are {', '.join(RELEASES)}.")
    WORK.mkdir()
    try:
        if not (HERE / "inputs.tar.xz").exists():
            write_inputs()
        for version in versions:
            write_archive(version)
    finally:
        shutil.rmtree(WORK)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as"]:
        use_release(sys.argv[2])
    else:
        main(sys.argv[1:])
