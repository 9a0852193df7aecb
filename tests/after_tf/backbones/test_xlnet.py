"""Against a small random XLNet that Transformers saved, with a vocabulary learnt from the demo."""

import base64
import io
import json
import shutil

import h5py
import keras_nlp
import numpy as np
import pytest
import safetensors.numpy
import sentencepiece
import tensorflow as tf

import after_tf
from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import load_encoder, load_tokenizer
from after_tf.data.batches import tokenize
from after_tf.data.catalogue.named_tasks import load_task
from after_tf.errors import InputError
from after_tf.serving.verification import query
from after_tf.tokenizers.models.model_proto import ModelProto
from tests.after_tf.tokenizers.parity import Case, ask_reference, assert_same_ids

pytestmark = pytest.mark.slow

DEMO = load_task("demo", None).splits["train"].texts[0]
FIRST = ["My parcel is late, again.", "No.", "I was charged twice in May. " * 4]
SECOND = ["It has not come.", "Was the parcel left at the right door?", "Refund it."]
AWKWARD = [
    "",
    "  ``Quoted''\tand\u00a0spaced\n out ",
    "Naïve façade, İstanbul, Straße: 東京 서울 ﬁne ½ 🙂🙂 x\u200by",
    "a literal <sep> and <mask>, at 1,000, or 3.50 £",
]


@pytest.fixture(scope="module")
def folder(reference, tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("xlnet"), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(DEMO),
        model_writer=model,
        vocab_size=500,
        control_symbols="<cls>,<sep>,<pad>,<mask>,<eod>",
        user_defined_symbols='<eop>,.,(,),",-,£',
        minloglevel=2,
    )
    proto = ModelProto.FromString(model.getvalue())
    request = {
        "vocabulary": [(piece.piece, piece.score) for piece in proto.pieces],
        "character_map": base64.b64encode(proto.normalizer_spec.precompiled_charsmap).decode(),
        "text": FIRST,
        "text_pair": SECOND,
    }
    (folder / "request.json").write_text(json.dumps(request))
    reference("xlnet.py", folder)
    return folder


@pytest.fixture(scope="module")
def parts(folder):
    checkpoint = find_checkpoint(str(folder))
    expected = dict(np.load(folder / "expected.npz"))
    return load_encoder(checkpoint), load_tokenizer(checkpoint, 128), expected


def test_inputs_have_xlnets_order_and_are_padded_on_the_left(parts):
    _, tokenizer, expected = parts
    for name, value in tokenizer(tf.constant(FIRST), tf.constant(SECOND)).items():
        np.testing.assert_array_equal(value, expected[name])
    assert expected["padding_mask"][1, 0] == 0


def test_token_ids_agree_with_transformers(folder, reference, tmp_path):
    texts = [text or "." for text in DEMO + AWKWARD]
    cases = [Case(folder, DEMO + AWKWARD, None, 48), Case(folder, texts, texts[::-1], 48)]
    for case, answer in ask_reference(reference, tmp_path, cases):
        assert_same_ids(case, answer)


def test_the_mean_agrees(folder, parts):
    _, tokenizer, expected = parts
    encoder = load_encoder(find_checkpoint(str(folder)), pooling="mean")
    found = encoder(tokenizer(tf.constant(FIRST), tf.constant(SECOND)))
    mean = expected["hidden"].mean(1, where=expected["padding_mask"][..., None] > 0)
    np.testing.assert_allclose(found, mean, atol=1e-5)


def test_outputs_agree_alone_and_in_batches_padded_on_either_side(parts):
    encoder, tokenizer, expected = parts
    for columns, name in (([FIRST, SECOND], "summary"), ([FIRST], "alone")):
        on_the_right = tokenize(tokenizer.encode, columns).padder()(np.arange(3))
        rows = [encoder(tokenizer(*(tf.constant([c[i]]) for c in columns)))[0] for i in range(3)]
        for found in (encoder(tokenizer(*map(tf.constant, columns))), encoder(on_the_right), rows):
            np.testing.assert_allclose(found, expected[name], atol=1e-5)


