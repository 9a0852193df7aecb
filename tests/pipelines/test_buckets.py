"""gs:// paths, through epath and tf.io.gfile, with a local folder standing in for the bucket.

TensorFlow's Cloud Storage client cannot be pointed at an emulator, so it is not run.
"""

import json
import re
import shutil
from types import SimpleNamespace

import pytest
import tensorflow as tf
from etils.epath import backend, gpath

from after_tf.config.run_config import RunConfig
from after_tf.errors import InputError, LockedError
from after_tf.serving.release import RECORD, TRAINING_HASHES, model_digest
from after_tf.serving.versions import ServingFolder
from after_tf.storage import locations
from components import ExampleGen, StatisticsGen
from components.artifacts import Examples
from components.deployment import Deployment
from pipelines import history
from pipelines.config import read_config
from pipelines.prune import prune_artifacts
from pipelines.rollback import roll_back
from pipelines.run import run_pipeline
from pipelines.task import run_task
from pipelines.trace import trace
from tests.pipelines.team import HEADER, TRAIN, exports_verified_here, tickets

NIGHTLY = {
    "root": "root",
    "serving_dir": "gs://acme/served/",
    "train": {
        **TRAIN,
        "train_file": "tickets.tsv",
        "auxiliary": ["gs://acme/unlabelled.txt"],
        "backbone": "gs://acme/backbone",
    },
}


class Bucket:
    """The gfile that epath calls: the real one, on a folder, with Cloud Storage's habits."""

    def __init__(self, folder):
        self.folder, self.written, self.failure = folder, [], None
        folder.mkdir()

    def local(self, uri):
        if self.failure:
            raise self.failure(None, None, "HTTP response code 503")
        return self.folder / uri.removeprefix("gs://acme/")

    def GFile(self, uri, mode):
        if "w" in mode:
            self.local(uri).parent.mkdir(parents=True, exist_ok=True)
            self.written.append(uri)
        return tf.io.gfile.GFile(self.local(uri), mode)

    def listdir(self, uri):
        return [entry.name + "/" * entry.is_dir() for entry in self.local(uri).iterdir()]

    def isdir(self, uri):
        return not self.failure and tf.io.gfile.isdir(self.local(uri))

    def __getattr__(self, name):
        return lambda uri: getattr(tf.io.gfile, name)(str(self.local(uri)))


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    stand_in = Bucket(tmp_path / "bucket")
    monkeypatch.setattr(type(backend.tf_backend), "gfile", stand_in)
    # Either of these could send epath to the real Cloud Storage.
    monkeypatch.setattr(gpath, "_is_zonal_gcs_bucket", lambda _: False)
    monkeypatch.setattr(gpath, "_is_tf_installed", lambda: True)
    return stand_in


def put(name, text):
    locations.write_text(locations.locate(f"gs://acme/{name}"), text)


def test_this_build_of_tensorflow_has_the_gs_scheme():
    assert "gs" in tf.io.gfile.get_registered_schemes()


@pytest.mark.slow
def test_nights_a_rollback_and_pruning_with_everything_in_a_bucket(bucket, tiny_bert):
    put("nightly.yaml", json.dumps(NIGHTLY))
    put("tickets.tsv", HEADER + "".join(tickets(800)))
    put("unlabelled.txt", "".join(f"what is {number} and one\n" for number in range(200)))
    locations.copy_folder(tiny_bert, "gs://acme/backbone")
    config = read_config("gs://acme/nightly.yaml")

    with exports_verified_here():
        assert run_pipeline(config)["pushed"] == 1
    version = [uri for uri in bucket.written if uri.startswith("gs://acme/served/1/")]
    assert len(version) > 4 and version[-1] == "gs://acme/served/1/saved_model.pb"
    served = locations.locate("gs://acme/served")
    assert 'base_path: "gs://acme/served"' in (served / "models.config").read_text()
    files = {file["uri"] for file in trace(config)["files"]}
    assert files == {"gs://acme/tickets.tsv", "gs://acme/unlabelled.txt"}

    put("served/2/variables/variables.index", "half")  # An upload that was killed.
    assert Deployment(served).served_number == 1
    night = run_pipeline(config)
    assert (night["steps"]["trainer"], night["pushed"]) == ("cached", None)
    assert not (served / "2").exists()

    # A model that someone else published.
    locations.copy_folder(served / "1", served / "3")
    record = locations.read_json(served / "3/assets.extra/version.json")
    put("served/3/assets.extra/version.json", json.dumps(record | {"model": "x", "pipeline": None}))
    assert roll_back(config).number == 4
    assert bucket.written[-1] == "gs://acme/served/4/saved_model.pb"
    assert model_digest(bucket.folder / "served/4") == record["model"]

    pruned = list(prune_artifacts(config, 0, dry_run=False))
    assert pruned and not any(locations.locate(path).exists() for path in pruned)
    assert all("created" in artifact for artifact in trace(config)["artifacts"].values())
    night = run_pipeline(config)
    assert (night["steps"]["trainer"], night["pushed"], night["served"]) == ("cached", None, 4)


