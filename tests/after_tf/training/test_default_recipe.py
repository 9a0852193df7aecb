"""What a run does with no flag set."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import after_tf
from after_tf import InputError, RunConfig
from after_tf.config.settings import Facts, resolve
from after_tf.data.batches import Stream, Tokens, training_batches
from after_tf.data.catalogue.named_tasks import DEMO_FOLDER
from after_tf.data.records import read_records, write_records
from after_tf.data.run_data import load_labelled, load_run_data
from after_tf.inference.keras_predictor import KerasPredictor
from after_tf.storage import disk
from after_tf.training.auto_backbone import choose_backbone
from after_tf.training.calibrating import calibrated
from after_tf.training.plan import dry_run, plan_run
from after_tf.training.progress import Progress

TRAIN, DEV = DEMO_FOLDER / "train.tsv", DEMO_FOLDER / "dev.tsv"


def write(path, texts, repeats=1):
    rows = [(f"{text} {n}", "ab"[n % 2]) for n, text in enumerate(texts * repeats)]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(path, index=False)
    return RunConfig(train_file=path, keep_leaks=True)


@pytest.mark.parametrize(
    ("text", "repeats", "expected"),
    [
        ("The parcel has still not arrived at my house", 20, "e5-base"),
        ("The parcel has still not arrived at my house", 4000, "e5-small"),
        ("Das Paket ist immer noch nicht bei mir angekommen", 20, "multilingual-minilm"),
        ("พัสดุของฉันยังมาไม่ถึงเลย \x07", 20, "multilingual-minilm"),
    ],
)
def test_auto_goes_by_language_and_size_and_says_why(
    text, repeats, expected, tmp_path, monkeypatch
):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    config = write(tmp_path / "a.csv", [text], repeats)
    chosen = dry_run(config)["backbone"]
    assert chosen["name"] == expected and "English" in chosen["reason"]
    assert choose_backbone(config, load_run_data(config), "minilm").name == "minilm"


def test_auto_goes_by_the_language_that_the_model_will_meet_but_not_of_unlabelled_text():
    german = [f"Das Paket {n} ist immer noch nicht bei mir angekommen" for n in range(20)]
    met = dry_run(RunConfig(train_file=TRAIN, deployment_file=german))["backbone"]
    assert met["name"] == "multilingual-minilm" and "German" in met["reason"]
    assert dry_run(RunConfig(train_file=TRAIN, unlabelled=german))["backbone"]["name"] == "e5-base"


@pytest.mark.slow
def test_a_resumed_run_keeps_the_backbone_that_another_machine_chose(tmp_path):
    config = RunConfig(train_file=TRAIN, output_dir=tmp_path)
    assert dry_run(config)["backbone"]["name"] == "e5-base"
    begun = plan_run(dataclasses.replace(config, backbone="e5-small"))
    disk.write_json(begun.folder.config, begun.record("float32"))
    assert plan_run(config).identity == begun.identity


def test_auto_takes_the_large_backbone_on_an_accelerator(tmp_path):
    config = write(tmp_path / "a.csv", ["The parcel has still not arrived at my house"], 4000)
    choice = choose_backbone(dataclasses.replace(config, strategy="tpu"), load_run_data(config))
    assert (choice.name, choice.reason) == ("e5-base", "English text, and an accelerator")


def test_a_named_backbone_or_task_is_left_alone(tiny_bert):
    assert dry_run(RunConfig(task="demo"))["backbone"] == {"name": "minilm", "reason": None}
    named = dry_run(RunConfig(train_file=TRAIN, backbone=tiny_bert))["backbone"]
    assert named == {"name": str(tiny_bert), "reason": None}


@pytest.mark.parametrize(
    ("flags", "splits"),
    [
        ({}, {"train", "test"}),
        ({"train_on": "all"}, {"train"}),
        ({"train_on": "all", "test_file": DEV}, {"train", "test"}),
        ({"dev_file": DEV}, {"train", "dev"}),
        ({"select_by": "loss"}, {"train", "dev", "test"}),
        ({"head_start": "random"}, {"train", "dev", "test"}),
        ({"recipe": "paper"}, {"train", "dev", "test"}),
    ],
)
def test_small_data_loses_no_row_to_dev_and_no_row_is_on_two_sides(flags, splits, tiny_bert):
    config = RunConfig(train_file=TRAIN, backbone=tiny_bert, **flags)
    plan, loaded = plan_run(config), load_labelled(config)
    assert set(plan.data.splits) == splits
    said = dry_run(config)
    notes = [each["message"] for each in said["checks"] if each["check"] == "train_on"]
    assert (said["train_on"], bool(notes)) == (plan.settings.train_on, "dev" not in splits)
    assert all(f"makes {len(plan.data.splits['train'])}," in note for note in notes)
    assert sum(map(len, plan.data.splits.values())) == sum(map(len, loaded.splits.values()))
    rows, size = len(plan.data.splits["train"]), plan.settings.batch_size
    assert plan.settings.steps_per_epoch == -(-rows // size)


@pytest.mark.parametrize(
    ("rows", "classes", "updates"),
    [(16, 2, 40), (500, 3, 192), (1000, 3, 315), (3200, 3, 600), (3200, 77, 1200)],
)
def test_few_rows_and_many_classes_get_more_epochs(rows, classes, updates):
    config = RunConfig(task="demo", auxiliary="none")
    assert resolve(config, Facts(rows=rows, outputs=classes)).steps == updates


def test_a_dry_run_does_not_call_dev_small_if_it_is_trained_on():
    for train_on, is_small in ((None, False), ("train", True)):
        checks = dry_run(RunConfig(train_file=TRAIN, train_on=train_on))["checks"]
        assert any("dev split has only" in each["message"] for each in checks) == is_small


def test_the_length_follows_the_data(tmp_path, tiny_bert):
    lengths = []
    for words in (10, 150, 350, 600, 9000):
        config = write(tmp_path / "a.csv", ["word " * words], 20)
        lengths.append(
            plan_run(dataclasses.replace(config, backbone=tiny_bert)).settings.max_length
        )
    assert lengths == [128, 256, 512, 1024, 2048]


@pytest.mark.parametrize(
    ("table", "flags", "message"),
    [
        ("label,description\nbiling,Money\n", {}, "describes 'biling', but the labels are"),
        ("label,description\nbilling,Money\nBilling,Cash\n", {}, "twice"),
        ("label,description\nbilling,Money\n", {"head_start": "random"}, "does nothing"),
    ],
)
def test_descriptions_that_cannot_be_used_are_refused(table, flags, message, tmp_path, tiny_bert):
    (path := tmp_path / "labels.csv").write_text(table)
    with pytest.raises(InputError, match=message):
        plan_run(RunConfig(train_file=TRAIN, backbone=tiny_bert, label_descriptions=path, **flags))


def test_token_dropout_hides_its_share_of_a_rows_own_tokens_and_resumes_exactly():
    lengths = np.full(50, 44)
    streams = {"labelled": Stream(Tokens(np.ones(2200, "int32"), lengths, lengths), {})}
    flags = {"batch_size": 50, "seed": 0, "opening": 3, "token_dropout": 0.25}
    first, second = (b["padding_mask"] for b in training_batches(streams, **flags).take(2))
    assert np.all(first[:, :3]) and np.all(first[:, -1]) and np.any(first != second)
    assert np.mean(first[:, 3:-1]) == pytest.approx(0.75, abs=0.03)
    resumed = next(iter(training_batches(streams, **flags, start=1)))
    np.testing.assert_array_equal(resumed["padding_mask"], second)


@pytest.mark.slow
def test_the_embeddings_stay_and_the_kept_share_of_the_start_is_kept(make_trainer, tmp_path):
    moves = []
    for keep in (0, 0.75):
        run = make_trainer(
            train_file=TRAIN, max_steps=4, keep_start=keep, output_dir=tmp_path / str(keep)
        )
        encoder = run.model.encoder
        watched = [encoder.backbone.token_embedding.embeddings, encoder.blocks[0].weights[0]]
        before = [weight.numpy() for weight in watched]
        run.fit(Progress(quiet=True))
        moves.append([weight.numpy() - old for weight, old in zip(watched, before, strict=True)])
    assert not moves[0][0].any() and np.abs(moves[0][1]).max() > 1e-4
    np.testing.assert_allclose(moves[1][1], moves[0][1] / 4, atol=1e-7)


@pytest.mark.slow
def test_the_head_starts_less_sure_and_keeps_its_answers_on_skewed_classes(make_trainer, tmp_path):
    rows = pd.read_csv(TRAIN, sep="\t")
    rows = rows[(rows.label == "billing") | (rows.groupby("label").cumcount() < 12)]
    run = make_trainer(train_file=rows, train_on="all", output_dir=tmp_path)
    plan = run._plan
    texts = plan.data.splits["train"].take(run.start.rows).texts
    predictor = KerasPredictor(run.model, plan.data.task)
    outputs = predictor.outputs(predictor.tokenize(texts))
    weighted = run.start.fitted + np.log(plan.targets.class_weights)
    np.testing.assert_allclose(outputs, weighted / 5, atol=1e-3)

    found = calibrated(plan, predictor, run.start)
    np.testing.assert_array_equal(found(texts).decisions, weighted.argmax(1))
    unweighted = found.outputs(found.tokenize(texts)) * run.model.temperature
    np.testing.assert_allclose(unweighted, run.start.fitted / 5, atol=1e-3)
    at_start = plan.data.task.task_type.values(run.start.fitted)
    np.testing.assert_allclose(found(texts).values, at_start, atol=0.01)


@pytest.mark.parametrize(
    ("rows", "classes", "flags", "scale"),
    [
        (48, 6, {}, 0.2),
        (48, 6, {"epochs": 2}, 1),
        (770, 77, {}, 1),
        (10_000, 77, {}, 0.2),
        (10_000, 77, {"max_steps": 100}, 1),
        (48, 6, {"teacher": "runs/teacher", "unlabelled": ["a text"]}, 1),
    ],
)
def test_the_head_is_softened_only_where_it_will_grow_back(rows, classes, flags, scale):
    facts = Facts(rows=rows, outputs=classes, unlabelled_rows=500 * ("unlabelled" in flags))
    assert resolve(RunConfig(train_file=TRAIN, **flags), facts).head_scale == scale


def test_only_a_fitted_head_is_softened_and_by_default_only_for_one_class_a_row():
    config = RunConfig(task="demo")
    for facts in (Facts(rows=50, multi_label=True), Facts(rows=50, has_classes=False)):
        assert resolve(config, facts).head_scale == 1
    for flags in ({"recipe": "paper"}, {"head_start": "random"}):
        assert resolve(dataclasses.replace(config, **flags), Facts(rows=50)).head_scale == 1
        with pytest.raises(InputError, match="--head_scale does nothing"):
            dataclasses.replace(config, head_scale=0.5, **flags)


@pytest.mark.slow
def test_suggested_rows_play_no_part_in_the_cross_validated_scores(make_trainer, tmp_path):
    sheet = pd.read_csv(DEV, sep="\t").assign(row=1, prediction="billing")
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    config = RunConfig(train_file=[TRAIN, tmp_path / "sheet.csv"])
    write_records(load_run_data(config), tmp_path)
    assert read_records(tmp_path).labelled.splits["train"].train_only.sum() == len(sheet)

    run = make_trainer(train_file=config.train_file, max_steps=1, output_dir=tmp_path / "run")
    train = run._plan.data.splits["train"]
    assert set(sheet.text) <= set(train.texts[0])
    assert len(run.start.rows) > 100 and not set(sheet.text) & set(
        train.take(run.start.rows).texts[0]
    )


@pytest.mark.slow
def test_a_class_is_added_to_a_run_and_no_score_is_of_rows_that_it_learnt(
    tiny_bert, verifying_here, tmp_path
):
    rows, test = (pd.read_csv(path, sep="\t") for path in (TRAIN, DEV))
    old = RunConfig(
        train_file=rows[rows.label != "billing"],
        test_file=test[test.label != "billing"],
        backbone=tiny_bert,
        max_steps=2,
        output_dir=tmp_path / "old",
    )
    new = dataclasses.replace(
        old, train_file=rows, test_file=test, backbone=old.output_dir, output_dir=tmp_path / "new"
    )
    with verifying_here():
        _, run = (after_tf.fine_tune(config, quiet=True) for config in (old, new))
    assert "billing" in run.task.label_names and run.config["splits"]["train"] == len(rows)
    scored = pd.read_csv(tmp_path / "new" / "predictions" / "dev.csv")
    assert set(scored.label) == {"billing"} and run.metrics["dev"]["rows"] == len(scored)
    assert run.metrics["test"]["rows"] == len(test)

    for flags in ({"train_file": old.train_file}, {"train_on": "all"}):
        again = dataclasses.replace(new, test_file=None, output_dir=None, **flags)
        severities = {each.check: each.severity for each in plan_run(again).findings}
        assert severities["backbone_overlap"] == "warning"


@pytest.mark.slow
def test_three_rows_a_class_and_their_descriptions_make_a_good_model(tmp_path, verifying_here):
    """On a real sentence encoder, with codes for labels."""
    train, dev = (pd.read_csv(path, sep="\t") for path in (TRAIN, DEV))
    codes = {name: f"c{index}" for index, name in enumerate(sorted(set(train.label)))}
    train.groupby("label").head(3).replace(codes).to_csv(tmp_path / "train.csv", index=False)
    dev.replace(codes).to_csv(tmp_path / "test.csv", index=False)
    described = [(code, name.replace("_", " ")) for name, code in codes.items()]
    pd.DataFrame(described, columns=["label", "description"]).to_csv(tmp_path / "labels.csv")
    config = RunConfig(
        train_file=tmp_path / "train.csv",
        test_file=tmp_path / "test.csv",
        label_descriptions=tmp_path / "labels.csv",
        backbone="minilm",
        max_steps=4,
        output_dir=tmp_path / "run",
    )
    with verifying_here():
        run = after_tf.fine_tune(config, quiet=True)
    assert run.config["splits"] == {"train": 12, "test": 100}
    assert run.metrics["dev"]["cross_validated"] and run.metrics["dev"]["rows"] == 12
    assert run.metrics["test"]["accuracy"] > 0.7
    assert "label_descriptions" in run.config["data_fingerprints"]
