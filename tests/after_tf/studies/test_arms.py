"""What each item of --arms trains, and which are refused."""

import dataclasses
import json
import subprocess
import sys

import pytest

from after_tf import RunConfig
from after_tf.config.recipes import RECIPES
from after_tf.data.catalogue.named_tasks import DEMO_FOLDER
from after_tf.errors import InputError
from after_tf.studies.compare.arms import make_arms
from after_tf.studies.engine.options import StudyOptions
from after_tf.studies.engine.study import Study


@pytest.fixture
def study(tiny_bert, tmp_path):
    def study(**flags):
        config = RunConfig(task="demo", backbone=tiny_bert, output_dir=tmp_path, **flags)
        return Study("compare", config, StudyOptions(), hold_out=False)

    return study


def changes(study, requests, deployment_file=None):
    """Each arm's settings, where they are not the control's."""
    arms = make_arms(study, requests, deployment_file)
    control = vars(study.settle(arms.pop("control"))).items()
    return {name: dict(vars(study.settle(arm)).items() - control) for name, arm in arms.items()}


def test_each_word_changes_one_thing_from_the_control(study):
    paper = study(recipe="paper", auxiliary="news,texts/mine.txt")
    requests = ["after", "plain", "multitask", "separate", "average", "reinit+ramp"]
    found, after = changes(paper, requests, "live.csv"), {"domain_weight": 0.1}
    assert (found["plain"]["batch_size"], found["plain"]["steps"]) == (28, 44)
    assert found["after:news"] == found["after:mine.txt"] == found["deployment:live.csv"] == after
    assert found["multitask:news"] == {"domain_weight": -0.1}
    assert found["separate:news+mine.txt"] == after | {"separate_domains": True}
    assert found["average"] == {"average_weights": True}
    assert found["ramp+reinit:news"] == after | {"domain_ramp": True, "reinit_layers": 1}
    assert make_arms(paper, [])["after:mine.txt"].auxiliary_sources == ("texts/mine.txt",)


def test_any_training_option_makes_an_arm_with_one_name_however_it_is_spelt(study):
    requests = ["layer_decay=0.9", "layer_decay=.90", "clip_norm=1e+3+average", "domain_weight=0.1"]
    requests += ["domain_ramp=True+after+domain_weight=0.01", "multitask+domain_weight=0.5"]
    assert changes(study(recipe="paper"), requests) == {
        "layer_decay=0.9": {"layer_decay": 0.9},
        "average+clip_norm=1000": {"average_weights": True, "clip_norm": 1000},
        "domain_weight=0.1:demo": {"domain_weight": 0.1},
        "after+domain_weight=0.01+domain_ramp=true:demo": {
            "domain_weight": 0.01,
            "domain_ramp": True,
        },
        "multitask+domain_weight=0.5:demo": {"domain_weight": -0.5},
    }


def test_an_override_takes_the_place_of_a_flag_or_the_recipe(study):
    found = changes(study(epochs=2), ["epochs=1", "recipe=paper", "lora_rank=2+learning_rate=3e-4"])
    assert (found["epochs=1"]["steps"], found["recipe=paper"]["batch_size"]) == (19, 14)
    assert found["learning_rate=0.0003+lora_rank=2"] == {"lora_rank": 2, "frozen_layers": 0}


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_control_has_afters_labelled_batches_and_updates_even_with_no_text(study, recipe):
    with_text, without = study(recipe=recipe), study(recipe=recipe, auxiliary="none")
    after = with_text.settle(with_text.config)
    for each in (with_text, without):
        control = each.settle(make_arms(each, ["average"])["control"])
        assert control == dataclasses.replace(
            after, domain_weight=0, domain_confusion=False, auxiliary_ratio=1, crop_auxiliary=False
        )


def test_plain_has_the_controls_epochs_though_the_recipe_has_a_floor_on_updates(study):
    assert changes(study(head_start="random"), ["plain"])["plain"]["steps"] == 16 * 10
    assert changes(study(max_steps=9), ["plain"])["plain"]["steps"] == 5


@pytest.mark.parametrize(
    ("arm", "flags", "message"),
    [
        ("aftr", {}, "Did you mean after"),
        ("layer_decy=0.9", {}, "Did you mean layer_decay"),
        ("zzz", {}, "Choose from"),
        ("layer_decay", {}, "Give it a value"),
        ("layer_decay=much", {}, "must be a number"),
        ("layer_decay=2", {}, "at most 1"),
        ("dropout=0+dropout=0.2", {}, "twice"),
        ("seed=1", {}, "same for every arm"),
        ("accumulation_steps=2", {}, "same for every arm"),
        ("layer_decay=1", {}, "the same without layer_decay=1"),
        ("after+batch_size=16", {}, "the same without batch_size=16"),
        ("reinit", {"reinit_layers": 1}, "the same without reinit"),
        ("domain_weight=0", {}, "is the control"),
        ("paired", {}, "pairs of texts"),
        ("domain_ramp=true", {"auxiliary": "none"}, "needs --auxiliary"),
        ("plain+ramp", {}, "uses no auxiliary"),
        ("deployment", {}, "needs --deployment_file"),
        ("control", {}, "nothing to compare"),
        ("average", {"domain_weight": 0.5}, "--domain_weight does nothing"),
    ],
)
def test_an_arm_that_cannot_be_made_or_would_show_nothing_is_refused(study, arm, flags, message):
    with pytest.raises(InputError, match=message):
        make_arms(study(**flags), [arm])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "others"), [([], []), (["--auxiliary=demo"], ["after:demo@0.01"])]
)
def test_a_deployment_file_is_an_arm_alone_or_beside_other_text(tiny_bert, tmp_path, flags, others):
    line = [sys.executable, "-X", "importtime", "-m", "after_tf.compare", "--dry_run", *flags]
    line += [f"--train_file={DEMO_FOLDER}/train.tsv", f"--deployment_file={DEMO_FOLDER}/dev.tsv"]
    line += [f"--backbone={tiny_bert}", "--domain_weight=0.01", "--seeds=1"]
    done = subprocess.run(line, capture_output=True, text=True, timeout=120, cwd=tmp_path)
    assert done.returncode == 0 and " tensorflow\n" not in done.stderr, done.stderr[-1000:]
    arms = [job["arm"] for job in json.loads(done.stdout)["pending"]]
    assert arms == ["control", *others, "deployment:dev.tsv@0.01"]


def test_unlabelled_text_is_for_the_arms_that_name_it(study, tmp_path_factory):
    file = tmp_path_factory.mktemp("texts") / "more.txt"
    file.write_text("Where is my parcel?\nThe lid came cracked.\n")
    plain, both = study(), study(unlabelled=file)
    arms = make_arms(both, ["average", "after+unlabelled"])
    assert {name: arm.unlabelled for name, arm in arms.items()} == {
        "control": None,
        "average": None,
        "after+unlabelled:demo": file,
    }
    assert list(make_arms(study(unlabelled=file, auxiliary="none"), [])) == [
        "control",
        "unlabelled",
    ]
    ours = both.jobs("control", arms["control"], dev_only=False)
    theirs = plain.jobs("control", make_arms(plain, [])["control"], dev_only=False)
    assert [job.fingerprint for job in ours] == [job.fingerprint for job in theirs]
    with pytest.raises(InputError, match="needs --teacher"):
        make_arms(both, ["teacher"])
