"""A team's nightly job on a growing file. Each test starts from a copy of an earlier night."""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import filelock
import pytest

import after_tf
import components
from after_tf.serving.release import model_digest
from components import Deployment
from tests.pipelines.team import DEADLINE, HEADER, STEPS, Team, tickets

pytestmark = pytest.mark.slow

AWKWARD = "équipe [1]"
WEIGHTS = "variables/variables.data-00000-of-00001"


@pytest.fixture(scope="module")
def first_night(tmp_path_factory, tiny_bert):
    """The team, and what the command printed, run as a scheduler would."""
    team = Team(tmp_path_factory.mktemp("first") / AWKWARD)
    team.configure(tiny_bert, checkpoint_steps=10)
    team.save(tickets(800))
    line = [sys.executable, "-m", "pipelines", "run", team.config]
    environment = {k: v for k, v in os.environ.items() if k != "TF_CPP_MIN_LOG_LEVEL"}
    done = subprocess.run(line, capture_output=True, text=True, env=environment, timeout=DEADLINE)
    assert done.returncode == 0, done.stderr
    return team, done


@pytest.fixture
def team(first_night, tmp_path):
    """Serving version 1."""
    return first_night[0].moved_to(tmp_path / AWKWARD)


@pytest.fixture(scope="module")
def second_night(first_night, tmp_path_factory):
    """The team, and what it was told, after a night with more rows was killed in every step."""
    team = first_night[0].moved_to(tmp_path_factory.mktemp("second") / AWKWARD)
    team.save(tickets(1200))
    with team.serving_untouched():
        team.kill("example_gen", "open .*examples.json")
        team.kill("statistics_gen", "open .*partial-statistics.json")
        team.kill("example_validator", "rename .*example_validator/.*artifact.json")
        team.kill("trainer", "rename .*partial-step-20")
        team.kill("evaluator", "open .*partial-blessing.json")
        team.kill("infra_validator", "open .*/tmp[^/]*/0$")  # Its first request.
        team.kill("pusher", "open .*served/.partial-2/variables")
    team.kill("pusher", "open .*partial-pushed_model.json")  # The version is out, and unrecorded.
    return team, team.night()


@pytest.fixture
def rolled_back(second_night, tmp_path):
    """Serving version 3, which is the model of version 1."""
    team = second_night[0].moved_to(tmp_path / AWKWARD)
    assert team.command("rollback").stdout.strip() == str(team.folder / "served/3")
    return team


@pytest.fixture
def small_disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", tmp_path]
    if not shutil.which("mount") or subprocess.run(mount, timeout=60).returncode:
        pytest.skip("There is no disk to fill, as mounting a tmpfs is not allowed here")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True, timeout=60)


def test_the_first_night_pushes_version_1(first_night):
    team, done = first_night
    assert json.loads(done.stdout)["steps"] == dict.fromkeys(STEPS, "done")
    assert not any(noise in done.stderr.lower() for noise in ("onednn", "cuda", "absl", "xla"))
    assert list(team.versions()) == [1]
    assert "assets.extra/tf_serving_warmup_requests" in team.versions()[1]
    assert b"Passed the gate" in team.versions()[1]["assets.extra/model_card.md"]
    assert 'name: "served"' in (team.folder / "served/models.config").read_text()


def test_an_unchanged_or_reordered_file_trains_nothing(team):
    with team.serving_untouched():
        assert team.night()["steps"]["trainer"] == "cached"  # Though the root has been moved.
        night = team.night()
        assert night["pushed"] is None
        assert {step for step in STEPS if night["steps"][step] != "cached"} == {"pusher"}
        team.save(reversed(tickets(800)))
        night = team.night()
        assert (night["steps"]["trainer"], night["pushed"]) == ("cached", None)


def test_an_overlapping_run_exits_4(team):
    with filelock.FileLock(team.folder / "root/.pipeline.lock", timeout=0):
        team.command("run", status=4)
        team.command("prune", status=4)


