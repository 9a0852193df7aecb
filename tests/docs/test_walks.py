"""The code of the README and the tutorial, run as written, in order, in an empty folder.

Every download gives a tiny backbone, the server takes a free port, and the commands run in this
process, apart from `serve`.
"""

import contextlib
import importlib
import json
import re
import shlex
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import pandas as pd
import pytest

from after_tf.backbones import checkpoint
from after_tf.data.catalogue.named_tasks import DEMO_FOLDER

ROOT = Path(__file__).parents[2]
PROGRAMS = {"after-tf": "after_tf", "after-tf-pipeline": "pipelines"}
ADDRESS = "http://127.0.0.1:8501"
pytestmark = pytest.mark.slow


class Reader:
    """Someone who follows a page. `printed` has the output of each command, by its name."""

    def __init__(self, run_command, servers):
        self.run_command, self.servers = run_command, servers
        self.printed, self.server, self.address = {}, None, None

    def follow(self, page):
        blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text(), flags=re.DOTALL)
        for language, code in blocks:
            if language == "python":
                exec(code, {})
            elif language == "yaml":  # Its first line names the file.
                Path(code.splitlines()[0].removeprefix("# ")).write_text(code)
            elif language == "sh":
                for line in code.replace("\\\n", "").splitlines():
                    self.type(*shlex.split(line, comments=True))
            else:
                assert language in ("text", "json"), "Only these show what a command prints."

    def type(self, program, *words):
        if program == "make":
            self.make(*words)
        elif program == "curl":
            self.curl(*words)
        elif words[0] == "serve":
            self.serve(*words)
        else:
            command = importlib.import_module(f"{PROGRAMS[program]}.{words[0]}").COMMAND
            out = self.run_command(command, *words[1:]).out
            self.printed.setdefault(words[0], []).append(out)

    def make(self, target):
        """Types the target's lines that call after-tf. The others install, or run these tests."""
        line = ["make", "--dry-run", "--old-file=.venv/installed", target]
        done = subprocess.run(
            line, cwd=ROOT, capture_output=True, text=True, check=True, timeout=60
        )
        for words in map(shlex.split, done.stdout.replace("\\\n", "").splitlines()):
            if words[:1] == [".venv/bin/after-tf"]:
                self.type("after-tf", *words[1:])

    def serve(self, *words):
        line = [sys.executable, "-m", "after_tf", *words, "--port=0"]
        server = self.servers.enter_context(
            subprocess.Popen(line, stdout=subprocess.PIPE, text=True)
        )
        self.servers.callback(server.kill)
        self.server = server
        self.address = server.stdout.readline().strip()
        assert self.address.startswith("http://127.0.0.1:")

    def curl(self, url, flag=None, body=""):
        assert url.startswith(ADDRESS) and flag in (None, "-d")
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(url.replace(ADDRESS, self.address), body.encode() or None, 60) as answer:
            self.printed.setdefault("curl", []).append(json.load(answer))


@pytest.fixture
def reader(tiny_bert, run_command, verifying_here, monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoint, "_download", lambda *_, **__: tiny_bert)
    monkeypatch.chdir(tmp_path)
    with verifying_here(), contextlib.ExitStack() as servers:
        yield Reader(run_command, servers)


def test_the_readme_goes_from_a_file_to_a_server(reader):
    tickets = pd.read_csv(DEMO_FOLDER / "dev.tsv", sep="\t")
    tickets.to_csv("tickets.csv", index=False)
    tickets[["text"]][:5].to_csv("inbox.csv", index=False)
    reader.follow("README.md")

    demo, own = map(json.loads, reader.printed["train"])
    assert demo["dev"]["accuracy"] > demo["dev"]["baseline"]["accuracy"]
    assert Path(own["run_dir"], "report.html").exists()
    assert set(pd.read_csv("answers.csv").prediction) <= set(tickets.label)
    reader.curl(f"{ADDRESS}/v1/models/tickets")
    assert reader.printed["curl"][0]["model_version_status"][0]["state"] == "AVAILABLE"
    reader.server.send_signal(signal.SIGINT)
    assert reader.server.wait(60) == 0


def test_the_tutorial_goes_from_a_few_labels_to_a_gated_model(reader):
    reader.follow("docs/tutorial.md")

    answer = reader.printed["curl"][0]["predictions"][0]
    assert answer.keys() >= {"label", "confidence", "accepted"}
    first, second = map(json.loads, reader.printed["run"])
    assert (first["pushed"], second["pushed"], second["served"]) == (2, None, 2)
    assert Path(reader.printed["rollback"][0].strip()).name == "3"
