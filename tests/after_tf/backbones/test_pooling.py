import json
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf

from after_tf import AfterModel
from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import load_encoder, load_tokenizer
from after_tf.backbones.lora import enable_lora
from after_tf.backbones.packed.packing import pack
from after_tf.errors import InputError
from after_tf.serving.allowed_ops import forbidden_ops

TEXTS = tf.constant(["My parcel is late, again.", "", "I was charged twice. " * 4])


@pytest.fixture(scope="module")
def mean(tiny_checkpoints):
    checkpoint = tiny_checkpoints["bert"]
    encoder = load_encoder(checkpoint, dropout=0, pooling="mean")
    return encoder, load_tokenizer(checkpoint, 32)(TEXTS)


@pytest.mark.slow
def test_the_mean_and_its_gradient_are_the_same_in_static_shapes_under_xla(mean):
    encoder, inputs = mean

    def forward_and_back(inputs):
        with tf.GradientTape() as tape:
            summary = encoder(inputs, training=True, seed=tf.constant([0, 0]))
            loss = tf.reduce_sum(tf.sin(summary[:3]))
        return summary[:3], tape.gradient(loss, encoder.backbone.token_embedding.embeddings)

    filled = {name: tf.pad(x, [[0, 1], [0, 5]]) for name, x in inputs.items()}
    filled["packing"] = vars(pack(filled["padding_mask"], few_shapes=False, at_least=(128, 6)))
    compiled = tf.function(forward_and_back, jit_compile=True, autograph=False)
    for found, expected in zip(compiled(filled), forward_and_back(inputs), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_pooling_is_saved_and_exported(mean, tmp_path):
    encoder, inputs = mean
    AfterModel(encoder, 2).save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras").encoder
    np.testing.assert_array_equal(loaded(inputs), encoder(inputs))
    assert not loaded.pooler.trainable
    archive, spec = keras.export.ExportArchive(), tf.TensorSpec([None, None], tf.int32)
    archive.add_endpoint("serve", lambda inputs: loaded(inputs), [dict.fromkeys(inputs, spec)])
    archive.write_out(str(tmp_path / "export"), verbose=False)
    assert forbidden_ops(tmp_path / "export") == []


def test_lora_leaves_an_unused_pooler_frozen(tiny_checkpoints):
    encoder = load_encoder(tiny_checkpoints["distilbert"], pooling="mean")
    enable_lora(encoder, 2, seed=0)
    assert {w.name for w in encoder.trainable_weights} == {"lora_kernel_a", "lora_kernel_b", "bias"}
    assert not encoder.pooler.trainable_weights


def test_an_unknown_pooling_is_refused(tiny_checkpoints):
    with pytest.raises(InputError, match="max is not one of first, mean"):
        load_encoder(tiny_checkpoints["bert"], pooling="max")


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}, "mean"),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, "first"),
        ({"pooling_mode": "mean"}, "mean"),
        ({"pooling_mode_max_tokens": True, "pooling_mode_mean_tokens": True}, None),
        ({"pooling_mode_max_tokens": True}, None),
        ([1], None),
    ],
)
def test_a_checkpoint_names_its_pooling_and_keeps_its_fingerprint(
    tiny_bert, tmp_path, config, expected
):
    folder = shutil.copytree(tiny_bert, tmp_path / "copy")
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps(config))
    modules = [{"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"}]
    (folder / "modules.json").write_text(json.dumps(modules))
    checkpoint = find_checkpoint(str(folder))
    assert checkpoint.pooling == expected
    assert checkpoint.fingerprint == find_checkpoint(str(tiny_bert)).fingerprint


@pytest.mark.slow
def test_minilm_was_trained_for_the_mean():
    assert [find_checkpoint(name).pooling for name in ("minilm", "bert-tiny")] == ["mean", None]
