import keras
import numpy as np
import pytest
import tensorflow as tf

from after_tf import GradientReversal


@pytest.mark.parametrize("jit_compile", [False, True])
@pytest.mark.parametrize("policy", ["float32", "mixed_bfloat16", "mixed_float16"])
@pytest.mark.parametrize("weight", [0.25, 0, -2])
def test_identity_forwards_and_minus_lambda_backwards(weight, policy, jit_compile):
    layer = GradientReversal(weight, dtype=policy)

    @tf.function(jit_compile=jit_compile, autograph=False)
    def run(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.cast(layer(x), tf.float32)
            loss = tf.reduce_sum(y * [3.0, -1.0])
        return y, tape.gradient(loss, x)

    y, gradient = run(tf.constant([[1.5, -2.0]]))
    assert y.numpy().tolist() == [[1.5, -2.0]]
    assert gradient.numpy().tolist() == [[-3 * weight, weight]]


def test_a_users_own_model_climbs_the_loss_behind_it_and_reloads(tmp_path):
    dense = keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")
    model = keras.Sequential([keras.Input([1]), dense, GradientReversal(0.5)])
    model.compile(keras.optimizers.SGD(0.1), "mse")
    model.fit(np.ones((1, 1)), np.zeros((1, 1)), verbose=0)
    assert dense.kernel.numpy().item() == pytest.approx(1 + 0.1 * 0.5 * 2)
    model.save(tmp_path / "model.keras")
    assert keras.saving.load_model(tmp_path / "model.keras").layers[-1].weight == 0.5
