"""KerasNLP backbones that have no family, as small random presets."""

import functools
import io

import keras
import numpy as np
import pytest
import sentencepiece
import tensorflow as tf
from keras_nlp import models

import after_tf
from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import as_encoder, load_encoder, load_tokenizer
from after_tf.data.catalogue.named_tasks import DEMO_FOLDER
from after_tf.errors import InputError

TEXTS = ["my parcel is late, again.", "no.", "i was charged twice in may 東京"]
SIZES = {"num_layers": 2, "hidden_dim": 16, "intermediate_dim": 32, "max_sequence_length": 48}
BACKBONES = {
    "Electra": SIZES | {"num_heads": 2, "embedding_dim": 8},
    "Albert": SIZES | {"num_heads": 2, "embedding_dim": 8},
    "DebertaV3": SIZES | {"num_heads": 2, "bucket_size": 8},
    "FNet": SIZES,
}


def stock_tokenizer(name, tiny_bert):
    if name == "Electra":
        return models.ElectraTokenizer(str(tiny_bert / "vocab.txt"), lowercase=True)
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        input=DEMO_FOLDER / "auxiliary.txt",
        model_writer=model,
        model_type="bpe" if name == "FNet" else "unigram",
        vocab_size=150,
        control_symbols="[CLS],[SEP],[MASK],[PAD],<pad>",
        minloglevel=2,
    )
    return getattr(models, f"{name}Tokenizer")(model.getvalue())


@pytest.fixture(scope="module")
def preset(tiny_bert, tmp_path_factory):
    """Gives a class's checkpoint, and the backbone and tokenizer that it was saved from."""

    @functools.cache
    def write(name):
        folder, tokenizer = str(tmp_path_factory.mktemp(name)), stock_tokenizer(name, tiny_bert)
        keras.utils.set_random_seed(0)
        backbone = getattr(models, f"{name}Backbone")(
            tokenizer.vocabulary_size(), **BACKBONES[name]
        )
        backbone.set_weights([10 * w if w.ndim > 1 else w for w in backbone.get_weights()])
        backbone.save_to_preset(folder)
        tokenizer.save_to_preset(folder)
        return find_checkpoint(folder), backbone, tokenizer

    return write


@pytest.mark.parametrize("name", BACKBONES)
def test_a_saved_model_gives_each_row_what_keras_nlp_gives_it_alone(preset, name, tmp_path):
    checkpoint, backbone, stock = preset(name)
    assert (checkpoint.width, checkpoint.max_length, checkpoint.supports_lora) == (16, 48, False)
    encoder, tokenizer = load_encoder(checkpoint), load_tokenizer(checkpoint, 48)
    after_tf.AfterModel(encoder, 2, tokenizer=tokenizer).save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras")
    summaries = model.encoder(model.tokenizer(tf.constant(TEXTS)))

    prepare = getattr(models, f"{name}TextClassifierPreprocessor", None)
    prepare = (prepare or models.BertTextClassifierPreprocessor)(stock, sequence_length=48)
    for text, summary in zip(TEXTS, summaries, strict=True):
        output = backbone({key: prepare([text])[key] for key in backbone.input})
        pooled = encoder.pooler(output[:, 0]) if name == "DebertaV3" else output["pooled_output"]
        np.testing.assert_allclose(summary, pooled[0], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "precision", "pooling"),
    [
        ("Electra", "float32", "mean"),
        ("Albert", "mixed_bfloat16", "first"),
        ("DebertaV3", "mixed_bfloat16", "mean"),
        ("FNet", "mixed_bfloat16", "first"),
    ],
)
def test_dropout_follows_the_seed_and_gradients_are_dense(preset, name, precision, pooling):
    checkpoint = preset(name)[0]
    encoder = load_encoder(checkpoint, pooling=pooling)
    inputs = load_tokenizer(checkpoint, 48)(tf.constant(TEXTS))
    inputs = {key: tf.pad(x, [[0, 1], [0, 0]]) for key, x in inputs.items()}  # A row of no tokens.
    exact = encoder(inputs)
    encoder.dtype_policy = precision
    assert (np.abs(encoder(inputs) - exact).max() > 1e-4) == (precision != "float32")
    with tf.GradientTape() as tape:
        first = encoder(inputs, training=True, seed=tf.constant([0, 1]))
    again, other = (encoder(inputs, training=True, seed=tf.constant([0, n])) for n in (1, 2))
    assert np.array_equal(first, again) and not np.allclose(first, other)
    for gradient in tape.gradient(first, encoder.trainable_weights):
        assert isinstance(gradient, tf.Tensor) and np.isfinite(gradient).all()


@pytest.mark.slow
def test_a_preset_trains_in_static_shapes_and_exports(preset, tmp_path, verifying_here):
    checkpoint, backbone, _ = preset("DebertaV3")
    flags = {"max_steps": 2, "max_length": 32, "static_shapes": True, "frozen_layers": 0}
    config = after_tf.RunConfig(
        task="demo", backbone=checkpoint.folder, output_dir=tmp_path, **flags
    )
    with verifying_here():
        model = after_tf.fine_tune(config, quiet=True).load_model()
    trained = model.encoder.backbone.token_embedding.embeddings
    assert not np.array_equal(trained, backbone.token_embedding.embeddings)
    served = tf.saved_model.load(tmp_path / "saved_model").signatures["serving_default"]
    expected = tf.nn.softmax(model(model.tokenizer(tf.constant(TEXTS)))["task"])
    np.testing.assert_allclose(
        served(text=tf.constant(TEXTS))["probabilities"], expected, atol=1e-5
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: models.GPT2Backbone(20, 1, 2, 16, 32), "GPT2Backbone is a decoder"),
        (lambda: models.BartBackbone(20, 1, 2, 16, 32), "not a KerasNLP backbone that encodes"),
        (lambda: models.XLNetBackbone(20, 1, 2, 16, 32), "XLNet depend on the batch"),
    ],
)
def test_a_backbone_that_cannot_work_is_refused_as_it_is_and_as_a_preset(make, message, tmp_path):
    backbone = make()
    with pytest.raises(InputError, match=message):
        as_encoder(backbone)
    backbone.save_to_preset(str(tmp_path))
    with pytest.raises(InputError, match=message):
        load_encoder(find_checkpoint(str(tmp_path)))


def test_a_preset_whose_tokenizer_cannot_be_rebuilt_is_refused(preset, tmp_path):
    _, backbone, stock = preset("Albert")
    backbone.save_to_preset(str(tmp_path))
    with pytest.raises(InputError, match="has no tokenizer"):
        load_tokenizer(find_checkpoint(str(tmp_path)), 16)
    models.XLMRobertaTokenizer(stock.proto).save_to_preset(str(tmp_path))
    with pytest.raises(InputError, match="XLMRobertaTokenizer, which is not supported"):
        load_tokenizer(find_checkpoint(str(tmp_path)), 16)
