"""The example clients: through the Session loader, and against TF Serving where it is installed."""

import contextlib
import json
import shutil
import socket
import subprocess
import time
import urllib.request

import grpc
import numpy as np
import pytest
import tensorflow as tf
from scipy import special

import after_tf
from after_tf.serving import session_probe
from after_tf.serving.signatures import predict_request
from pipelines.examples import grpc_client, rest_client

SERVER = shutil.which("tensorflow_model_server")
TEXTS = ["I was charged twice", 'Wo ist mein "Päckchen"? 東京 🙂', ""]


@pytest.mark.slow
def test_each_clients_request_gets_the_models_answers(export):
    model, task, path = export("bert")
    pairs = TEXTS[::-1]
    logits = model(model.tokenizer(tf.constant(TEXTS), tf.constant(pairs)))["task"].numpy()
    body = json.loads(rest_client.build_request("http://127.0.0.1", "m", TEXTS, pairs).data)
    requests = [
        grpc_client.build_request("m", TEXTS, pairs),
        predict_request(body["signature_name"], body["inputs"]),
    ]
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], str(path)).signature_def
        responses = [session_probe.predict(session, signatures, request) for request in requests]
    for answer in map(grpc_client.read_response, responses):
        np.testing.assert_allclose(answer["probabilities"], special.softmax(logits, 1), atol=1e-5)
        assert answer["label"] == [task.label_names[i] for i in logits.argmax(1)]
        assert answer["classes"] == [["nein", "ja ✓"]] * 3


def test_requests_name_the_model_and_have_no_pair_unless_given():
    request = rest_client.build_request("http://127.0.0.1:8501/", "démo 1", ["a"])
    assert request.get_method() == "POST"
    assert request.full_url == "http://127.0.0.1:8501/v1/models/d%C3%A9mo%201:predict"
    assert json.loads(request.data)["inputs"] == {"text": ["a"]}
    request = grpc_client.build_request("démo 1", ["a"])
    assert (request.model_spec.name, list(request.inputs)) == ("démo 1", ["text"])


def test_the_rest_client_names_a_lone_output():
    assert rest_client.read_response(b'{"outputs": [0.5, 2]}') == {"score": [0.5, 2]}
    named = b'{"outputs": {"label": ["a"], "probabilities": [[1, 0]]}}'
    assert rest_client.read_response(named) == {"label": ["a"], "probabilities": [[1, 0]]}


@contextlib.contextmanager
def model_server(serving_dir, grpc_socket):
    """Yields the process and its REST address."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    flags = [
        f"--model_config_file={serving_dir / 'models.config'}",
        f"--rest_api_port={port}",
        f"--grpc_socket_path={grpc_socket}",
        "--port=0",  # gRPC would otherwise listen on every interface.
        "--max_num_load_retries=0",
    ]
    with subprocess.Popen([SERVER, *flags]) as process:
        try:
            yield process, f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def wait_until_only(version, process, url):
    deadline, states = time.monotonic() + 120, []
    while [s["version"] for s in states if s["state"] == "AVAILABLE"] != [version]:
        assert process.poll() is None and time.monotonic() < deadline, states
        time.sleep(0.2)
        with contextlib.suppress(OSError), urllib.request.urlopen(url, timeout=5) as response:
            states = json.load(response)["model_version_status"]


@pytest.mark.skipif(not SERVER, reason="tensorflow_model_server is not on the PATH")
@pytest.mark.slow
def test_the_server_answers_both_clients_and_moves_to_a_new_version(tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")  # Short, because a socket's path has a limit.
    settings = {"task": "demo", "backbone": "bert-tiny", "learning_rate": 1e-3}
    runs = [
        after_tf.fine_tune(after_tf.RunConfig(**settings, max_steps=n, output_dir=folder / str(n)))
        for n in (5, 50)
    ]
    tables = [run.predict(TEXTS) for run in runs]
    first, second = (table.filter(like="probability_").to_numpy() for table in tables)
    assert np.abs(first - second).max() > 0.01

    runs[0].export(folder / "tickets")
    with (
        model_server(folder / "tickets", folder / "grpc") as (process, url),
        grpc.insecure_channel(f"unix:{folder / 'grpc'}") as channel,
    ):

        def check(version, table, probabilities):
            wait_until_only(version, process, f"{url}/v1/models/tickets")
            for client, server in ((rest_client, url), (grpc_client, channel)):
                answer = client.predict(server, "tickets", TEXTS)
                assert answer["label"] == table.prediction.tolist()
                np.testing.assert_allclose(answer["probabilities"], probabilities, atol=1e-4)

        check("1", tables[0], first)
        runs[1].export(folder / "tickets")
        check("2", tables[1], second)
