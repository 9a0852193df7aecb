"""`serve` on a socket of this machine, with the models that a release stored."""

import contextlib
import json
import shlex
import shutil
import sys
import tarfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
from bs4 import BeautifulSoup
from starlette.responses import HTMLResponse
from starlette.routing import Route

import after_tf
from after_tf.server import servable as following
from after_tf.server.listening import address, listen, make_server
from after_tf.server.protocol import read_request
from after_tf.server.servable import Servable
from after_tf.serving import release
from after_tf.serving.versions import ServingFolder
from after_tf.storage.run_folder import RunFolder
from pipelines.examples import rest_client
from tests import browser

TEXTS = ["I was charged twice", 'Wo ist mein "Päckchen"? 東京 🙂', ""]
SOURCES = ["customer", "nature"]
MODEL = "/v1/models/served"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(Path(__file__).parents[2] / "stored/0.4.0.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@contextlib.contextmanager
def serving(folder, *routes):
    log = []
    servable = Servable(folder, log.append)
    with listen("127.0.0.1", 0) as listener, servable.following():
        server, url = make_server(servable, listener, most_bytes=500_000), address(listener)
        server.config.app.routes[:0] = routes
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield SimpleNamespace(url=url, client=client, log=log, servable=servable)
        finally:
            server.should_exit = True
            thread.join(60)


@pytest.fixture(scope="module")
def server(stored):
    with serving(stored / "served") as running:
        yield running


def wait_until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_shipped_client_gets_the_saved_models_answers(server, stored):
    import tensorflow as tf

    loaded = tf.saved_model.load(str(stored / "served/1"))
    expected = loaded.signatures["serving_default"](text=tf.constant(TEXTS))
    answer = rest_client.predict(server.url, "served", TEXTS)
    np.testing.assert_allclose(answer["probabilities"], expected["probabilities"], atol=1e-6)
    assert answer["label"] == [label.decode() for label in expected["label"].numpy()]
    assert answer["classes"] == [SOURCES] * 3


@pytest.mark.parametrize(
    "body",
    [
        {"instances": ["é", "b"]},
        {"instances": [{"text": "é"}, {"text": "b"}], "signature_name": ""},
        {"instances": [{"b64": "w6k="}, "b"], "signature_name": "serving_default"},
        {"inputs": ["é", "b"]},
        {"inputs": {"text": [{"b64": "w6k="}, "b"], "unused": 1}},
    ],
)
def test_each_form_of_request_gets_the_same_answers_in_its_own_form(server, body):
    columns = rest_client.predict(server.url, "served", ["é", "b"])
    rows = [{name: values[row] for name, values in columns.items()} for row in range(2)]
    expected = {"predictions": rows} if "instances" in body else {"outputs": columns}
    for route in (f"{MODEL}:predict", f"{MODEL}/versions/1:predict"):
        assert server.client.post(route, json=body).json() == expected


@pytest.mark.parametrize(
    ("route", "body", "status", "message"),
    [
        (":predict", "", 400, "JSON Parse error"),
        (":predict", "[" * 100_000, 400, "JSON Parse error"),
        (":predict", b'{"inputs": ["caf\xe9"]}', 400, "JSON Parse error"),
        (":predict", '["a"]', 400, "Is not object"),
        (":predict", '{"text": ["a"]}', 400, "Missing 'inputs' or 'instances' key"),
        (":predict", '{"inputs": ["a"], "instances": ["a"]}', 400, "only one of"),
        (":predict", '{"instances": []}', 400, "No values in 'instances' array"),
        (":predict", '{"instances": "a"}', 400, "list/array"),
        (":predict", '{"instances": [{"text": "a"}, "b"]}', 400, "element: 1"),
        (":predict", '{"instances": [{"body": "a"}]}', 400, "keys must be equal to: text"),
        (":predict", '{"instances": ["a", null]}', 400, "null is not of expected type: string"),
        (":predict", '{"instances": [{"b64": "?"}]}', 400, "Unable to base64 decode"),
        (":predict", '{"inputs": {"body": ["a"]}}', 400, "Missing named input: text"),
        (":predict", '{"inputs": "a"}', 400, "list/array"),
        (":predict", '{"inputs": ["a"], "signature_name": "x"}', 400, "only serving_default"),
        (":predict", json.dumps({"inputs": [""] * 100_001}), 400, "at most 100,000 rows"),
        ("2:predict", "{}", 404, "Servable not found for request: Latest(served2)"),
        ("/versions/2:predict", "{}", 404, "Servable not found for request: Specific(served, 2)"),
        (":classify", "{}", 400, "Malformed request: POST"),
        (":predict", None, 400, "Malformed request: GET"),
        ("2", None, 404, "Could not find any versions of model served2"),
        ("/versions/2", None, 404, "Could not find version 2 of model served"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_tf_servings_status_and_an_error(server, route, body, status, message):
    response = server.client.request("GET" if body is None else "POST", MODEL + route, content=body)
    assert response.status_code == status
    assert list(response.json()) == ["error"] and message in response.json()["error"]


def test_a_model_with_two_inputs_needs_both_for_every_row(stored):
    task = after_tf.load(stored / "runs/bert").task
    rows, columns = [{"entity": "b", "text": "a"}], {"entity": ["b"], "text": ["a"]}
    for body in ({"instances": rows}, {"inputs": columns}):
        assert read_request(json.dumps(body).encode(), task).columns == [["a"], ["b"]]
    for body in ({"instances": ["a"]}, {"inputs": ["a"]}, {"inputs": columns | {"entity": []}}):
        with pytest.raises(after_tf.InputError, match=r"entity|differ in shape"):
            read_request(json.dumps(body).encode(), task)


def test_a_request_that_is_too_large_is_told_so_with_or_without_a_length(server):
    with pytest.raises(OSError, match="413") as refusal:
        rest_client.predict(server.url, "served", ["a" * 20_000_000])
    assert b"at most 500,000 bytes" in refusal.value.read()
    chunks = iter([b" " * 100_000] * 6)
    assert server.client.post(f"{MODEL}:predict", content=chunks).status_code == 413


def test_a_local_server_answers_to_its_own_names_alone(server):
    statuses = [
        server.client.get(MODEL, headers={"Host": host}).status_code
        for host in ("localhost:8501", "127.0.0.1", "other.example")
    ]
    assert statuses == [200, 200, 403]


@pytest.mark.slow
def test_new_versions_and_rollbacks_are_followed_and_no_request_fails(
    stored, tmp_path, monkeypatch
):
    monkeypatch.setattr(following, "_POLL_SECONDS", 0.05)
    folder, run = tmp_path / "served", RunFolder(stored / "runs/distilbert")
    shutil.copytree(stored / "served", folder)
    seen, stop = [], threading.Event()

    def ask_again_and_again():
        while not stop.wait(0.02):
            (classes,) = rest_client.predict(server.url, "served", ["a text"])["classes"]
            if seen[-1:] != [classes]:
                seen.append(classes)

    def states():
        entries = server.client.get(MODEL).json()["model_version_status"]
        return [(e["version"], e["state"], e["status"]["error_code"]) for e in entries]

    with serving(folder) as server, ThreadPoolExecutor() as pool:
        asking = pool.submit(ask_again_and_again)
        try:
            wait_until(lambda: seen)
            with ServingFolder(folder).adding(2) as partial:
                release.assemble(run, "", partial, None)
            wait_until(lambda: len(seen) == 2 or asking.done())
            assert states() == [("2", "AVAILABLE", "OK"), ("1", "END", "OK")]

            # A rollback by hand, copied slowly.
            shutil.copytree(folder / "1", folder / "3", ignore=shutil.ignore_patterns("variables"))
            wait_until(lambda: "3 did not load" in server.log[-1] and states()[0][1] == "END")
            assert ("2", "AVAILABLE", "OK") in states()
            assert str(tmp_path) not in server.client.get(MODEL).text
            shutil.copytree(folder / "1/variables", folder / "3/variables")
            wait_until(lambda: len(seen) == 3 or asking.done())

            shutil.rmtree(folder / "3")
            wait_until(lambda: len(seen) == 4 or asking.done())
        finally:
            stop.set()
        asking.result()
    assert seen == [SOURCES, list(run.read_task().label_names)] * 2


def test_a_port_in_use_and_a_missing_extra_are_named(server, stored, run_command, monkeypatch):
    flags = (f"--run_dir={stored / 'served'}", f"--port={server.url.rpartition(':')[2]}")
    assert "Choose another --port" in run_command("serve", *flags, status=2).err
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "pip install 'after_tf[serve]'" in run_command("serve", *flags, status=2).err


def test_a_run_folder_is_served_under_its_own_name(stored):
    run = after_tf.load(stored / "runs/roberta")
    with serving(run.run_dir) as server:
        answer = rest_client.predict(server.url, "roberta", TEXTS)
    np.testing.assert_allclose(answer["score"], run.predict(TEXTS).prediction, atol=1e-6)


# A page around the server's own, which types a text into it and reports what it then shows.
AROUND = """<meta charset="utf-8"><iframe width="360" src="/"></iframe><pre></pre>
<script>onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  new MutationObserver(() => document.querySelector("pre").textContent = JSON.stringify({
    shown: all("h1, #verdict, #sureness, tbody th, td + td, pre").map(each => each.innerText),
    strays: all("u").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  })).observe(page.querySelector("#answer"), {attributes: true});
  page.querySelector("textarea").value = "<u>it's</u> café";
  page.querySelector("button").click();
}</script>"""


@pytest.mark.slow
def test_the_page_shows_the_answer_and_users_text_as_text(stored, tmp_path):
    folder = shutil.copytree(stored / "served", tmp_path / '<u>"é" #1')
    record = folder / "1" / release.RECORD
    record.write_text(record.read_text().replace('"nature"', '"<u>nature</u>"'))
    with serving(folder, Route("/around", HTMLResponse(AROUND))) as server:
        answer = rest_client.predict(server.url, folder.name, ["<u>it's</u> café"])
        page = browser.rendered(f"{server.url}/around", tmp_path, "--virtual-time-budget=5000")
    found = json.loads(BeautifulSoup(page, "html.parser").pre.text)
    title, label, sureness, *table, command = found["shown"]
    ranked = sorted(zip(*answer["probabilities"], *answer["classes"], strict=True), reverse=True)
    assert (title, [label]) == (folder.name, answer["label"])
    assert sureness == f"Confidence {answer['confidence'][0]:.1%}."
    assert table == [cell for share, name in ranked for cell in (name, f"{share:.1%}")]
    assert json.loads(shlex.split(command)[-1]) == {"instances": [{"text": "<u>it's</u> café"}]}
    assert (found["strays"], found["overflow"]) == (0, 0)
