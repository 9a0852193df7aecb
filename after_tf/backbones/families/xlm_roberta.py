"""XLM-RoBERTa (Conneau et al., 2020) is RoBERTa's architecture with another vocabulary."""

import dataclasses

from after_tf.backbones.families import roberta

FAMILY = dataclasses.replace(roberta.FAMILY, name="xlm-roberta")
