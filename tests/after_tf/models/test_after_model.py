import keras
import keras_nlp
import numpy as np
import pytest
import tensorflow as tf
from scipy import special

from after_tf import AfterModel

RNG = np.random.default_rng(0)
LABELS, DOMAINS = np.tile([0, 1], 16), np.repeat([0, 1], 16)
INPUTS = {
    "token_ids": np.c_[np.ones(32), 2 + LABELS, RNG.integers(4, 20, (32, 4))].astype("int32"),
    "segment_ids": np.zeros((32, 6), "int32"),
    "padding_mask": np.ones((32, 6), "int32"),
}


def make(num_outputs=2, **options):
    keras.utils.set_random_seed(0)
    return AfterModel(keras_nlp.models.BertBackbone(20, 1, 2, 16, 32), num_outputs, **options)


@pytest.mark.slow
def test_compile_and_fit_learn_the_task_and_the_model_reloads(tmp_path):
    model = make()
    model.compile(keras.optimizers.Adam(0.01), metrics={"task": "sparse_categorical_accuracy"})
    batch = tf.data.Dataset.from_tensors((INPUTS, {"task": LABELS, "domain": DOMAINS}))
    model.fit(batch.repeat(40), shuffle=False, verbose=0)
    outputs = model.predict(INPUTS, verbose=0)["task"]
    assert (outputs.argmax(1) == LABELS)[:16].all()
    model.save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(reloaded(INPUTS)["task"], outputs, atol=1e-6)


def test_the_loss_is_two_means_and_ignores_the_labels_of_auxiliary_rows():
    model = make()
    model.compile("adam", metrics={"task": "sparse_categorical_accuracy"})
    outputs = {k: special.log_softmax(v, 1) for k, v in model(INPUTS).items()}
    expected = -outputs["task"][range(16), LABELS[:16]].mean()
    expected -= outputs["domain"][range(32), DOMAINS].mean()
    targets = {"task": np.where(DOMAINS, -1, LABELS), "domain": DOMAINS}
    accuracy = (outputs["task"].argmax(1) == LABELS)[:16].mean()
    assert model.evaluate(INPUTS, targets, verbose=0) == pytest.approx([expected, accuracy], 1e-5)


def test_each_domain_is_half_of_the_domain_loss_and_sample_weights_scale_rows():
    model, domains = make(), np.repeat([0, 1], [28, 4])
    outputs, weights = model(INPUTS), np.linspace(0, 2, 32)
    task, domain = (
        -weights * special.log_softmax(outputs[name], 1)[range(32), targets]
        for name, targets in (("task", LABELS), ("domain", domains))
    )
    expected = task[:28].mean() + (domain[:28].mean() + domain[28:].mean()) / 2
    loss = model.compute_loss(INPUTS, {"task": LABELS, "domain": domains}, outputs, weights)
    assert loss.numpy() == pytest.approx(expected, 1e-5)
    plain = model.compute_loss(INPUTS, LABELS, outputs, weights)
    assert plain.numpy() == pytest.approx(task.mean(), 1e-5)


def test_auxiliary_rows_of_a_multi_label_task_may_have_nan_for_labels():
    model, labels = make(3, task_type="multi_label"), np.ones((32, 3), "float32")
    outputs = model(INPUTS)
    expected = model.compute_loss(INPUTS, {"task": labels, "domain": DOMAINS}, outputs)
    labels[16:] = np.nan
    assert model.compute_loss(INPUTS, {"task": labels, "domain": DOMAINS}, outputs) == expected


def test_lambda_scales_the_encoders_gradient_and_not_the_domain_heads():
    def gradients(weight):
        model = make(domain_weight=weight)
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(model(INPUTS)["domain"][:, 0])
        return tape.gradient(loss, [model.encoder.pooler.kernel, model.domain_head.kernel])

    (plain_encoder, plain_head), (encoder, head) = gradients(-1), gradients(0.1)
    np.testing.assert_allclose(encoder, -0.1 * plain_encoder, rtol=1e-4, atol=1e-7)
    np.testing.assert_allclose(head, plain_head)


def test_embedding_gradients_are_dense_so_that_keras_adam_steps_rightly():
    model = make()
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(model(INPUTS)["task"])
    gradient = tape.gradient(loss, model.encoder.backbone.token_embedding.embeddings)
    assert isinstance(gradient, tf.Tensor)


def test_each_head_draws_its_own_dropout_from_the_seed():
    model = make(dropout=0.5)
    model.domain_head.set_weights(model.task_head.get_weights())
    a, b, c = (model(INPUTS, training=True, seed=tf.constant([0, n])) for n in (1, 1, 2))
    np.testing.assert_array_equal(a["task"], b["task"])
    assert not np.allclose(a["task"], c["task"])
    assert not np.allclose(a["task"], a["domain"])


def test_with_confusion_the_head_learns_the_domains_and_the_encoder_to_leave_it_unsure():
    targets = {"task": LABELS, "domain": DOMAINS}

    def gradients(loss, **options):
        model = make(seed=0, **options)
        with tf.GradientTape() as tape:
            value = loss(model, model(INPUTS))
        return value, *tape.gradient(value, [model.encoder.pooler.kernel, model.domain_head.kernel])

    def trained(model, outputs):
        return model.compute_loss(INPUTS, targets, outputs)

    def wanted(model, outputs):
        task = model.compute_loss(INPUTS, {"task": LABELS[:16]}, {"task": outputs["task"][:16]})
        return task - 0.3 * tf.reduce_mean(tf.nn.log_softmax(outputs["domain"]))

    loss, encoder, head = gradients(trained, domain_weight=0.3, confusion=True)
    published_loss, _, published_head = gradients(trained, domain_weight=0.3)
    assert loss.numpy() == pytest.approx(published_loss.numpy())
    np.testing.assert_allclose(head, published_head, atol=1e-7)
    np.testing.assert_allclose(encoder, gradients(wanted, domain_weight=-1)[1], atol=1e-7)
