"""The real TFDS builders, with their addresses pointed at a local server."""

import io
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import tensorflow_datasets as tfds
from tensorflow_datasets.core.download import downloader
from tensorflow_datasets.core.utils import gcs_utils, tqdm_utils
from tensorflow_datasets.text import glue

from after_tf.data.catalogue import tfds_download
from after_tf.data.catalogue.named_tasks import TASKS, load_task
from after_tf.errors import InputError

QQP_HEADER = "id\tqid1\tqid2\tquestion1\tquestion2\tis_duplicate\n"
MNLI_COLUMNS = (
    "index promptID pairID genre sentence1_binary_parse sentence2_binary_parse sentence1_parse "
    "sentence2_parse sentence1 sentence2"
)


def qqp_file(size):
    rows = (f'{i}\t{i}\t{i}\t"Why {i} é?\t{"How?" * (i % 3)}\t{i % 2}\n' for i in range(size))
    return QQP_HEADER + "".join(rows)


def qnli_file(size):
    labels = ["not_entailment", "entailment"]
    rows = (f'{i}\tWho is {i}?\t"It is {i}.\t{labels[i % 2]}\n' for i in range(size))
    return "index\tquestion\tsentence\tlabel\n" + "".join(rows)


def mnli_file(size, votes):
    rows = [[*MNLI_COLUMNS.split(), *(f"label{i + 1}" for i in range(votes)), "gold_label"]]
    for i in range(size):
        gold = ["contradiction", "entailment", "neutral"][i % 3]
        start = [str(i), str(i), f"{i}n", "fiction", *["( a b )"] * 4]
        rows.append([*start, f'"Premise {i} of {size}', f"Claim {i}", *["neutral"] * votes, gold])
    return "".join("\t".join(row) + "\n" for row in rows)


SMALL_TASKS = {
    "qqp": {"train": qqp_file(30), "dev": qqp_file(7)},
    "qnli": {"train": qnli_file(30), "dev": qnli_file(7)},
    "mnli": {
        "train": mnli_file(30, 1),
        "dev_matched": mnli_file(7, 5),
        "dev_mismatched": mnli_file(8, 5),
    },
}


@pytest.fixture
def publish(server, monkeypatch):
    """Serves a task's files, given by stem, in the form in which its builder downloads them."""

    def publish(name, files):
        config = glue.Glue.builder_configs[name]
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as zipped:
            for stem, content in files.items():
                zipped.writestr(f"{config.data_dir}/{stem}.tsv", content)
                if stem.startswith("dev") and "test" not in files:
                    zipped.writestr(f"{config.data_dir}/test{stem[3:]}.tsv", content)
        server.files[f"/{name}.zip"] = archive.getvalue()
        monkeypatch.setattr(config, "data_url", f"{server.url}/{name}.zip")

    return publish


def assert_routes_agree(name, folder):
    local, downloaded = load_task(name, folder), load_task(name, None)
    assert list(downloaded.splits) == list(local.splits)
    for key, split in local.splits.items():
        assert downloaded.splits[key].texts == split.texts
        np.testing.assert_array_equal(downloaded.splits[key].labels, split.labels, strict=True)
        np.testing.assert_array_equal(downloaded.splits[key].row_numbers, split.row_numbers)
    label = tfds.builder(f"glue/{name}").info.features["label"]
    assert local.task.label_names == tuple(getattr(label, "names", ()))
    return downloaded


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    """TFDS reads TFDS_DATA_DIR once, on import, and test rows must not reach the real cache."""
    monkeypatch.setattr(tfds.core.constants, "DATA_DIR", str(tmp_path / "tfds"))


@pytest.fixture(autouse=True)
def download_in_this_process(monkeypatch):
    """Only here do the builders have the local addresses. What it changes in TFDS is put back."""
    monkeypatch.setattr(tfds_download, "download", tfds_download.download_here)
    monkeypatch.setattr(downloader, "_open_url", downloader._open_url)
    monkeypatch.setattr(downloader, "MAX_RETRIES", downloader.MAX_RETRIES)
    monkeypatch.setattr(tqdm_utils, "_active", tqdm_utils._active)


