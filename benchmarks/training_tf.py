"""The TensorFlow side of training.py: our step, stock KerasNLP's, and the matmul rate."""

import measuring
import numpy as np

from after_tf.config.run_config import RunConfig
from after_tf.runtime import import_tensorflow


def make_trainer(flags):
    import tensorflow as tf

    from after_tf.training.plan import plan_run
    from after_tf.training.trainer import Trainer

    plan = plan_run(RunConfig(**flags))
    return plan, Trainer(plan, tf.distribute.get_strategy(), plan.config.precision)


def ours(request):
    """Also leaves its batches in the file `batches`, for the peers."""
    plan, trainer = make_trainer(request["config"])
    batches, step = list(trainer.loop.batches(0).take(request["steps"])), trainer.loop.step
    results = measuring.time_steps(lambda batch: step(batch, 0, 2e-5), batches, len(batches))
    arrays = {f"{i}/{name}": v for i, batch in enumerate(batches) for name, v in batch.items()}
    np.savez(request["batches"], **arrays)
    backbone = trainer.model.encoder.backbone
    operations = [matrix_operations(backbone, batch["padding_mask"]) for batch in batches]
    sizes = [backbone.hidden_dim, backbone.intermediate_dim]
    return (
        results
        | rate(plan.config.precision, sizes)
        | {
            "examples": plan.settings.batch_size,
            "operations": operations,
            "checkpoint": str(plan.checkpoint.folder),
            "sizes": sizes,
        }
    )


def matrix_operations(backbone, padding_mask):
    """Forward and backward, on real tokens. The last layer needs only each row's first token."""
    lengths, width = np.sum(padding_mask, 1, dtype=float), backbone.hidden_dim
    keys_and_values, rest = 2 * width**2, 2 * width**2 + 2 * width * backbone.intermediate_dim
    layer = (keys_and_values + rest) * lengths + 2 * width * lengths**2
    last = keys_and_values * lengths + rest + 2 * width * lengths
    return 3 * 2 * float(((backbone.num_layers - 1) * layer + last).sum())


def stock(request):
    """The KerasNLP backbone padded to 128, in float32, with Keras's AdamW and `train_on_batch`."""
    import keras
    import tensorflow as tf

    from after_tf.backbones.checkpoint import find_checkpoint
    from after_tf.backbones.families import load_encoder
    from after_tf.models.gradient_reversal import GradientReversal

    backbone = load_encoder(find_checkpoint(request["checkpoint"])).backbone
    pooled = backbone(backbone.input)["pooled_output"]
    task = keras.layers.Dense(2)(keras.layers.Dropout(0.1)(pooled))
    domain = keras.layers.Dense(2)(GradientReversal(0.1)(keras.layers.Dropout(0.1)(pooled)))
    model = keras.Model(backbone.input, [task, domain])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.AdamW(2e-5, global_clipnorm=1.0), [loss, loss])

    def step(batch):
        inputs = {k: tf.pad(batch[k], [[0, 0], [0, 128 - batch[k].shape[1]]]) for k in model.input}
        main = (batch["domain"] == 0).astype("float32")
        model.train_on_batch(inputs, [batch["task"], batch["domain"]], [2 * main, main * 0 + 1])

    return measuring.time_steps(step, measuring.load_batches(request), 1) | {"examples": 14}


def rate(precision, sizes):
    import tensorflow as tf

    dtype = precision.removeprefix("mixed_")

    def product(*shapes):
        x, y = (tf.cast(tf.random.normal(shape), dtype) for shape in shapes)
        return lambda: tf.matmul(x, y)

    return measuring.best_rate(product, sizes)


if __name__ == "__main__":
    import_tensorflow()
    contenders = {"ours": ours, "stock": stock}
    measuring.report(**contenders[measuring.request()["contender"]](measuring.request()))
