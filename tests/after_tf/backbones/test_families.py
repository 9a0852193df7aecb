import json
import os
import shutil
import subprocess
import sys

import keras
import keras_nlp
import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

from after_tf.backbones.checkpoint import SHORT_NAMES, find_checkpoint
from after_tf.backbones.families import load_encoder, load_tokenizer
from after_tf.errors import InputError

PUBLISHED = ["bert-tiny", "minilm"]
if os.environ.get("AFTER_TF_EXHAUSTIVE"):
    PUBLISHED += [
        "bert-base-uncased",
        "bert-base-cased",
        "distilbert/distilbert-base-uncased",
        "roberta-base",
        "e5-small",
        "multilingual-minilm",
        "xlm-roberta-base",
        "mpnet",
        "modernbert-base",
    ]
MASK = np.arange(40) < np.array([[17], [3], [40]])
INPUTS = {
    "token_ids": np.where(MASK, np.random.default_rng(0).integers(5, 200, MASK.shape), 1),
    "segment_ids": MASK & (np.arange(40) > 9),
    "padding_mask": MASK,
}


@pytest.fixture(scope="module")
def transformers_outputs(reference, tiny_checkpoints, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hidden")
    checkpoints = tiny_checkpoints | {name: find_checkpoint(name) for name in PUBLISHED}
    np.savez(folder / "inputs.npz", **INPUTS)
    reference("hidden_states.py", folder, *(each.folder for each in checkpoints.values()))
    return {
        name: (checkpoint, dict(np.load(folder / f"{index}.npz")))
        for index, (name, checkpoint) in enumerate(checkpoints.items())
    }


@pytest.fixture
def tiny_folder(tiny_bert, tmp_path):
    return shutil.copytree(tiny_bert, tmp_path / "tiny")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bert", "distilbert", "roberta", *PUBLISHED])
def test_hidden_states_and_poolings_agree_with_transformers(transformers_outputs, name):
    checkpoint, expected = transformers_outputs[name]
    encoder = load_encoder(checkpoint)
    inputs = {key: tf.constant(value.astype("int32")) for key, value in INPUTS.items()}
    if checkpoint.architecture.keras_nlp_class:
        hidden = encoder.backbone({key: inputs[key] for key in encoder.backbone.input})
        hidden = (hidden["sequence_output"] if isinstance(hidden, dict) else hidden).numpy()[MASK]
    else:
        hidden = encoder.layer_states(inputs)[-1]
    pooled = encoder.pooler(expected["hidden"][:, 0].astype("float32"))
    if checkpoint.architecture.pooler:
        pooled = expected["pooled"]
    # Transformers' own float32 states of ModernBERT are 7e-4 from its float64 ones.
    atol = 2e-3 if name == "modernbert-base" else 1e-4
    np.testing.assert_allclose(hidden, expected["hidden"][MASK], atol=atol)
    np.testing.assert_allclose(encoder(inputs), pooled, atol=atol)
    mean = expected["hidden"].mean(1, where=MASK[..., None])
    np.testing.assert_allclose(load_encoder(checkpoint, pooling="mean")(inputs), mean, atol=atol)


def test_a_checkpoint_is_found_and_described_without_tensorflow(tiny_checkpoints):
    script = """
import sys
from after_tf.backbones.checkpoint import find_checkpoint
for found in map(find_checkpoint, sys.argv[1:]):
    print(found.family, found.num_layers, found.width, found.max_length, found.pooling)
    assert found.supports_lora and not found.can_lowercase
assert not {"tensorflow", "keras"} & set(sys.modules)
"""
    command = [sys.executable, "-c", script, *(each.folder for each in tiny_checkpoints.values())]
    printed = subprocess.check_output(command, text=True, timeout=120).splitlines()
    assert printed == ["bert 2 32 512 None", "distilbert 2 32 512 None", "roberta 2 32 510 None"]


def test_the_older_names_of_layer_norms_are_read(tiny_checkpoints, tiny_folder):
    tensors = safetensors.numpy.load_file(tiny_checkpoints["bert"].folder / "model.safetensors")
    renamed = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): value
        for name, value in tensors.items()
    }
    safetensors.numpy.save_file(renamed, tiny_folder / "model.safetensors")
    norm = load_encoder(find_checkpoint(str(tiny_folder))).backbone.embeddings_layer_norm
    np.testing.assert_array_equal(norm.gamma, tensors["bert.embeddings.LayerNorm.weight"])
    np.testing.assert_array_equal(norm.beta, tensors["bert.embeddings.LayerNorm.bias"])


def test_a_cased_bert_is_not_lower_cased(tiny_folder):
    (tiny_folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": False}))
    tokenizer = load_tokenizer(find_checkpoint(str(tiny_folder)), 8, lowercase=True)
    assert tokenizer.tokenize(tf.constant(["PARCEL"])).to_list() == [[1]]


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
        ({"intermediate_size": 48}, "do not fit its config.json"),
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


@pytest.mark.slow
def test_a_hub_checkpoint_and_its_copy_have_one_fingerprint(tmp_path):
    published = find_checkpoint("bert-tiny")
    copy = find_checkpoint(str(shutil.copytree(published.folder, tmp_path / "copy")))
    assert published.fingerprint == copy.fingerprint != published.revision


@pytest.mark.slow
def test_a_revision_is_fetched_or_refused_by_name():
    published = find_checkpoint("bert-tiny")
    pinned = find_checkpoint(f"{SHORT_NAMES['bert-tiny']}@{published.revision}")
    assert (pinned.revision, pinned.fingerprint) == (published.revision, published.fingerprint)
    with pytest.raises(InputError, match="bert-tiny@absent"):
        find_checkpoint("bert-tiny@absent")


def test_a_folder_with_a_short_name_is_not_passed_over(tiny_folder, monkeypatch):
    monkeypatch.chdir(tiny_folder.parent)
    tiny_folder.rename("minilm")
    with pytest.raises(InputError, match=r"Write \./minilm"):
        find_checkpoint("minilm")
    assert find_checkpoint("./minilm").num_layers == 2


def test_an_unknown_name_lists_the_short_names():
    with pytest.raises(InputError, match=", ".join(SHORT_NAMES)):
        find_checkpoint("bert-huge")