def test_a_named_task_is_read_from_a_data_dir_in_a_bucket(bucket, tmp_path):
    data_dir = tmp_path / "data"
    (data_dir / "glue/RTE").mkdir(parents=True)
    for name in ("train", "dev"):
        rows = (
            f"{name} {i}\tclaim {i}\t{label}entailment\n"
            for i, label in enumerate(["", "not_"] * 20)
        )
        (data_dir / f"glue/RTE/{name}.tsv").write_text(
            "sentence1\tsentence2\tlabel\n" + "".join(rows)
        )

    def examples(folder):
        config = RunConfig(task="rte", data_dir=folder, auxiliary="none")
        shutil.rmtree(tmp_path / "examples", ignore_errors=True)
        return ExampleGen(config).run(output=tmp_path / "examples").digest

    with pytest.raises(InputError, match=r"needs gs://acme/data/glue/RTE/train\.tsv"):
        examples("gs://acme/data")
    locations.copy_folder(data_dir / "glue/RTE", "gs://acme/data/glue/RTE")
    assert examples("gs://acme/data") == examples(data_dir)


class Launcher:
    """What KFP's launcher does with a task's artifacts, which `kfp.local` leaves out."""

    PREFIX = "minio://mlpipeline/v2/artifacts/run/"

    def __init__(self, folder):
        self.folder = folder

    def run(self, name, config, **inputs):
        for artifact in inputs.values():  # fetchNonDefaultBuckets
            assert re.match("(gs|s3|minio)://", artifact.uri), "failed to parse bucketConfig"
        output = SimpleNamespace(uri=self.PREFIX + name, path=self.folder / name, metadata={})
        run_task(name, config, False, inputs, output)
        # uploadOutputArtifacts passes over a plain path, and takes no other bucket's.
        assert "://" not in output.uri or output.uri.startswith(self.PREFIX)
        return output


@pytest.mark.parametrize("on_volume", [False, True])
def test_kubeflows_launcher_takes_one_tasks_output_to_the_next(bucket, tmp_path, on_volume):
    place = tmp_path / "volume" if on_volume else "gs://acme"
    cluster = {"image": "x", "volumes": {"claim": str(tmp_path / "volume")}}
    entries = {"root": f"{place}/root", "serving_dir": f"{place}/served", "kubeflow": cluster}
    config, launcher = json.dumps(entries | {"train": {"task": "demo"}}), Launcher(tmp_path)
    first = launcher.run("example_gen", config)
    second = launcher.run("statistics_gen", config, examples=first)
    folder = second.metadata["folder"]
    assert (locations.locate(folder) / "statistics.json").exists()
    assert second.metadata["run"] == first.metadata["run"]
    assert second.path.read_text().strip() == folder


def test_on_vertex_an_output_is_its_folder_in_the_bucket(bucket):
    cluster = {"image": "x", "project": "acme", "location": "us-east1"}
    entries = {"root": "gs://acme/root", "serving_dir": "gs://acme/served", "kubeflow": cluster}
    output = SimpleNamespace(uri="gs://acme/root/vertex/output", metadata={})
    run_task("example_gen", json.dumps(entries | {"train": {"task": "demo"}}), False, {}, output)
    assert (locations.locate(output.uri) / "sources.json").exists()


