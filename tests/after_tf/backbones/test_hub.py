"""The real hub client against a local server. It reads HF_ENDPOINT on import, so in a process."""

import hashlib
import http.server
import json
import os
import re
import socket
import subprocess
import sys
import threading

import pytest

from after_tf.backbones.checkpoint import PINNED

COMMIT, NEWER = PINNED["minilm"], "f" * 40
SCRIPT = """
import json, os, sys
from after_tf.backbones import checkpoint
from after_tf.errors import InputError

said = {}
for case in sys.argv[1:]:
    function, name, os.environ["HF_TOKEN"] = case.split(" ")
    try:
        said[case] = getattr(checkpoint, function + "_checkpoint")(name).revision
    except InputError as error:
        said[case] = str(error)
print(json.dumps(said))
"""
# What to call, the backbone and the token; and what comes of it.
ONLINE = {
    "find minilm ": COMMIT,
    "find minilm@main ": NEWER,
    "preview acme/open ": NEWER,
    "find acme/gated member": NEWER,
    "preview acme/closed ": "is gated. Ask for access at .*/acme/closed",
    "preview acme/closed stranger": "is gated",
    "preview acme/other expired": "refused the token",
    "find minilm expired": COMMIT,
    "preview acme/typo ": "no such model",
    "preview acme/typo member": "no such model",
    "preview acme/open@v9 ": "has no revision v9",
    "preview acme/busy ": "answered 503 Service Unavailable. Try again later",
    "preview acme/adapter ": "PEFT adapter for acme/open, .*merge_and_unload",
    "preview acme/pickled ": "Pickled weights are never loaded",
}
OFFLINE = {
    "find minilm ": COMMIT,
    "find acme/open ": "no connection",  # Its preview left some of its files.
    "preview acme/other ": "no connection",
}


class Hub(http.server.BaseHTTPRequestHandler):
    """The hub's routes and refusals. It hides from those without a token whether a model exists."""

    def do_HEAD(self):
        status, headers, body = self.answer()
        self.send_response(status)
        for key, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(key, value)
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def answer(self):
        self.server.requests.append(self.path)
        route = r"(?:/api/models)?/([^/]+/[^/?]+)(?:/(revision|tree|resolve)/([^/?]+)/?([^?]*))?"
        if not (match := re.match(route, self.path)):
            return 404, {}, b""
        model, kind, revision, file = match.groups()
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if token == "expired":
            return 401, {"X-Error-Message": "Invalid credentials in Authorization header"}, b""
        if model == "acme/busy":
            return 503, {}, b""
        if not (files := self.server.models.get(model)):
            return 404 if token else 401, {"X-Error-Code": "RepoNotFound"}, b""
        if not (commit := {None: NEWER, "main": NEWER, NEWER: NEWER, COMMIT: COMMIT}.get(revision)):
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        if kind == "resolve":
            if model in ("acme/gated", "acme/closed") and token != "member":
                return 403 if token else 401, {"X-Error-Code": "GatedRepo"}, b""
            etag = hashlib.sha256(files[file]).hexdigest()
            return 200, {"ETag": etag, "X-Repo-Commit": commit}, files[file]
        listing = {"id": model, "sha": commit, "siblings": [{"rfilename": f} for f in files]}
        if kind == "tree":
            listing = [{"type": "file", "path": f, "size": len(files[f]), "oid": f} for f in files]
        return 200, {}, json.dumps(listing).encode()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def outcomes(tiny_bert, tmp_path_factory):
    """Of the cases with the hub, of those after it has gone, and the requests that it had."""
    home = tmp_path_factory.mktemp("hub")

    def run(port, cases):
        kept = {k: v for k, v in os.environ.items() if not k.startswith("HF_")}
        ours = {"HF_HOME": str(home), "HF_ENDPOINT": f"http://127.0.0.1:{port}", "no_proxy": "*"}
        line = [sys.executable, "-c", SCRIPT, *cases]
        return json.loads(subprocess.check_output(line, env=kept | ours, timeout=120))

    whole = {path.name: path.read_bytes() for path in tiny_bert.iterdir()}
    names = ("acme/open", "acme/gated", "acme/closed", "sentence-transformers/all-MiniLM-L6-v2")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.models = [], dict.fromkeys(names, whole)
        server.models["acme/pickled"] = {"config.json": whole["config.json"], "model.bin": b"0"}
        server.models["acme/adapter"] = {
            "adapter_config.json": b'{"base_model_name_or_path": "acme/open"}'
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        online = run(server.server_port, ONLINE)
        server.shutdown()
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        return online, run(refusing.getsockname()[1], OFFLINE), server.requests


@pytest.mark.parametrize("case", ONLINE)
def test_each_answer_of_the_hub_has_its_own_outcome(outcomes, case):
    assert re.search(ONLINE[case], outcomes[0][case])


@pytest.mark.parametrize("case", OFFLINE)
def test_without_a_connection_only_a_whole_copy_serves(outcomes, case):
    assert re.search(OFFLINE[case], outcomes[1][case])


def test_a_preview_fetches_the_tokenizer_and_no_weights(outcomes):
    fetched = {path.split("/")[-1] for path in outcomes[2] if path.startswith("/acme/open/resolve")}
    assert fetched == {"config.json", "vocab.txt"}
