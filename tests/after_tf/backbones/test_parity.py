"""Small random checkpoints against Transformers, on a batch whose mask has holes."""

import os
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf

from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import load_encoder
from after_tf.backbones.lora import enable_lora
from after_tf.backbones.masked_lm import MaskedLMHead
from after_tf.backbones.packed.packing import pack
from after_tf.backbones.saving import write_backbone
from after_tf.models.after_model import AfterModel
from after_tf.serving.allowed_ops import forbidden_ops
from after_tf.tokenizers.kinds import bert

pytestmark = pytest.mark.slow

OWN_ENCODERS = ["mpnet", "modernbert"]
WITH_HEADS = [*OWN_ENCODERS, "xlm-roberta"]
COLUMNS = np.arange(140)  # MPNet tells distances apart up to 128.
ROWS = np.array([[17], [3], [140], [40]]) > COLUMNS
INPUTS = {
    "token_ids": np.where(ROWS, np.random.default_rng(0).integers(5, 60, ROWS.shape), 1),
    "segment_ids": ROWS & (COLUMNS > 9),
    "padding_mask": ROWS & ~np.isin(COLUMNS, [1, 6, 7, 30]),
}
INPUTS = {name: value.astype("int32") for name, value in INPUTS.items()}
SEED = np.array([1, 2], "int32")


