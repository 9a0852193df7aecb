"""`adapt`, and the backbone that it writes."""

import dataclasses

import numpy as np
import pytest
from after_tf.training.masked_loss import MaskedLoss

from after_tf import RunConfig
from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.saving import write_backbone
from after_tf.config.settings import resolve
from after_tf.data.catalogue.named_tasks import DEMO_FOLDER
from after_tf.errors import InputError
from after_tf.training import adaptation, pretraining
from after_tf.training.progress import Progress

CORPUS = DEMO_FOLDER / "auxiliary.txt"
TEXTS = CORPUS.read_text().splitlines()


def test_an_interrupted_run_resumes_and_writes_a_backbone_with_a_lower_loss(
    tmp_path, monkeypatch, reference
):
    flags = {"backbone": "bert-tiny", "max_steps": 16, "checkpoint_steps": 14, "max_length": 16}
    config = RunConfig(train_file=CORPUS, output_dir=tmp_path / "new", precision="float32", **flags)

    def interrupt(_, step, *__):
        if step == 15:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Progress, "update", interrupt)
        adaptation.adapt(config, [str(CORPUS)])
    with pytest.raises(InputError, match=r"no readable config\.json"):
        find_checkpoint(str(tmp_path / "new"))
    summary = adaptation.adapt(config, [str(CORPUS)])
    assert summary["resumed_from_step"] == 14 and summary["loss_after"] < summary["loss_before"]
    assert adaptation.adapt(config, [str(CORPUS)]) == summary

    model = MaskedLoss(find_checkpoint(summary["backbone"]), 16)
    tokens = pretraining.passages(model, adaptation._texts(config, [str(CORPUS)])[1])
    assert model.mean(tokens, 0) == pytest.approx(summary["loss_after"], abs=1e-4)
    inputs = {name: value.numpy() for name, value in tokens.padder()(np.arange(4)).items()}
    chosen = model.choose(inputs, np.random.default_rng(0))
    np.savez(tmp_path / "0.npz", **inputs, chosen=chosen)
    reference("masked_lm.py", tmp_path, summary["backbone"])
    theirs = np.load(tmp_path / "0.npy")
    np.testing.assert_allclose(model.token_losses(inputs, chosen), theirs, atol=1e-3)
    for change in ({"seed": 1}, {"output_dir": tmp_path}):
        with pytest.raises(InputError, match="left as it is"):
            adaptation.adapt(dataclasses.replace(config, **change), [str(CORPUS)])


@pytest.mark.parametrize("name", ["distilbert", "roberta-base"])
def test_a_backbone_is_written_as_it_was_read(name, tmp_path):
    original = find_checkpoint(name)
    model = MaskedLoss(original, 16)
    write_backbone(original, model.encoder, model.head, tmp_path)
    before = original.tensors()
    after = dataclasses.replace(original, folder=tmp_path).tensors()
    assert set(before) - set(after) <= {"embeddings.position_ids", "vocab_projector.weight"}
    assert all(np.abs(value - before[key]).max() < 1e-6 for key, value in after.items())
    (tmp_path / "model.safetensors").unlink()


def test_long_texts_are_kept_whole_and_masked_as_bert_was():
    model = MaskedLoss(find_checkpoint("bert-tiny"), 42)
    tokens = pretraining.passages(model, [" ".join(TEXTS), "\u200b"])
    own = tokens.ids.numpy()[~np.isin(tokens.ids, model.tokenizer.special_ids)]
    assert own.tolist() == model.tokenizer.tokenize([" ".join(TEXTS)]).to_list()[0]
    config = RunConfig(train_file=CORPUS, batch_size=len(tokens))
    settings = resolve(config, rows=len(tokens), width=128, longest=512)
    inputs, places, answers = pretraining.Pretrainer(model, tokens, settings, "float32").batch(0)
    seen = inputs["token_ids"][inputs["padding_mask"] > 0][places]
    shares = len(answers) / len(own), np.mean(seen == model.mask_id), np.mean(seen == answers)
    np.testing.assert_allclose(shares, (0.15, 0.8, 0.1), atol=0.03)
