"""The supported architectures. Importing this package does not start TensorFlow."""

import importlib
from typing import TYPE_CHECKING, Any

from after_tf.backbones.families import (
    bert,
    distilbert,
    modernbert,
    mpnet,
    roberta,
    xlm_roberta,
    xlnet,
)

if TYPE_CHECKING:
    from after_tf.backbones.loading import as_encoder, load_encoder, load_tokenizer

__all__ = ["FAMILIES", "as_encoder", "load_encoder", "load_tokenizer"]

FAMILIES = {
    family.name: family
    for family in (
        bert.FAMILY,
        distilbert.FAMILY,
        roberta.FAMILY,
        xlm_roberta.FAMILY,
        mpnet.FAMILY,
        modernbert.FAMILY,
        xlnet.FAMILY,
    )
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("after_tf.backbones.loading"), name)
