"""Each kind of encoder and tokenizer, converted and compared with the model it came from."""

import collections
import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import tokenizers
from keras_nlp import models

import after_tf
from after_tf import AfterModel, InputError
from after_tf.backbones.packed.modernbert_encoder import ModernBertEncoder
from after_tf.backbones.packed.mpnet_encoder import MPNetEncoder
from after_tf.backbones.packed.packed_encoder import PackedEncoder
from after_tf.backbones.packed.xlnet_encoder import XLNetEncoder
from after_tf.data.task import Task
from after_tf.errors import ExportError
from after_tf.inference.keras_predictor import KerasPredictor
from after_tf.inference.onnx_predictor import OnnxPredictor
from after_tf.serving.onnx.folder import OnnxFolder
from after_tf.serving.onnx.quantization import quantize
from after_tf.serving.onnx.tokenizer_json import tokenizer_json
from after_tf.tasks import TASK_TYPES
from after_tf.tokenizers.kinds import read_tokenizer
from after_tf.training import onnx_exporting
from tests.after_tf.tokenizers.parity import download
from tests.after_tf.tokenizers.test_token_ids import AWKWARD, MULTILINGUAL, mixtures

pytestmark = pytest.mark.slow

TEXTS = ["no", "my parcel is late", "I was charged twice, and nobody answers. " * 3, "why? 東京"]
SIZES = {"num_layers": 2, "num_heads": 2, "width": 16, "inner": 24, "dropout": 0.0}
TWEETS = ["@ann", "a@b.c", "é@ann_é", "HTTP://t.co/é", "www.x", "éwww.x", "https://a\u2003b", '"']


def in_windows_with_lora(size):
    windows = {"length": 16, "opening": 1, "closing": 1}
    encoder = PackedEncoder(models.BertBackbone(size, 2, 2, 16, 24), "gelu", windows=windows)
    encoder.add_adapters(2)
    return encoder


def mpnet(size):
    return MPNetEncoder(models.RobertaBackbone(size, 2, 2, 16, 24), pooling="mean")


def modernbert(size):
    rotary = {"local_layers": [1], "reach": 3, "global_base": 1000, "local_base": 100}
    settings = {"max_length": 48, "activation": "gelu", "layer_norm_epsilon": 1e-5}
    return ModernBertEncoder(vocabulary_size=size, **SIZES, **rotary, **settings)


def xlnet(size):
    return XLNetEncoder(vocabulary_size=size, **SIZES, activation="gelu", epsilon=1e-12)


def electra(size):
    return models.ElectraBackbone(size, 1, 2, 16, 8, 24)


def trained(tiny_bert, encoder, task_type="classification", columns=("a",)):
    labels = () if task_type == "regression" else ("nein", "ja ✓", "x")
    task = Task("t", TASK_TYPES[task_type], columns, "label", labels, ("accuracy",))
    tokenizer = read_tokenizer(tiny_bert, 48)
    model = AfterModel(
        encoder(tokenizer.vocabulary_size), task.num_outputs, task_type, tokenizer=tokenizer
    )
    generator = np.random.default_rng(0)
    for weight in model.weights:
        if weight.dtype == "float32":
            weight.assign(generator.normal(weight.name == "gamma", 0.2, weight.shape))
    return KerasPredictor(model, task)


@pytest.mark.parametrize(
    ("encoder", "task_type", "columns"),
    [
        (in_windows_with_lora, "classification", ("a", "b")),
        (mpnet, "multi_label", ("a",)),
        (modernbert, "regression", ("a",)),
        (xlnet, "classification", ("a", "b")),
        (electra, "classification", ("a",)),
    ],
)
def test_an_encoder_answers_as_in_keras(tiny_bert, tmp_path, encoder, task_type, columns):
    model, folder = trained(tiny_bert, encoder, task_type, columns), OnnxFolder(tmp_path)
    texts = [TEXTS, TEXTS[::-1]][: len(columns)]
    graph, exported = onnx_exporting.write_verified(model, folder, texts)
    expected = model(texts).values
    assert expected.std(0).max() > 1e-3
    np.testing.assert_allclose(exported(texts).values, expected, atol=1e-5)
    if encoder is not electra:
        ops = collections.Counter(node.op_type for node in graph.graph.node)
        assert (ops["Gelu"], ops["ReduceMean"]) == (2, 0), "an activation or a norm is not fused"

    quantize(graph)
    folder.model.write_bytes(graph.SerializeToString())
    rounded = OnnxPredictor(folder, model.task)
    together = rounded(texts).values
    assert 0 < np.abs(together - expected).max() < 0.03
    alone = [rounded([[column[row]] for column in texts]).values[0] for row in range(len(TEXTS))]
    np.testing.assert_allclose(alone, together, atol=1e-5)


def test_a_tokenizer_that_gives_other_ids_fails_verification(tiny_bert, tmp_path, monkeypatch):
    def cased(tokenizer):
        return tokenizer_json(tokenizer) | {"normalizer": None}

    monkeypatch.setattr(onnx_exporting, "tokenizer_json", cased)
    with pytest.raises(ExportError, match=r"gives 'I was charged.* other ids"):
        onnx_exporting.write_verified(trained(tiny_bert, mpnet), OnnxFolder(tmp_path), [TEXTS])


def assert_same_ids(tokenizer, texts):
    written = tokenizers.Tokenizer.from_str(json.dumps(tokenizer_json(tokenizer))).compile()
    for columns, rows in (([texts], texts), ([texts, texts[::-1]], None)):
        rows = rows or list(zip(*columns, strict=True))
        ids, segments = (part.to_list() for part in tokenizer.encode(*map(tf.constant, columns)))
        found = zip(rows, written.encode_batch(rows, padding=None), ids, segments, strict=True)
        assert not [row for row, e, *ours in found if [e.ids, e.type_ids] != ours][:3]


@pytest.mark.parametrize(
    "checkpoint",
    [
        "google-bert/bert-base-uncased",
        "FacebookAI/roberta-base",
        "sentence-transformers/all-mpnet-base-v2",
        "answerdotai/ModernBERT-base",
        MULTILINGUAL,
    ],
)
def test_a_published_tokenizer_keeps_its_ids(checkpoint):
    assert_same_ids(read_tokenizer(download(checkpoint), 25), mixtures(AWKWARD, 500))


def test_xlnets_tokenizer_keeps_its_ids(tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "stored/0.4.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    tokenizer = after_tf.load(tmp_path / "runs/xlnet").load_model().tokenizer
    usual = [text for text in AWKWARD if text not in ("\x00", "▁")]  # As the manual says.
    assert_same_ids(tokenizer, mixtures([*usual, "``", "''", *TEXTS], 500))


def test_a_prefix_and_the_normalising_of_tweets_are_carried(tiny_bert):
    tokenizer = read_tokenizer(tiny_bert, 40).with_prefix("order: ")
    tokenizer.normalize_tweets = True
    assert_same_ids(tokenizer, mixtures([*TWEETS, " ", "\n", "\v", "late"], 500))


def test_the_marking_of_entities_is_refused(tiny_bert):
    tokenizer = read_tokenizer(tiny_bert, 40)
    tokenizer.marks_entity = True
    with pytest.raises(InputError, match="cannot carry the marking of entities"):
        tokenizer_json(tokenizer)
