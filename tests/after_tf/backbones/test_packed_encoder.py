import keras
import keras_nlp
import numpy as np
import pytest
import tensorflow as tf

from after_tf.backbones.families import as_encoder, load_encoder
from after_tf.backbones.packed import kernels
from after_tf.backbones.packed.packed_encoder import PackedEncoder
from after_tf.backbones.packed.packing import pack


def batch(lengths, backbone, seed=0):
    rng = np.random.default_rng(seed)
    mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype("int32")
    inputs = {
        "token_ids": rng.integers(0, 50, mask.shape, "int32"),
        "segment_ids": rng.integers(0, 2, mask.shape, "int32"),
        "padding_mask": mask,
    }
    return {key: tf.constant(inputs[key]) for key in backbone.input}


def unpacked(encoder, inputs):
    output = encoder.backbone(inputs)
    if encoder.pooling == "mean":
        rows = tf.ragged.boolean_mask(output["sequence_output"], inputs["padding_mask"] > 0)
        return tf.reduce_mean(rows, 1)
    return output["pooled_output"] if isinstance(output, dict) else encoder.pooler(output[:, 0])


def output_and_gradients(encoder, forward):
    with tf.GradientTape() as tape:
        output = forward()
        loss = tf.reduce_sum(output * tf.random.stateless_normal(tf.shape(output), [1, 2]))
    gradients = tape.gradient(loss, encoder.trainable_variables)
    return output.numpy(), [tf.convert_to_tensor(gradient).numpy() for gradient in gradients]


@pytest.fixture(scope="module")
def tiny(tiny_checkpoints):
    return load_encoder(tiny_checkpoints["bert"], dropout=0)


@pytest.fixture(scope="module", params=["bert", "DistilBertBackbone", "RobertaBackbone", "mean"])
def encoder(request, tiny, tiny_checkpoints):
    if request.param == "bert":
        return tiny
    if request.param == "mean":
        return load_encoder(tiny_checkpoints["bert"], dropout=0, pooling="mean")
    keras.utils.set_random_seed(0)
    return as_encoder(getattr(keras_nlp.models, request.param)(50, 3, 2, 32, 64, dropout=0))


# The second batch fills its rows exactly, leaving no slot free.
@pytest.mark.parametrize("lengths", [[9, 40, 1, 23, 17, 2], [32, 32, 20, 12]])
def test_packed_outputs_and_gradients_agree_with_the_backbones_own(encoder, lengths):
    assert isinstance(encoder, PackedEncoder)
    inputs = batch(lengths, encoder.backbone)
    expected, expected_gradients = output_and_gradients(encoder, lambda: unpacked(encoder, inputs))
    output, gradients = output_and_gradients(encoder, lambda: encoder(inputs, training=True))
    np.testing.assert_allclose(output, expected, atol=2e-5)
    np.testing.assert_allclose(encoder(inputs), expected, atol=2e-5)
    for ours, theirs in zip(gradients, expected_gradients, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4 * max(np.abs(theirs).max(), 0.1))


def test_a_mask_with_gaps_means_what_it_does_to_the_backbone(tiny):
    inputs = batch([6, 6], tiny.backbone)
    inputs["padding_mask"] = tf.constant([[1, 0, 0, 1, 1, 0], [1, 1, 0, 1, 1, 1]])
    np.testing.assert_allclose(tiny(inputs), unpacked(tiny, inputs), atol=2e-5)


def test_bfloat16_gradients_point_the_same_way_as_float32_ones(tiny):
    inputs = batch([9, 40, 1, 23, 17, 2], tiny.backbone)
    narrow = PackedEncoder(tiny.backbone, dtype="mixed_bfloat16")
    a, b = (
        np.concatenate(output_and_gradients(e, lambda e=e: e(inputs, training=True))[1], axis=None)
        for e in (tiny, narrow)
    )
    assert a.dtype == b.dtype == np.float32
    assert 0 < np.linalg.norm(a - b) < 0.05 * np.linalg.norm(a)


def test_a_short_run_has_the_dropout_and_the_gradients_of_a_long_one(tiny_checkpoints):
    encoder, seed = load_encoder(tiny_checkpoints["bert"]), tf.constant([3, 4])
    inputs, found = batch([9, 40, 1, 23, 17, 2], encoder.backbone), []
    for encoder.fuses_kernels in (True, False):
        output, gradients = output_and_gradients(
            encoder, lambda: encoder(inputs, training=True, seed=seed)
        )
        found.append(np.concatenate([output, *gradients], axis=None))
    np.testing.assert_allclose(*found, atol=1e-4)


@pytest.mark.parametrize(("pooling", "fuses"), [("first", True), ("mean", True), ("mean", False)])
def test_no_sum_of_gradients_is_left_to_thread_timing(tiny_checkpoints, pooling, fuses):
    encoder = load_encoder(tiny_checkpoints["bert"], pooling=pooling)
    encoder.fuses_kernels = fuses
    inputs = batch([9, 40, 1, 23, 17, 2], encoder.backbone)

    @tf.function(autograph=False)
    def gradients(inputs):
        with tf.GradientTape() as tape:
            output = encoder(inputs, training=True)
        found = tape.gradient(output, encoder.trainable_variables)
        assert all(isinstance(gradient, tf.Tensor) for gradient in found)
        return found

    graph = gradients.get_concrete_function(inputs).graph.as_graph_def()
    nodes = [*graph.node, *(node for each in graph.library.function for node in each.node_def)]
    assert max(len(node.input) for node in nodes if node.op == "AddN") == 2


@pytest.mark.parametrize("seed", range(10))
def test_every_token_has_one_slot_and_rows_are_mostly_full(seed):
    lengths = np.random.default_rng(seed).integers(1, 129, 28)
    packing = pack(tf.sequence_mask(lengths), few_shapes=True)
    total, slots = lengths.sum(), packing.slot_tokens.numpy()
    assert (slots.ravel()[packing.token_slots[:total]] == np.arange(total)).all()
    owners = packing.slot_examples.numpy()
    for example, length in enumerate(lengths):
        assert (owners == example).sum(1).max() == (owners == example).sum() == length
    assert total / slots.size > 0.75


def test_dropout_masks_are_unbiased_and_independent():
    def mask(*key):
        return kernels.dropout(tf.ones([512, 768]), tf.constant(key, tf.uint32), 0.1).numpy()

    first = mask(1, 2)
    assert set(np.unique(first)) == {0, np.float32(1) / np.float32(0.9)}
    assert first.mean() == pytest.approx(1, abs=2e-3)
    assert first.mean(0).std() == pytest.approx((1 / 9 / 512) ** 0.5, rel=0.1)
    for other in (mask(1, 3 << 20), mask(77777, 2), np.roll(first, 1, 0), np.roll(first, 1, 1)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.01


def test_the_fused_backward_pass_redraws_the_forward_mask():
    x, key = tf.random.stateless_normal([64, 128], [0, 0]), tf.constant([5, 6], tf.uint32)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = kernels.fuse(kernels.dropout, rate=0.5)(x, key)
    np.testing.assert_allclose(y, kernels.dropout(x, key, 0.5))
    np.testing.assert_allclose(tape.gradient(y, x) * x, y)
