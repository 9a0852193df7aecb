import json
import shutil

import keras
import keras_nlp
import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

from after_tf.backbones.checkpoint import SHORT_NAMES, find_checkpoint
from after_tf.backbones.families import load_encoder, load_tokenizer
from after_tf.errors import InputError

NAMES = [
    "bert-tiny",
    "minilm",
    "bert-base-uncased",
    "bert-base-cased",
    "distilbert",
    "roberta-base",
]


@pytest.fixture(scope="module")
def transformers_outputs(reference, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hidden")
    reference("hidden_states.py", folder, *(find_checkpoint(name).folder for name in NAMES))
    return {name: dict(np.load(folder / f"{i}.npz")) for i, name in enumerate(NAMES)}


@pytest.fixture
def tiny_folder(tmp_path):
    return shutil.copytree(find_checkpoint("bert-tiny").folder, tmp_path / "tiny")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("name", NAMES)
def test_hidden_states_agree_with_transformers(transformers_outputs, name):
    expected = transformers_outputs[name]
    encoder = load_encoder(find_checkpoint(name))
    inputs = {key: tf.constant(expected[key], tf.int32) for key in encoder.backbone.input}
    hidden = encoder.backbone(inputs)
    if isinstance(hidden, dict):
        hidden, pooled = hidden["sequence_output"], expected["pooled"]
    else:
        pooled = encoder.pooler(expected["hidden"][:, 0].astype("float32"))
    real = expected["padding_mask"] == 1
    np.testing.assert_allclose(hidden.numpy()[real], expected["hidden"][real], atol=1e-4)
    np.testing.assert_allclose(encoder(inputs), pooled, atol=1e-4)


def test_a_missing_pooler_is_drawn_from_the_seed(tiny_folder):
    path = tiny_folder / "model.safetensors"
    tensors = {k: v for k, v in safetensors.numpy.load_file(path).items() if "pooler" not in k}
    safetensors.numpy.save_file(tensors, path)
    checkpoint = find_checkpoint(str(tiny_folder))
    a, b, c = (load_encoder(checkpoint, seed=seed).pooler.kernel.numpy() for seed in (1, 1, 2))
    assert (a == b).all() and (a != c).any()


def test_a_keras_nlp_preset_gives_its_own_outputs_and_strips_accents(tmp_path):
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "naive", "plot"]
    backbone = keras_nlp.models.BertBackbone(7, 2, 2, 16, 32, max_sequence_length=16)
    backbone.save_to_preset(str(tmp_path))
    keras_nlp.models.BertTokenizer(vocabulary, lowercase=True).save_to_preset(str(tmp_path))
    checkpoint = find_checkpoint(str(tmp_path))
    inputs = load_tokenizer(checkpoint, checkpoint.max_length)(tf.constant(["Naïve plot"]))
    assert inputs["token_ids"].numpy().tolist() == [[2, 5, 6, 3]]
    encoder = load_encoder(checkpoint, dropout=0.3)
    np.testing.assert_allclose(encoder(inputs), backbone(inputs)["pooled_output"], atol=1e-5)
    assert (encoder.activation, encoder.backbone.dropout) == ("gelu_tanh", 0.3)


def test_the_checkpoints_activation_and_epsilon_survive_saving(tiny_folder):
    edit_config(tiny_folder, hidden_act="relu", layer_norm_eps=1e-3)
    encoder = load_encoder(find_checkpoint(str(tiny_folder)))
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(encoder))
    layer = copy.backbone.transformer_layers[1]
    assert layer._feedforward_intermediate_dense.activation is keras.activations.relu
    assert layer._feedforward_layer_norm.epsilon == 1e-3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "gpt2"}, "supported types are bert, distilbert, roberta"),
        ({"position_embedding_type": "relative_key"}, "relative positions"),
        ({"hidden_act": "swish"}, "activation swish"),
        ({"num_hidden_layers": 3}, "lacks the weight encoder.layer.2"),
        ({"intermediate_size": 64}, "do not fit its config.json"),
    ],
)
def test_a_checkpoint_that_would_be_misread_is_refused(tiny_folder, changes, message):
    edit_config(tiny_folder, **changes)
    with pytest.raises(InputError, match=message):
        load_encoder(find_checkpoint(str(tiny_folder)))


def test_pickled_weights_are_not_loaded(tiny_folder):
    (tiny_folder / "model.safetensors").rename(tiny_folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="Pickled weights are never loaded"):
        load_encoder(find_checkpoint(str(tiny_folder)))


def test_a_folders_revision_follows_its_contents(tiny_folder):
    before = find_checkpoint(str(tiny_folder)).revision
    assert (
        find_checkpoint(str(tiny_folder.rename(tiny_folder.with_name("moved")))).revision == before
    )
    edit_config(tiny_folder.with_name("moved"), layer_norm_eps=1e-3)
    assert find_checkpoint(str(tiny_folder.with_name("moved"))).revision != before


def test_a_hub_checkpoint_and_its_copy_have_one_fingerprint(tiny_folder):
    published, copy = find_checkpoint("bert-tiny"), find_checkpoint(str(tiny_folder))
    assert published.fingerprint == copy.fingerprint != published.revision


def test_a_folder_with_a_short_name_is_not_passed_over(tiny_folder, monkeypatch):
    monkeypatch.chdir(tiny_folder.parent)
    tiny_folder.rename("minilm")
    with pytest.raises(InputError, match=r"Write \./minilm"):
        find_checkpoint("minilm")
    assert find_checkpoint("./minilm").num_layers == 2


def test_an_unknown_name_lists_the_short_names():
    with pytest.raises(InputError, match=", ".join(SHORT_NAMES)):
        find_checkpoint("bert-huge")