def test_every_gradient_agrees(parts):
    encoder, tokenizer, expected = parts
    weights = {"transformer.word_embedding.weight": encoder.embeddings}
    layers = {"sequence_summary.summary": encoder.pooler}
    for index, block in enumerate(encoder.blocks):
        prefix = f"transformer.layer.{index}."
        weights |= {f"{prefix}rel_attn.{name}": value for name, value in block.attention.items()}
        layers |= {
            f"{prefix}rel_attn.layer_norm": block.attention_norm,
            f"{prefix}ff.layer_1": block.widen,
            f"{prefix}ff.layer_2": block.narrow,
            f"{prefix}ff.layer_norm": block.feedforward_norm,
        }
    for name, layer in layers.items():
        weights[f"{name}.weight"], weights[f"{name}.bias"] = layer.weights
    assert {id(weight) for weight in weights.values()} == set(map(id, encoder.trainable_weights))
    with tf.GradientTape() as tape:
        summary = encoder(tokenizer(tf.constant(FIRST), tf.constant(SECOND)))
        loss = tf.reduce_sum(tf.reshape(summary, [-1]) * tf.linspace(-1.0, 1.0, tf.size(summary)))
    for name, gradient in tape.gradient(loss, weights).items():
        ours = tf.transpose(gradient) if weights[name].name == "kernel" else gradient
        np.testing.assert_allclose(ours, expected[name], atol=1e-4, rtol=1e-4, err_msg=name)


def test_keras_nlps_own_backbone_depends_on_the_batch():
    """Should this fail, its fault has been mended."""
    backbone = keras_nlp.models.XLNetBackbone(20, 1, 2, 16, 32)
    for weight in backbone.trainable_weights:
        weight.assign(tf.random.stateless_normal(weight.shape, [0, 0], stddev=0.3))
    ids = np.arange(12).reshape(2, 6)
    inputs = {"token_ids": ids, "segment_ids": 0 * ids, "padding_mask": (ids < 9).astype(int)}
    alone = backbone({name: value[:1] for name, value in inputs.items()})
    assert np.abs(backbone(inputs)[:1] - alone).max() > 1e-3


def test_a_cropped_row_keeps_both_closing_tokens(parts):
    _, tokenizer, _ = parts
    tokens = tokenize(tokenizer.encode, [FIRST])
    whole, cut = (tokens.padder(tokenizer.closing)([2], like) for like in (None, [1]))
    whole, cut = (each["token_ids"].numpy()[0].tolist() for each in (whole, cut))
    assert cut == whole[: tokens.lengths[1] - 2] + whole[-2:]


def test_weights_that_were_saved_for_tensorflow_load_and_count_in_the_fingerprint(
    folder, parts, tmp_path
):
    copy = shutil.copytree(folder, tmp_path / "copy")
    tensors = safetensors.numpy.load_file(copy / "model.safetensors")
    (copy / "model.safetensors").rename(copy / "pytorch_model.bin")
    with pytest.raises(InputError, match="Pickled weights are never loaded"):
        load_encoder(find_checkpoint(str(copy)))
    with h5py.File(copy / "tf_model.h5", "w") as file:
        for name, value in tensors.items():
            *scopes, leaf = name.replace(".", "/").split("/")
            if scopes[-1] == "layer_norm":
                leaf = {"weight": "gamma", "bias": "beta"}[leaf]
            elif leaf == "weight" and scopes[-1] != "word_embedding":
                leaf, value = "kernel", value.T
            path = "/".join(scopes).replace("layer/", "layer_._")
            file[f"{scopes[0]}/tfxl_net_lm_head_model/{path}/{leaf}:0"] = value
    checkpoint, (_, tokenizer, expected) = find_checkpoint(str(copy)), parts
    found = load_encoder(checkpoint)(tokenizer(tf.constant(FIRST)))
    np.testing.assert_allclose(found, expected["alone"], atol=1e-5)
    before = checkpoint.fingerprint
    with h5py.File(copy / "tf_model.h5", "r+") as file:
        file[f"{scopes[0]}/tfxl_net_lm_head_model/{path}/{leaf}:0"][...] += 1
    assert find_checkpoint(str(copy)).fingerprint != before


def test_the_paper_recipe_trains_in_static_shapes_and_exports(folder, tmp_path):
    flags = {"recipe": "paper", "max_steps": 2, "max_length": 32, "static_shapes": True}
    config = after_tf.RunConfig(task="demo", backbone=folder, output_dir=tmp_path, **flags)
    run = after_tf.fine_tune(config, quiet=True)
    names = ("batch_size", "warmup_steps", "weight_decay", "bias_correction", "shared_dropout")
    assert [run.config[name] for name in names] == [13, 0, 0, True, True]
    inputs = run.load_model().tokenizer(tf.constant(FIRST))
    tokens = {name: inputs[name].numpy().tolist() for name in ("token_ids", "padding_mask")}
    shouted, from_tokens = query(
        tmp_path / "saved_model",
        [
            {"signature": "serving_default", "inputs": {"text": [t.upper() for t in FIRST]}},
            {"signature": "serving_tokens", "inputs": tokens},
        ],
    )
    np.testing.assert_allclose(shouted["probabilities"], from_tokens["probabilities"], atol=1e-6)
