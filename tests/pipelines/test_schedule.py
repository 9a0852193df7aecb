"""The requests that the real clients send, to stand-ins for the two services on 127.0.0.1."""

import http.server
import json
import threading
import urllib.parse

import kfp
import pytest
from google.auth.credentials import AnonymousCredentials

from pipelines.schedule import COMMAND

PARENT = "projects/acme/locations/europe-west4"


class Service(http.server.HTTPServer):
    """Keeps schedules as either API does, and lists them one to a page."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.experiments, self.schedules, self.on = [], {}, set()
        self.most_on, self.refuses, self.authorizations = 0, False, set()

    def answer(self, method, path, query, body):
        path, _, verb = path.partition(":")
        kind, vertex = path.rpartition("/")[2], path.startswith(f"/v1/{PARENT}/")
        if verb:
            {"enable": self.on.add, "resume": self.on.add}.get(verb, self.on.remove)(kind)
            return {}
        if kind == "healthz":
            return {"multi_user": False}
        if kind == "experiments":
            self.experiments += [body | {"experiment_id": "e"}] if body else []
            return self.experiments[-1] if body else {"experiments": self.experiments}
        if method == "POST":
            if self.refuses:
                return None
            self.schedules[key := str(len(self.schedules))] = body
            if vertex or body["mode"] == "ENABLE":
                self.on.add(key)
            return self.describe(key, vertex)
        start = int(query.get("page_token") or query.get("pageToken") or 0)
        page = [self.describe(key, vertex) for key in list(self.schedules)[start : start + 1]]
        more = str(start + 1) if start + 1 < len(self.schedules) else ""
        if vertex:
            assert query["filter"] == 'display_name="tickets"'
            return {"schedules": page, "nextPageToken": more}
        return {"recurringRuns": page, "next_page_token": more}

    def describe(self, key, vertex):
        on = key in self.on
        if vertex:
            return {"name": f"{PARENT}/schedules/{key}", "state": "ACTIVE" if on else "PAUSED"}
        name, status = self.schedules[key]["display_name"], "ENABLED" if on else "DISABLED"
        return {"recurring_run_id": key, "display_name": name, "status": status}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        url, service = urllib.parse.urlsplit(self.path), self.server
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        query = dict(urllib.parse.parse_qsl(url.query))
        answer = service.answer(self.command, url.path, query, body)
        service.most_on = max(service.most_on, len(service.on))
        service.authorizations.add(self.headers.get("Authorization"))
        self.send_response(403 if answer is None else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        refusal = {"error": {"code": 403, "message": "Not allowed here."}}
        self.wfile.write(json.dumps(refusal if answer is None else answer).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def service(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("KF_PIPELINES_IAP_OAUTH2_CLIENT_ID", raising=False)
    monkeypatch.setattr(kfp.Client, "_LOCAL_KFP_CONTEXT", str(tmp_path / "context.json"))
    with Service() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def kubeflow(service):
    return {"host": service.url}


@pytest.fixture
def vertex(service, monkeypatch):
    """The client gets the stand-in's address and no credentials, so that it looks for none."""
    from google.cloud import aiplatform_v1

    real = aiplatform_v1.ScheduleServiceClient

    def client(transport, client_options):
        assert client_options == {"api_endpoint": "europe-west4-aiplatform.googleapis.com"}
        options = {"api_endpoint": service.url}
        return real(transport=transport, client_options=options, credentials=AnonymousCredentials())

    monkeypatch.setattr(aiplatform_v1, "ScheduleServiceClient", client)
    return {"project": "acme", "location": "europe-west4"}


@pytest.fixture
def schedule(tmp_path):
    def run(place, **keys):
        cluster = {"image": "after-tf:1", "name": "tickets", "schedule": "30 02 * * MON-fri"}
        entries = {
            "root": "gs://acme/root",
            "serving_dir": "gs://acme/served",
            "train": {"train_file": "gs://acme/tickets.csv"},
            "kubeflow": cluster | place | keys,
        }
        (tmp_path / "nightly.yaml").write_text(json.dumps(entries))
        COMMAND.run([f"--config={tmp_path}/nightly.yaml"])

    return run


def test_kubeflow_gets_six_cron_fields_one_run_at_a_time_and_no_catching_up(
    service, kubeflow, schedule, tmp_path, capsys
):
    (tmp_path / "token").write_text("made-up\n")
    schedule(kubeflow, namespace="team", token_file=f"{tmp_path}/token", service_account="runner")
    assert capsys.readouterr().out == "0\n"
    sent = service.schedules["0"]
    assert sent["trigger"] == {"cron_schedule": {"cron": "0 30 02 * * MON-fri"}}
    assert (int(sent["max_concurrency"]), sent["no_catchup"]) == (1, True)
    assert (sent["experiment_id"], sent["service_account"]) == ("e", "runner")
    assert len(sent["pipeline_spec"]["root"]["dag"]["tasks"]) == 7
    assert service.experiments[0]["namespace"] == "team"
    assert service.authorizations == {"Bearer made-up"}


def test_vertex_gets_five_cron_fields_and_one_active_run(service, vertex, schedule, capsys):
    schedule(vertex, service_account="runner@acme.example")
    assert capsys.readouterr().out == f"{PARENT}/schedules/0\n"
    sent = service.schedules["0"]
    assert sent["cron"] == "TZ=UTC 30 02 * * MON-fri"
    assert (sent["maxConcurrentRunCount"], sent["maxConcurrentActiveRunCount"]) == ("1", "1")
    assert not sent.get("allowQueueing") and not sent.get("catchUp")
    assert sent["createPipelineJobRequest"]["parent"] == PARENT
    job = sent["createPipelineJobRequest"]["pipelineJob"]
    assert job["runtimeConfig"]["gcsOutputDirectory"] == "gs://acme/root/vertex"
    assert job["serviceAccount"] == "runner@acme.example"
    assert len(job["pipelineSpec"]["root"]["dag"]["tasks"]) == 7


@pytest.mark.parametrize("place", ["kubeflow", "vertex"])
def test_scheduling_again_replaces_the_schedule_and_a_refusal_keeps_it(
    request, service, schedule, place, capsys
):
    place = request.getfixturevalue(place)
    for _ in range(3):
        schedule(place)
    assert (service.on, service.most_on) == ({"2"}, 1)
    service.refuses = True
    with pytest.raises(SystemExit, match="1"):
        schedule(place)
    assert "Not allowed here." in capsys.readouterr().err
    assert service.on == {"2"}


def test_a_schedule_is_required(service, kubeflow, schedule, capsys):
    with pytest.raises(SystemExit, match="2"):
        schedule(kubeflow, schedule=None)
    assert "kubeflow.schedule is required" in capsys.readouterr().err
    assert not service.authorizations


def test_no_server_is_guessed(schedule, capsys, monkeypatch):
    monkeypatch.setattr(kfp, "Client", None)
    with pytest.raises(SystemExit, match="2"):
        schedule({})
    assert "Give kubeflow.host" in capsys.readouterr().err
