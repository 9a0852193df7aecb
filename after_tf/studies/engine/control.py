"""The run that AFTER is measured against."""

import dataclasses
import types

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.config.recipes import Rule, recipe_for
from after_tf.config.run_config import RunConfig


def control(config: RunConfig, checkpoint: Checkpoint) -> RunConfig:
    """AFTER's labelled batches and updates. At lambda 0 the auxiliary rows need not be computed.

    A recipe may fill their place with more labelled rows, so it is asked for AFTER's batch size.
    """
    size = config.batch_size or recipe_for(config.recipe, checkpoint.family)["batch_size"]
    if isinstance(size, Rule):
        size = size.apply(types.SimpleNamespace(auxiliary_sources=True))
    return dataclasses.replace(config.without_auxiliary(), batch_size=size)
