import shutil

import numpy as np
import pytest
import safetensors.numpy

from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import load_encoder
from after_tf.backbones.masked_lm import MaskedLMHead
from after_tf.backbones.saving import write_backbone


def weights(checkpoint):
    encoder, head = load_encoder(checkpoint), MaskedLMHead(checkpoint)
    return encoder, head, [*encoder.backbone.weights, *head.weights]


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta"])
def test_every_trained_weight_is_written_and_read_back(tiny_checkpoints, family, tmp_path):
    original, generator = tiny_checkpoints[family], np.random.default_rng(1)
    encoder, head, trained = weights(original)
    for weight in trained:
        weight.assign_add(generator.uniform(1, 2, weight.shape))
    write_backbone(original, encoder, head, tmp_path)
    shutil.copy(original.folder / "config.json", tmp_path)

    for written, read in zip(trained, weights(find_checkpoint(str(tmp_path)))[2], strict=True):
        np.testing.assert_allclose(read.numpy(), written.numpy(), atol=1e-6, err_msg=read.path)
    before, after = (
        {name: x.shape for name, x in safetensors.numpy.load_file(f / "model.safetensors").items()}
        for f in (original.folder, tmp_path)
    )
    assert after == before
    assert (tmp_path / "vocab.txt").read_bytes() == (original.folder / "vocab.txt").read_bytes()