@pytest.fixture(scope="module")
def root(reference, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parity")
    np.savez(folder / "inputs.npz", **INPUTS)
    reference("families.py", folder)
    return folder


def load(folder, **options):
    return load_encoder(find_checkpoint(str(folder)), **{"dropout": 0, "pooling": "mean"} | options)


def output_and_gradients(encoder, pooling, inputs, seed):
    """Without the pooler, which these checkpoints lack."""
    with tf.GradientTape() as tape:
        if pooling == "first":
            output = encoder.summary_states(inputs, seed)
        else:
            output = encoder(inputs, training=seed is not None, seed=seed)
        loss = tf.reduce_sum(tf.reshape(output, [-1]) * tf.linspace(-1.0, 1.0, tf.size(output)))
    return output, tape.gradient(loss, encoder.trainable_weights)


def assert_agrees(folder, pooling, output, gradients):
    np.testing.assert_allclose(output, np.load(folder / "expected.npz")[pooling], atol=2e-5)
    for ours, theirs in zip(gradients, load(folder / pooling).trainable_weights, strict=True):
        tolerance = 1e-4 * max(np.abs(theirs.numpy()).max(), 0.1)
        np.testing.assert_allclose(ours, theirs.numpy(), atol=tolerance, err_msg=theirs.path)


@pytest.mark.parametrize("pooling", ["first", "mean"])
@pytest.mark.parametrize("family", [*WITH_HEADS, "xlnet"])
def test_outputs_and_gradients_agree(root, family, pooling):
    found = output_and_gradients(load(root / family), pooling, INPUTS, None)
    assert_agrees(root / family, pooling, *found)


@pytest.mark.parametrize("family", OWN_ENCODERS)
def test_the_training_pass_agrees_and_leaves_no_sum_to_thread_timing(root, family):
    encoder = load(root / family)
    step = tf.function(lambda: output_and_gradients(encoder, "mean", INPUTS, SEED), autograph=False)
    assert_agrees(root / family, "mean", *step())
    operations = step.get_concrete_function().graph.get_operations()
    assert max(len(op.inputs) for op in operations if op.type == "AddN") == 2


@pytest.mark.parametrize("family", [*OWN_ENCODERS, "xlnet"])
def test_static_shapes_agree(root, family):
    """XLA takes seconds to compile each, so it does so only with AFTER_TF_EXHAUSTIVE."""
    encoder = load(root / family)
    packing = pack(INPUTS["padding_mask"], few_shapes=False, at_least=(256, 3))
    inputs, step, seed = INPUTS | {"packing": vars(packing)}, output_and_gradients, None
    if os.environ.get("AFTER_TF_EXHAUSTIVE"):
        step, seed = tf.function(step, jit_compile=True, autograph=False), SEED
    assert_agrees(root / family, "first", *step(encoder, "first", inputs, seed))


@pytest.mark.parametrize("family", WITH_HEADS)
def test_the_masked_lm_agrees_and_is_written_back(root, family, tmp_path):
    checkpoint, expected = (
        find_checkpoint(str(root / family)),
        np.load(root / family / "expected.npz"),
    )
    encoder, head = load(root / family), MaskedLMHead(checkpoint)
    states = encoder.layer_states(INPUTS)[-1]
    np.testing.assert_allclose(states, expected["hidden"], atol=2e-5)
    answers = INPUTS["token_ids"][INPUTS["padding_mask"] > 0]
    np.testing.assert_allclose(head.losses(encoder, states, answers), expected["losses"], atol=1e-4)

    trained = [*encoder.trainable_weights, *head.weights]
    for weight in trained:
        weight.assign_add(np.ones(weight.shape))
    write_backbone(checkpoint, encoder, head, tmp_path)
    shutil.copy(checkpoint.folder / "config.json", tmp_path)
    read = [
        *load(tmp_path).trainable_weights,
        *MaskedLMHead(find_checkpoint(str(tmp_path))).weights,
    ]
    for before, after in zip(trained, read, strict=True):
        np.testing.assert_allclose(after.numpy(), before.numpy(), atol=1e-6)


@pytest.mark.parametrize(("family", "lowest"), [("mpnet", 5), ("modernbert", 2)])
def test_only_embeddings_lie_below_the_layers(root, family, lowest):
    """MPNet's bias serves every layer, and counts as one. ModernBERT's last norm is at the top."""
    encoder = load(root / family)
    depths = encoder.depths(encoder.trainable_weights)
    assert set(depths) == {1, 2, 3, 4} and depths.count(4) == lowest


@pytest.mark.parametrize(("family", "max_length"), [("mpnet", 200), ("modernbert", 202)])
def test_a_model_with_adapters_is_saved_read_as_a_backbone_and_exported(
    root, family, max_length, tmp_path
):
    encoder = load(root / family)
    enable_lora(encoder, 2, seed=0)
    adapters = [w for w in encoder.trainable_weights if w.name.startswith("lora")]
    assert len(adapters) == 3 * 2 * 2
    assert (
        sum(np.prod(w.shape) for w in encoder.trainable_weights if w.name == "bias") <= 3 * 2 * 16
    )
    before = encoder(INPUTS)
    for weight in adapters:
        weight.assign_add(np.full(weight.shape, 0.1))
    assert np.abs(encoder(INPUTS) - before).max() > 0.01

    tokenizer = bert.build(["[PAD]", "[UNK]", "[CLS]", "[SEP]"], max_length=8)
    AfterModel(encoder, 2, tokenizer=tokenizer).save(tmp_path / "model.keras")
    run = find_checkpoint(str(tmp_path))
    assert (run.family, run.num_layers, run.width, run.max_length) == (family, 3, 16, max_length)
    loaded = load(tmp_path)
    assert len(loaded.trainable_weights) == len(load(root / family).trainable_weights)

    archive, spec = keras.export.ExportArchive(), tf.TensorSpec([None, None], tf.int32)
    serve = tf.autograph.experimental.do_not_convert(lambda inputs: loaded(inputs))
    serve = archive.add_endpoint("serve", serve, [dict.fromkeys(INPUTS, spec)])
    archive.write_out(str(tmp_path / "export"), verbose=False)
    assert forbidden_ops(tmp_path / "export") == []
    np.testing.assert_allclose(serve(INPUTS), encoder(INPUTS), atol=2e-5)
    assert serve({name: value[:0] for name, value in INPUTS.items()}).shape == (0, 16)
