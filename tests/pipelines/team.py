"""A team with a growing file of tickets, which the tiny backbone learns in a few updates."""

import contextlib
import io
import json
import multiprocessing
import os
import random
import re
import shutil
import signal
import sys
from types import SimpleNamespace
from unittest import mock

from after_tf.cli.dispatch import dispatch
from after_tf.storage.disk import plain_name
from pipelines.__main__ import COMMANDS

DEADLINE = 600
STEPS = [
    "example_gen",
    "statistics_gen",
    "example_validator",
    "trainer",
    "evaluator",
    "infra_validator",
    "pusher",
]
TRAIN = {
    "max_steps": 30,
    "batch_size": 32,
    "learning_rate": 5e-3,
    "max_length": 16,
    "precision": "float32",
}
HEADER = "text\tlabel\n"
_KEYWORDS = {"billing": ["invoice", "refund"], "delivery": ["parcel", "courier"]}
_FILLERS = "the my is was for and to it not on you can please have this with but now".split()  # noqa: SIM905


def tickets(count):
    """Lines of a file. The first ones are the same whatever the count."""
    generator, rows = random.Random(0), []
    for _ in range(count):
        label = generator.choice(list(_KEYWORDS))
        words = [*generator.sample(_FILLERS, 5), *generator.choices(_KEYWORDS[label], k=2)]
        rows.append(f"{' '.join(generator.sample(words, len(words)))}\t{label}\n")
    return rows


@contextlib.contextmanager
def exports_verified_here():
    """A fresh process costs seconds for each export, and the first night tests that route."""
    import tensorflow as tf

    from after_tf.serving import session_probe

    def respond(saved_model, requests, warmup):
        with plain_name(saved_model) as name, tf.compat.v1.Session(graph=tf.Graph()) as session:
            signatures = tf.compat.v1.saved_model.load(session, ["serve"], name).signature_def
            return [session_probe.predict(session, signatures, each) for each in requests]

    with mock.patch("after_tf.serving.verification.respond", respond):
        yield


class Team:
    def __init__(self, folder):
        self.folder, self.config = folder, f"--config={folder}/nightly.yaml"

    def configure(self, backbone, **more):
        train = TRAIN | {"train_file": "tickets.tsv", "backbone": str(backbone)}
        entries = {"root": "root", "serving_dir": "served", "train": train | more}
        self.folder.mkdir(exist_ok=True)
        (self.folder / "nightly.yaml").write_text(json.dumps(entries))

    def add(self, **sections):
        path = self.folder / "nightly.yaml"
        path.write_text(json.dumps(json.loads(path.read_text()) | sections))

    def moved_to(self, folder):
        return Team(shutil.copytree(self.folder, folder, dirs_exist_ok=True))

    def save(self, rows):
        (self.folder / "tickets.tsv").write_text(HEADER + "".join(rows))

    @exports_verified_here()
    def command(self, name, *flags, status=0):
        """Runs it in this process."""
        stdout, stderr, found = io.StringIO(), io.StringIO(), 0
        with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
            try:
                dispatch("after-tf-pipeline", "pipelines", COMMANDS, [name, self.config, *flags])
            except SystemExit as error:
                found = error.code
        assert found == status, stderr.getvalue()
        return SimpleNamespace(stdout=stdout.getvalue(), stderr=stderr.getvalue())

    def night(self):
        return json.loads(self.command("run").stdout)

    def last_run(self):
        return json.loads(self.command("history", "--json").stdout.splitlines()[-1])

    def versions(self):
        """The bytes of everything that the server would look at."""
        return {
            int(version.name): {
                str(path.relative_to(version)): path.read_bytes()
                for path in version.rglob("*")
                if path.is_file()
            }
            for version in (self.folder / "served").glob("[0-9]*")
        }

    @contextlib.contextmanager
    def serving_untouched(self):
        before = self.versions()
        yield
        assert self.versions() == before

    def kill(self, step, pattern):
        """Runs a night that gets SIGKILL as it opens or renames a path that matches `pattern`."""
        # Each is forked from a process that has imported these, and has not yet used them.
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["tensorflow", "keras_nlp", "pipelines.run"])
        process = context.Process(target=_doomed, args=(self.config, pattern), daemon=True)
        process.start()
        process.join(DEADLINE)
        assert process.exitcode == -signal.SIGKILL
        last = self.last_run()
        assert (last["status"], last["steps"][-1]["step"]) == ("unfinished", step)


def _doomed(config, pattern):
    def watch(event, arguments):
        if event in ("open", "os.rename") and re.search(pattern, f"{event} {arguments[0]}"):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    dispatch("after-tf-pipeline", "pipelines", COMMANDS, ["run", config])