def test_empty_files_survive_the_way_there_and_back(bucket, tmp_path):
    (tmp_path / "in/inner").mkdir(parents=True)
    (tmp_path / "in/inner/empty").touch()
    locations.copy_folder(tmp_path / "in", "gs://acme/copy")
    with locations.downloads():
        assert (locations.fetch("gs://acme/copy") / "inner/empty").read_bytes() == b""


def test_a_download_is_shared_within_a_run_and_gone_after_it(bucket):
    for text in ("old", "new"):
        put("notes.txt", text)
        with locations.downloads():
            with locations.downloads():
                copy = locations.fetch("gs://acme/notes.txt")
            assert copy.read_text() == text and locations.fetch("gs://acme/notes.txt") == copy
        assert not copy.parent.exists()


def test_a_component_alone_reads_an_artifact_in_a_bucket(bucket, tmp_path):
    made = ExampleGen(RunConfig(task="demo")).run(output=tmp_path / "examples")
    locations.copy_folder(made.uri, "gs://acme/examples")
    found = StatisticsGen().run(examples=Examples("gs://acme/examples"), output=tmp_path / "found")
    assert found.summary["splits"]["test"]["rows"] == 100


@pytest.mark.parametrize("failure", [tf.errors.UnavailableError, tf.errors.PermissionDeniedError])
def test_a_bucket_that_fails_is_not_taken_for_one_with_nothing_served(bucket, failure):
    put("served/1/saved_model.pb", "graph")
    bucket.failure = failure
    with pytest.raises(OSError, match=r"503.*gs://acme/served"):
        Deployment("gs://acme/served").rivals(with_best=True)


def upload(serving):
    """Publishes a version's files, without a model in them."""
    with serving.adding(number := serving.next_number()) as partial:
        for name in ("saved_model.pb", "variables/variables.index", RECORD, TRAINING_HASHES):
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            (partial / name).write_text("{}")
    return number


def loaded_by_a_new_server(bucket):
    """TF Serving takes the highest number, whatever is in it, and exits if that does not load."""
    highest = max((bucket.folder / "served").glob("[0-9]*"), key=lambda path: int(path.name))
    whole = all((highest / name).exists() for name in ("saved_model.pb", RECORD))
    return int(highest.name) if whole else None


def test_a_run_that_fails_at_once_still_clears_a_killed_upload(bucket):
    serving = ServingFolder("gs://acme/served")
    upload(serving)
    put("served/2/variables/variables.index", "half")
    put("served/0/sales.csv", "not ours")
    put("nightly.yaml", json.dumps(NIGHTLY))
    assert loaded_by_a_new_server(bucket) is None
    with pytest.raises(InputError, match="is not a file"):
        run_pipeline(read_config("gs://acme/nightly.yaml"))
    assert loaded_by_a_new_server(bucket) == 1
    assert (bucket.folder / "served/0/sales.csv").exists()
    assert upload(serving) == loaded_by_a_new_server(bucket) == 3


def test_an_upload_that_another_run_clears_does_not_become_a_version(bucket, monkeypatch):
    serving, copy_file = ServingFolder("gs://acme/served"), locations.copy_file
    upload(serving)

    def copy_as_a_run_starts(source, target):
        if source.name == "variables.index":
            serving.clear_killed_uploads()
        copy_file(source, target)

    monkeypatch.setattr(locations, "copy_file", copy_as_a_run_starts)
    with pytest.raises(LockedError, match="Run again"):
        upload(serving)
    assert loaded_by_a_new_server(bucket) == 1


def test_a_missing_config_is_named(bucket, capsys):
    with pytest.raises(SystemExit, match="2"):
        history.COMMAND.run(["--config=gs://acme/none.yaml"])
    assert "gs://acme/none.yaml: No such file" in capsys.readouterr().err
