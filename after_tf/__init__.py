"""Adversarial fine-tuning of text classifiers, from labelled text to a SavedModel."""

import importlib
from typing import Any

from after_tf.runtime import import_tensorflow

__version__ = "0.5.0"

# Imported on first use, so that `--help` and usage errors do not wait for TensorFlow.
_PUBLIC = {
    "fine_tune": "api",
    "load": "api",
    "Run": "api",
    "audit_labels": "studies.audit.label_audit",
    "TextClassifier": "estimator",
    "RunConfig": "config.run_config",
    "InputError": "errors",
    "AfterModel": "models.after_model",
    "GradientReversal": "models.gradient_reversal",
}
__all__ = list(_PUBLIC)


def __dir__() -> list[str]:
    return [*__all__, *(name for name in globals() if name.startswith("__"))]


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'after_tf' has no attribute {name!r}")
    if _PUBLIC[name].startswith("models."):
        import_tensorflow()
    return getattr(importlib.import_module(f"after_tf.{_PUBLIC[name]}"), name)
