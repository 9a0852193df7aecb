"""LoRA (Hu et al., 2021), which adapts the query and value projections."""

import keras

from after_tf.backbones.encoder import Encoder


def enable_lora(encoder: Encoder, rank: int, seed: int) -> None:
    """Freezes the backbone but for its pooler. Saving the model merges the adapters into it."""
    encoder.add_adapters(rank)
    encoder.pooler.trainable = True
    encoder.freeze_unused_pooler()
    # KerasNLP draws the first factor unseeded, and scales it as if the heads were inputs too.
    bound, seeds = encoder.width**-0.5, keras.random.SeedGenerator(seed)
    for weight in encoder.trainable_weights:
        if weight.name == "lora_kernel_a":
            weight.assign(keras.random.uniform(weight.shape, -bound, bound, "float32", seeds))