@pytest.fixture(autouse=True)
def cloud_requests(monkeypatch):
    """Records what TFDS would ask Cloud Storage, in place of asking."""
    asked = []
    monkeypatch.setattr(gcs_utils, "exists", asked.append)
    return asked


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cola", "sst2", "rte", "stsb", "wnli"])
def test_both_routes_give_the_same_rows_from_real_files(data_dir, tmp_path, publish, name):
    folder = tmp_path / TASKS[name].folder
    folder.mkdir(parents=True)
    for stem in ("train", "dev", "test"):
        lines = (data_dir / TASKS[name].folder / f"{stem}.tsv").read_bytes().splitlines(True)
        (folder / f"{stem}.tsv").write_bytes(b"".join(lines[:500]))
    publish(name, {path.stem: path.read_bytes() for path in folder.iterdir()})
    assert_routes_agree(name, tmp_path)


@pytest.mark.parametrize("name", SMALL_TASKS)
def test_both_routes_give_the_same_rows_from_small_files(tmp_path, publish, name):
    folder = tmp_path / TASKS[name].folder
    folder.mkdir(parents=True)
    for stem, content in SMALL_TASKS[name].items():
        (folder / f"{stem}.tsv").write_text(content, encoding="utf-8")
    publish(name, SMALL_TASKS[name])
    sizes = [len(split) for split in assert_routes_agree(name, tmp_path).splits.values()]
    assert sizes == ([30, 7, 8] if name == "mnli" else [30, 7])


def test_a_row_that_the_builder_drops_is_reported(publish, caplog):
    publish("qqp", {"train": QQP_HEADER + "0\t1\t2\tcut\n1\t3\t4\ta\tb\t1\n", "dev": qqp_file(2)})
    assert len(load_task("qqp", None).splits["train"]) == 1
    assert "left 1 malformed row(s) out of glue/qqp (train)" in caplog.text


def test_a_task_is_downloaded_once_and_cloud_storage_is_never_asked(
    publish, server, cloud_requests
):
    publish("qqp", SMALL_TASKS["qqp"])
    load_task("qqp", None)
    load_task("qqp", None)
    assert server.requests == ["/qqp.zip"]
    assert cloud_requests == []


@pytest.mark.parametrize("fault", ["refused", "silent", "missing", "not an archive"])
def test_a_failed_download_says_what_to_put_in_the_data_folder(
    fault, server, refusing_url, silent_url, monkeypatch, capfd, caplog
):
    host = {"refused": refusing_url, "silent": silent_url}.get(fault, server.url)
    if fault == "not an archive":
        server.files["/RTE.zip"] = b"<html>Sign in to this network</html>"
    monkeypatch.setattr(glue.Glue.builder_configs["rte"], "data_url", f"{host}/RTE.zip")
    monkeypatch.setattr(tfds_download, "SILENCE_SECONDS", 0.3)
    with pytest.raises(
        InputError, match=r"--data_dir .* glue/RTE/train\.tsv and glue/RTE/dev\.tsv"
    ):
        load_task("rte", None)
    assert capfd.readouterr() == ("", "")
    assert "Retrying" not in caplog.text


@pytest.mark.slow
def test_a_download_prints_nothing_and_leaves_tfds_and_the_devices_alone(publish, server, tmp_path):
    publish("qqp", SMALL_TASKS["qqp"])
    # Python runs this file as it starts, which gives the process that downloads the addresses.
    (tmp_path / "sitecustomize.py").write_text(f"""
import sys
if "-m" in sys.orig_argv:
    from after_tf import runtime
    runtime.own_process()
    runtime.import_tensorflow()
    from tensorflow_datasets.text import glue
    for name, config in glue.Glue.builder_configs.items():
        config.data_url = f"{server.url}/{{name}}.zip"
""")
    script = """
import sys
import tensorflow as tf
from tensorflow_datasets.core.download import downloader
from after_tf.data.catalogue.named_tasks import load_task
print("imported", file=sys.stderr)
assert len(load_task("qqp", None).splits["train"]) == 30
try:
    load_task("rte", None)
except ValueError as error:
    assert "HTTP code: 404" in str(error) and "glue/RTE/train.tsv" in str(error), error
    print("refused", file=sys.stderr)
assert downloader.MAX_RETRIES == 10
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    line = [sys.executable, "-c", script]
    done = subprocess.run(line, capture_output=True, text=True, env=environment, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stdout == ""
    # TFDS's own log line about a set that is not yet there is the caller's to silence.
    said = [line for line in done.stderr.splitlines() if "has no dataset_info.json" not in line]
    assert said[said.index("imported") + 1] == "refused"
