"""A team's nightly job, as real processes on a growing file of SST-2 rows."""

import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import warnings

import filelock
import pytest

from after_tf.serving.verification import query

STEPS = [
    "example_gen",
    "statistics_gen",
    "example_validator",
    "trainer",
    "evaluator",
    "infra_validator",
    "pusher",
]
CONFIG = """
root: root
serving_dir: served
train:
  train_file: reviews.tsv
  backbone: bert-tiny
  epochs: 1
  batch_size: 32
  learning_rate: 1e-3
  max_length: 32
  precision: float32
  checkpoint_steps: 100
"""
# Runs the pipeline, and is sent SIGKILL as it opens or renames a path that matches a pattern.
DOOMED = """
import os, re, runpy, signal, sys
pattern = re.compile(sys.argv.pop(1))
def watch(event, arguments):
    if event in ("open", "os.rename") and pattern.search(f"{event} {arguments[0]}"):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(watch)
runpy.run_module("pipelines.run", run_name="__main__")
"""
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "TF_CPP_MIN_LOG_LEVEL"}


class Team:
    def __init__(self, folder, data_dir):
        self.folder, self.config = folder, f"--config={folder}/nightly.yaml"
        self.header, *self.rows = (data_dir / "glue/SST-2/train.tsv").read_text().splitlines(True)
        (folder / "nightly.yaml").write_text(CONFIG)

    def save(self, rows):
        (self.folder / "reviews.tsv").write_text(self.header + "".join(rows))

    def command(self, name, *flags, status=0):
        line = [sys.executable, "-m", f"pipelines.{name}", self.config, *flags]
        done = subprocess.run(line, capture_output=True, text=True, env=ENVIRONMENT)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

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

    def answers(self, saved_model):
        texts = [row.split("\t")[0] for row in self.rows[-20:]]
        return query(saved_model, [{"signature": "serving_default", "inputs": {"text": texts}}])

    @contextlib.contextmanager
    def serving_untouched(self):
        before = self.versions()
        yield
        assert self.versions() == before

    def kill(self, step, pattern):
        line = [sys.executable, "-c", DOOMED, pattern, self.config]
        done = subprocess.run(line, capture_output=True, text=True, env=ENVIRONMENT)
        assert done.returncode == -signal.SIGKILL, done.stderr
        last = self.last_run()
        assert (last["status"], last["steps"][-1]["step"]) == ("unfinished", step)

    def fill_disk(self, step, spare):
        if not os.path.ismount(self.folder):
            warnings.warn("No small disk could be mounted, so none was filled.", stacklevel=1)
            return
        with (self.folder / "ballast").open("wb") as ballast:
            os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(self.folder).free - spare)
        assert "disk is full" in self.command("run", status=1).stderr
        (self.folder / "ballast").unlink()
        assert self.last_run()["steps"][-1]["step"] == step


@pytest.fixture
def team(tmp_path, data_dir):
    """On a small disk of its own, where mounting is allowed."""
    folder = tmp_path / "équipe [1]"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=600m", "tmpfs", folder]
    mounted = subprocess.run(mount, capture_output=True).returncode == 0
    yield Team(folder, data_dir)
    if mounted:
        subprocess.run(["umount", folder], check=True)


def test_several_nights(team):
    for play in (
        the_first_night_pushes_version_1,
        an_unchanged_night_is_cached,
        an_overlapping_run_exits_4,
        more_data_pushes_version_2,
        a_truncated_file_is_stopped_before_training,
        scrambled_labels_are_refused_by_the_validator_and_past_it_by_the_gate,
        kills_and_a_full_disk_leave_serving_whole_and_the_next_run_correct,
        a_rollback_serves_the_earlier_model_and_an_unchanged_night_leaves_it,
        a_version_is_traced_to_its_data,
        pruning_spares_what_is_served,
    ):
        play(team)


def the_first_night_pushes_version_1(team):
    team.save(team.rows[:2500])
    done = team.command("run")
    assert json.loads(done.stdout)["steps"] == dict.fromkeys(STEPS, "done")
    assert not any(noise in done.stderr.lower() for noise in ("onednn", "cuda", "absl", "xla"))
    assert list(team.versions()) == [1]
    assert "assets.extra/tf_serving_warmup_requests" in team.versions()[1]
    assert b"Passed the gate" in team.versions()[1]["assets.extra/model_card.md"]
    assert 'name: "served"' in (team.folder / "served/models.config").read_text()


def an_unchanged_night_is_cached(team):
    with team.serving_untouched():
        night = team.night()
        assert night["pushed"] is None
        assert {s for s in STEPS if night["steps"][s] != "cached"} == {"evaluator", "pusher"}
        team.save(reversed(team.rows[:2500]))
        night = team.night()
        assert (night["steps"]["trainer"], night["pushed"]) == ("cached", None)


