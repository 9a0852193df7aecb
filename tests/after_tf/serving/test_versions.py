"""What a version ships, and what stays behind for the gate."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

from after_tf.config.run_config import RunConfig
from after_tf.errors import RefusedError
from after_tf.reports.card_text import render_card
from after_tf.serving import release
from after_tf.serving.versions import ServingFolder
from after_tf.storage.run_folder import RunFolder
from components.deployment import Deployment
from pipelines.config import PipelineConfig
from pipelines.rollback import roll_back


@pytest.fixture
def serving(tmp_path):
    """Version 1 is of format 2, with its hashes and paths inside. Version 2 is published now."""
    with tarfile.open(Path(__file__).parents[2] / "stored/0.4.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    run, folder = RunFolder(tmp_path / "runs/bert"), ServingFolder(tmp_path / "served")
    config = run.read_config() | {"backbone": "secret/bert", "auxiliary": ["gs://secret/a.txt"]}
    config["sources"] = dict.fromkeys(config["sources"], "secret/topics.csv")
    run.config.write_text(json.dumps(config))
    with folder.locked(), folder.adding(2) as partial:
        lineage = {"files": [{"uri": "/srv/secret/topics.csv"}]}
        release.assemble(run, render_card(config, run.read_metrics()), partial, lineage)
    return folder


def assert_ships_nothing_private(version, hashes):
    shipped = b"".join(p.read_bytes() for p in Path(version.path).rglob("*") if p.is_file())
    digests = [digest.encode() for digest in version.record["data_fingerprints"].values()]
    for private in (b"secret", b"/srv/", *digests, *(each.tobytes() for each in hashes[:20])):
        assert private not in shipped


def test_the_gate_knows_the_rows_and_paths_that_a_version_does_not_ship(serving, tmp_path):
    deployment, hashes = (
        Deployment(serving.path),
        np.load(tmp_path / "runs/bert/training_hashes.npy"),
    )
    assert_ships_nothing_private(deployment.served, hashes)
    np.testing.assert_array_equal(deployment.rivals(with_best=False)["served"].trained_on(), hashes)
    assert deployment.lineage.files == [{"uri": "/srv/secret/topics.csv"}]


def test_a_rollback_to_an_earlier_format_leaves_its_hashes_behind(serving, tmp_path):
    hashes = np.load(tmp_path / "served/1/assets.extra/training_hashes.npy")
    config = PipelineConfig(
        root=str(tmp_path), serving_dir=str(serving.path), train=RunConfig(task="demo")
    )
    assert_ships_nothing_private(roll_back(config), hashes)
    served = Deployment(serving.path).rivals(with_best=True)["served"]
    np.testing.assert_array_equal(served.trained_on(), hashes)


def test_a_version_parted_from_its_private_folder_is_not_judged_blindly(serving):
    shutil.rmtree(serving.path / "private")
    with pytest.raises(RefusedError, match=r"no record in .*private/2-"):
        Deployment(serving.path).rivals(with_best=False)


def test_the_private_folder_goes_with_the_last_copy_of_its_version(serving):
    shutil.copytree(serving.path / "2", serving.path / "3")
    _, second, third = serving.versions()
    serving.remove(second)
    assert third.training_hashes.exists()
    serving.remove(third)
    assert not list((serving.path / "private").iterdir())