def test_a_truncated_file_is_stopped_before_training_with_every_reason(team):
    with team.serving_untouched():
        team.save([*tickets(700), "where is my money\trefunds\n"])
        refused = team.command("run", status=3)
        assert "nothing to override" in team.command("override", "--reason=x", status=2).stderr
    night = json.loads(refused.stdout)
    assert (night["pushed"], night["served"], night["report"]) == (None, 1, None)
    lost, added = night["reasons"]
    assert "where it had 800" in lost and "adds 'refunds'" in added
    assert lost in refused.stderr and added in refused.stderr
    assert [step["step"] for step in team.last_run()["steps"]] == STEPS[:3]


def test_scrambled_labels_are_refused_by_the_validator_and_the_gate_until_overridden(team):
    texts, labels = zip(*(row.split("\t") for row in tickets(800)), strict=True)
    scrambled = random.Random(0).sample(labels, len(labels))
    team.save(map("\t".join, zip(texts, scrambled, strict=True)))
    with team.serving_untouched():
        assert "have another label" in team.command("run", status=3).stderr
        assert "does not clearly beat" in team.command("run", "--accept_drift", status=3).stderr
        refused = team.command("run", status=3)  # The drift stays accepted, and the model refused.
    last = team.last_run()
    assert (last["status"], last["steps"][-1]["step"]) == ("refused", "evaluator")
    night = json.loads(refused.stdout)
    assert len(night["reasons"]) > 1 and Path(night["report"]).is_file()
    assert "does not clearly beat" in " ".join(night["reasons"])
    assert night["report"] in refused.stderr

    team.save(tickets(900))  # It is the model that was refused that is pushed, whatever came since.
    assert json.loads(team.command("override", "--reason=A drill").stdout)["pushed"] == 2
    weights = Path(night["report"]).with_name("saved_model") / WEIGHTS
    assert team.versions()[2][WEIGHTS] == weights.read_bytes()
    recorded = json.loads(team.command("trace").stdout)["override"]
    assert (recorded["reason"], recorded["objections"]) == ("A drill", night["reasons"])
    card = team.versions()[2]["assets.extra/model_card.md"]
    assert b"override" in card and b"Passed" not in card and b"drill" not in card
    assert "override" in team.command("history").stdout.splitlines()[-1]
    assert Deployment(team.folder / "served").lineage.best.version == 2
    team.command("override", "--reason=Twice", status=2)


def test_kills_leave_serving_whole_and_the_next_run_correct(second_night):
    team, night = second_night
    assert (night["pushed"], night["served"]) == (None, 2)
    served = team.folder / "served"
    names = {path.name for path in served.iterdir()}
    assert names == {".lock", "1", "2", "models.config", "private"}
    run = team.folder / night["report"].removesuffix("report.html")
    metrics = json.loads((run / "metrics.json").read_text())
    assert metrics["resumed_from_step"] == 10 and metrics["test"]["accuracy"] > 0.9
    assert team.versions()[2][WEIGHTS] == (run / "saved_model" / WEIGHTS).read_bytes()


def test_a_full_disk_leaves_serving_whole_and_the_next_run_pushes(
    first_night, small_disk, monkeypatch
):
    team, ballast = first_night[0].moved_to(small_disk / AWKWARD), small_disk / "ballast"
    team.save(tickets(1200))

    def filling_the_disk(run):
        def fill_and_run(self, **arguments):
            with ballast.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(small_disk).free - 50_000)
            return run(self, **arguments)

        return fill_and_run

    for step, component in {
        "example_gen": components.ExampleGen,
        "trainer": components.Trainer,
        "pusher": components.Pusher,
    }.items():
        with team.serving_untouched(), monkeypatch.context() as patch:
            patch.setattr(component, "run", filling_the_disk(component.run))
            assert "disk is full" in team.command("run", status=1).stderr
        ballast.unlink()
        assert team.last_run()["steps"][-1]["step"] == step
    assert team.night()["pushed"] == 2


def test_a_version_is_traced_to_its_data_and_its_verdict(first_night, rolled_back):
    traced = json.loads(rolled_back.command("trace").stdout)
    assert traced["rollback"] == {"from": 2, "to": 1}
    assert traced["files"][0]["uri"] == str(first_night[0].folder / "tickets.tsv")
    assert traced["files"][0]["bytes"] == len(HEADER + "".join(tickets(800)))
    assert sum(traced["splits"].values()) == 800
    assert traced["artifacts"]["trainer"]["parameters"]["learning_rate"] == 5e-3
    judged = json.loads(rolled_back.command("trace", "--version=2").stdout)["gate"]
    assert "test rows" in judged and "against the served version 1" in judged