def an_overlapping_run_exits_4(team):
    with filelock.FileLock(team.folder / "root/.pipeline.lock"):
        team.command("run", status=4)
        team.command("prune", status=4)


def more_data_pushes_version_2(team):
    team.save(team.rows[:6000])
    assert team.night()["pushed"] == 2
    judged = team.last_run()["steps"][STEPS.index("evaluator")]["message"]
    assert "test rows" in judged and "against the served version 1" in judged


def a_truncated_file_is_stopped_before_training(team):
    with team.serving_untouched():
        team.save(team.rows[:2500])
        assert "where it had 6,000" in team.command("run", status=3).stderr
    assert [step["step"] for step in team.last_run()["steps"]] == STEPS[:3]


def scrambled_labels_are_refused_by_the_validator_and_past_it_by_the_gate(team):
    texts, labels = zip(*(row.split("\t") for row in team.rows[:1500]), strict=True)
    scrambled = random.Random(0).sample(labels, len(labels))
    team.save(map("\t".join, zip(texts, scrambled, strict=True)))
    with team.serving_untouched():
        assert "have another label" in team.command("run", status=3).stderr
        assert "does not clearly beat" in team.command("run", "--accept_drift", status=3).stderr
        team.command("run", status=3)  # The drift stays accepted, and the model refused.
    last = team.last_run()
    assert (last["status"], last["steps"][-1]["step"]) == ("refused", "evaluator")


def kills_and_a_full_disk_leave_serving_whole_and_the_next_run_correct(team):
    team.save(team.rows[:14000])
    with team.serving_untouched():
        team.fill_disk("example_gen", spare=1_000_000)
        team.kill("example_gen", "open .*examples.json")
        team.kill("statistics_gen", "open .*partial-statistics.json")
        team.kill("example_validator", "rename .*example_validator/.*artifact.json")
        team.fill_disk("trainer", spare=30_000_000)
        team.kill("trainer", "rename .*partial-step-200")
        team.kill("evaluator", "open .*partial-blessing.json")
        team.kill("infra_validator", "open .*/tmp[^/]*/0$")  # Its first request.
        team.fill_disk("pusher", spare=5_000_000)
        team.kill("pusher", "open .*served/.partial-3/variables")
    team.kill("pusher", "open .*partial-pushed_model.json")  # The version is out, and unrecorded.

    night = team.night()
    assert (night["pushed"], night["served"]) == (None, 3)
    served = team.folder / "served"
    assert sorted(p.name for p in served.iterdir()) == [".lock", "1", "2", "3", "models.config"]
    run = team.folder / night["report"].removesuffix("report.html")
    metrics = json.loads((run / "metrics.json").read_text())
    assert metrics["resumed_from_step"] >= 100 and metrics["test"]["accuracy"] > 0.75
    exported = (run / "saved_model/variables/variables.data-00000-of-00001").read_bytes()
    assert team.versions()[3]["variables/variables.data-00000-of-00001"] == exported


def a_rollback_serves_the_earlier_model_and_an_unchanged_night_leaves_it(team):
    served = team.folder / "served"
    assert team.command("rollback").stdout.strip() == str(served / "4")
    assert team.answers(served / "4") == team.answers(served / "2") != team.answers(served / "3")
    with team.serving_untouched():
        assert team.night()["pushed"] is None


def a_version_is_traced_to_its_data(team):
    traced = json.loads(team.command("trace").stdout)
    assert traced["rollback"] == {"from": 3, "to": 2}
    assert traced["files"][0]["uri"] == str(team.folder / "reviews.tsv")
    assert traced["files"][0]["bytes"] == len((team.header + "".join(team.rows[:6000])).encode())
    assert sum(traced["splits"].values()) == 6000
    assert traced["artifacts"]["trainer"]["parameters"]["learning_rate"] == 1e-3


def pruning_spares_what_is_served(team):
    models = team.folder / "root/artifacts/trainer"
    assert len(list(models.iterdir())) == 4
    with team.serving_untouched():
        listed = team.command("prune", "--keep_runs=1", "--dry_run").stdout
        assert team.command("prune", "--keep_runs=1").stdout == listed
    assert len(list(models.iterdir())) == 2  # The served one, and that of the last run.
    assert all("code" in a for a in json.loads(team.command("trace").stdout)["artifacts"].values())
    team.command("prune", "--keep_versions=2")
    assert sorted(team.versions()) == [2, 3, 4]  # Version 2 is the best that still stands.
    with team.serving_untouched():
        next(team.folder.glob("root/history/*/trainer.json")).write_text("{}")
        assert team.night()["steps"]["trainer"] == "cached"
        shutil.rmtree(team.folder / "root")
        team.save(team.rows[:3000])
        assert "cannot be checked for drift" in team.command("run", status=3).stderr
