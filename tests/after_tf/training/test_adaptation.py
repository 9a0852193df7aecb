"""`adapt`, and the backbone that it writes."""

import dataclasses
import json
import shutil

import numpy as np
import pytest
import tensorflow as tf

from after_tf import RunConfig
from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import load_tokenizer
from after_tf.data.catalogue.named_tasks import DEMO_FOLDER
from after_tf.data.masking import Masker, passages
from after_tf.data.run_data import load_labelled
from after_tf.errors import InputError
from after_tf.models.objectives.masked_lm import MaskedLanguageModel
from after_tf.training import adaptation
from after_tf.training.plan import plan_run
from after_tf.training.progress import Progress

CORPUS = DEMO_FOLDER / "auxiliary.txt"
TEXTS = CORPUS.read_text().splitlines()
FLAGS = {"max_steps": 16, "checkpoint_steps": 7, "max_length": 16, "precision": "float32"}


@pytest.fixture(scope="module")
def adapted(tiny_bert, tmp_path_factory):
    """The configuration and the summary of a run that was interrupted, and then resumed."""
    folder = tmp_path_factory.mktemp("adapted") / "new"
    config = RunConfig(train_file=CORPUS, backbone=tiny_bert, output_dir=folder, **FLAGS)

    def interrupt(_, step, *__):
        if step == 15:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Progress, "update", interrupt)
        adaptation.adapt(config, [str(CORPUS)])
    with pytest.raises(InputError, match=r"no readable config\.json"):
        find_checkpoint(str(folder))
    return config, adaptation.adapt(config, [str(CORPUS)])


@pytest.fixture(scope="module")
def written(adapted):
    """The model in the new folder, and the held-out batches."""
    config, summary = adapted
    checkpoint = find_checkpoint(summary["backbone"])
    tokenizer = load_tokenizer(checkpoint, 16)
    tokens = passages(tokenizer, adaptation._texts(config, [str(CORPUS)])[1])
    return MaskedLanguageModel(checkpoint), list(Masker(tokenizer, tokens).for_scoring(0))


@pytest.mark.slow
def test_an_interrupted_run_resumes_and_writes_a_backbone_with_a_lower_loss(adapted, written):
    (_, summary), (model, batches) = adapted, written
    assert summary["resumed_from_step"] == 14
    assert summary["loss_after"] < summary["loss_before"] - 1e-3
    assert model.mean_loss(batches) == pytest.approx(summary["loss_after"], abs=1e-4)


@pytest.mark.slow
def test_the_command_knows_a_finished_folder_and_refuses_any_other(adapted, run_command, tiny_bert):
    config, summary = adapted
    flags = [f"--{name}={value}" for name, value in FLAGS.items()]
    flags += [f"--corpus={CORPUS}", f"--backbone={tiny_bert}", f"--output_dir={config.output_dir}"]
    printed = run_command("adapt", *flags)
    assert json.loads(printed.out) == summary
    assert f"Train with --backbone={config.output_dir}" in printed.err
    for change in ({"seed": 1}, {"output_dir": config.output_dir.parent}):
        with pytest.raises(InputError, match="left as it is"):
            adaptation.adapt(dataclasses.replace(config, **change), [str(CORPUS)])


def test_transformers_reads_the_backbone_and_has_its_losses(adapted, written, reference, tmp_path):
    model, (batch, *_) = written
    masked = batch["masked"]
    np.savez(tmp_path / "0.npz", **batch | {"token_ids": batch["answers"], "chosen": masked})
    reference("masked_lm.py", tmp_path, adapted[1]["backbone"])
    batch = tf.nest.map_structure(tf.constant, batch)
    (ours,) = model.objectives[0].measure(model(batch), batch)
    np.testing.assert_allclose(ours[masked], np.load(tmp_path / "0.npy"), atol=1e-4)


def test_long_texts_are_kept_whole_and_masked_as_bert_was(tiny_bert):
    tokenizer = load_tokenizer(find_checkpoint(str(tiny_bert)), 42)
    tokens = passages(tokenizer, [" ".join(TEXTS), "\u200b"])
    own = tokens.ids.numpy()[~np.isin(tokens.ids, tokenizer.special_ids)]
    assert own.tolist() == tokenizer.tokenize([" ".join(TEXTS)]).to_list()[0]
    batch = next(Masker(tokenizer, tokens).for_training(len(tokens), seed=0, start=0))
    seen, answers = (batch[name][batch["masked"]] for name in ("token_ids", "answers"))
    shares = len(answers) / len(own), np.mean(seen == tokenizer.mask_id), np.mean(seen == answers)
    np.testing.assert_allclose(shares, (0.15, 0.8, 0.1), atol=0.03)


def test_batches_from_a_later_update_on_are_those_of_an_unbroken_run(tiny_bert):
    tokenizer = load_tokenizer(find_checkpoint(str(tiny_bert)), 16)
    masker = Masker(tokenizer, passages(tokenizer, TEXTS[:5]))
    unbroken, resumed = (masker.for_training(2, seed=0, start=start) for start in (0, 3))
    for _ in range(3):
        next(unbroken)
    for _ in range(6):
        np.testing.assert_equal(next(resumed), next(unbroken))


def test_a_later_run_is_scored_on_unseen_rows_or_says_how_many_were_not(adapted, tmp_path):
    config, summary = adapted
    seen = adaptation._texts(config, [str(CORPUS)])[0][:40]
    labels = load_labelled(RunConfig(task="demo")).task.label_names

    def plan(new, backbone=summary["backbone"]):
        texts = [*seen, *(f"Something new, number {n}" for n in range(new))]
        test = texts, [labels[n % 4] for n in range(len(texts))]
        train = DEMO_FOLDER / "train.tsv"
        found = plan_run(RunConfig(train_file=train, test_file=test, backbone=backbone))
        return len(found.data.splits["test"]), {f.check: f.count for f in found.findings}

    rows, counts = plan(new=30)
    assert (rows, counts["seen_left_out"]) == (30, 40)
    rows, counts = plan(new=4)
    assert (rows, counts["backbone_overlap"]) == (44, 40)

    earlier = shutil.copytree(summary["backbone"], tmp_path / "earlier")
    (earlier / "training_hashes.npy").unlink()
    assert "backbone_unrecorded" in plan(30, earlier)[1]
    adaptation.adapt(dataclasses.replace(config, output_dir=earlier), [str(CORPUS)])
    assert plan(30, earlier)[0] == 30


def test_the_dev_texts_of_a_labelled_file_are_kept_out_of_the_corpus(adapted, tmp_path):
    labelled = load_labelled(RunConfig(task="demo"))
    (tmp_path / "all.txt").write_text("\n".join([*TEXTS, *labelled.splits["dev"].texts[0]]))
    train, held_out = adaptation._texts(adapted[0], [str(tmp_path / "all.txt")], labelled)
    assert {*train, *held_out} == set(TEXTS)


def test_the_command_takes_the_labelled_rows_from_the_flags_of_train(
    run_command, tiny_bert, tmp_path
):
    dev = DEMO_FOLDER / "dev.tsv"
    flags = f"--corpus={dev}", f"--backbone={tiny_bert}", f"--output_dir={tmp_path}"
    files = f"--train_file={DEMO_FOLDER}/train.tsv", f"--dev_file={dev}"
    assert "is a dev or test text" in run_command("adapt", *flags, *files, status=2).err
    assert "without --train_file" in run_command("adapt", *flags, files[1], status=2).err
