import dataclasses

import keras
import numpy as np
import pytest
import tensorflow as tf

from after_tf.config.run_config import RunConfig
from after_tf.config.settings import Facts, resolve
from after_tf.training.optimizer import AdamW, learning_rate

SETTINGS = resolve(RunConfig(task="demo", max_steps=20, learning_rate=1), Facts(rows=9))


def weights():
    return [keras.Variable(np.ones(3, "float32"), name=name) for name in ("kernel", "bias")]


def test_with_bias_correction_it_is_keras_adamw():
    ours, theirs = weights(), weights()
    optimizer = AdamW(ours, dataclasses.replace(SETTINGS, adam_epsilon=1e-12))
    stock = keras.optimizers.AdamW(0.1, weight_decay=0.01, epsilon=1e-12, global_clipnorm=1)
    stock.exclude_from_weight_decay(var_names=["bias"])
    for step in range(5):
        gradients = tf.unstack(tf.random.stateless_normal([2, 3], [0, step]) * 0.3 * (step + 1))
        assert optimizer.apply(gradients, tf.constant(0.1))
        stock.apply(gradients, theirs)
    np.testing.assert_allclose([w.numpy() for w in ours], [w.numpy() for w in theirs], atol=1e-5)


@pytest.mark.parametrize("scale_loss", [False, True])
def test_an_overflow_changes_no_weight_and_only_float16_goes_on(scale_loss):
    variables = weights()
    optimizer = AdamW(variables, SETTINGS, scale_loss)
    scale = optimizer.loss_scale.numpy()
    gradients = [tf.ones(3), tf.constant([1, np.inf, 1])]
    assert bool(optimizer.apply(gradients, tf.constant(0.1))) == scale_loss
    assert optimizer.loss_scale.numpy() == (scale / 2 if scale_loss else 1)
    assert all((variable.numpy() == 1).all() for variable in variables)

    optimizer.apply([tf.ones(3) * optimizer.loss_scale] * 2, tf.constant(0.1))
    np.testing.assert_allclose(variables[1].numpy(), 0.9, atol=1e-5)


def test_the_rate_rises_for_a_tenth_of_the_run_and_falls_to_zero():
    assert [learning_rate(SETTINGS, step) for step in (0, 1, 2, 11, 20)] == [0, 0.5, 1, 0.5, 0]