def test_a_rollback_serves_the_earlier_model_and_an_unchanged_night_leaves_it(rolled_back):
    first, second, third = (model_digest(rolled_back.folder / "served" / n) for n in "123")
    assert third == first != second
    with rolled_back.serving_untouched():
        assert rolled_back.night()["pushed"] is None


def test_after_a_rollback_nothing_is_pushed_until_the_hold_is_released(rolled_back):
    team = rolled_back
    team.save(tickets(1201))
    with team.serving_untouched():
        night = json.loads(team.command("run", status=3).stdout)
        assert night["held"] and "after-tf-pipeline release" in night["reasons"][0]
        team.command("release", "--reason=Mended")
    assert json.loads(team.command("trace").stdout)["released"]["reason"] == "Mended"
    night = team.night()
    assert (night["steps"]["trainer"], night["pushed"], night["held"]) == ("cached", 4, False)
    team.command("rollback")  # Of the version that was released, whose release is not copied.
    assert Deployment(team.folder / "served").held


def test_a_label_keeps_its_served_spelling_unless_the_gate_lists_the_new_one(team):
    team.save(row.replace("\tbilling", "\tBilling") for row in tickets(800))
    night = team.night()
    assert (night["steps"]["trainer"], night["pushed"]) == ("cached", None)
    team.add(gate={"accept_labels": ["Billing"]})
    assert "lacks 'billing'" in team.command("run", status=3).stderr


def test_an_onnx_export_is_published_with_the_served_model_once_it_is_asked_for(team):
    team.add(onnx="float32")
    night = team.night()
    assert (night["steps"]["trainer"], night["pushed"]) == ("cached", 2)
    assert team.versions()[2][WEIGHTS] == team.versions()[1][WEIGHTS]
    exported = after_tf.load(team.folder / "served/2/assets.extra/onnx")
    answers = exported.predict(["my invoice is for a refund", "the courier and my parcel"])
    assert list(answers["prediction"]) == ["billing", "delivery"]
    assert team.night()["pushed"] is None


def test_a_student_of_a_teacher_and_unlabelled_text_is_pushed(team, tiny_bert):
    (team.folder / "pool.txt").write_text("".join(f"my refund {n} is late\n" for n in range(99)))
    teacher = shutil.copytree(Path(team.night()["report"]).parent, team.folder / "teacher")
    team.configure(tiny_bert, teacher="teacher", unlabelled="pool.txt")
    night = team.night()
    config = json.loads(Path(night["report"]).with_name("config.json").read_text())
    assert (night["pushed"], config["teacher"], config["unlabelled_rows"]) == (2, str(teacher), 99)


def test_pruning_spares_the_served_model_and_those_of_the_latest_runs(rolled_back):
    team, models = rolled_back, rolled_back.folder / "root/artifacts/trainer"
    (models / ("0" * 16)).mkdir()  # As a night that was killed and never taken up leaves it.
    with team.serving_untouched():
        listed = team.command("prune", "--keep_runs=1", "--dry_run").stdout
        assert len(list(models.iterdir())) == 3
        assert team.command("prune", "--keep_runs=1").stdout == listed
        assert len(list(models.iterdir())) == 2
        team.command("prune", "--keep_runs=0")
        assert len(list(models.iterdir())) == 1
    assert all("code" in a for a in json.loads(team.command("trace").stdout)["artifacts"].values())


def test_pruning_versions_spares_the_best(rolled_back):
    rolled_back.command("rollback", "--version=2")
    rolled_back.command("rollback")
    rolled_back.command("prune", "--keep_versions=2")
    assert sorted(rolled_back.versions()) == [1, 4, 5]


def test_a_damaged_history_stops_nothing_and_a_lost_root_stops_changed_data(team):
    with team.serving_untouched():
        next(team.folder.glob("root/history/*/trainer.json")).write_text("{}")
        assert team.night()["steps"]["trainer"] == "cached"
        shutil.rmtree(team.folder / "root")
        team.save(tickets(900))
        assert "cannot be checked for drift" in team.command("run", status=3).stderr
