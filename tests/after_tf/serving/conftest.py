import functools

import keras
import keras_nlp
import pytest

from after_tf import AfterModel
from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import load_tokenizer
from after_tf.data.task import Task
from after_tf.serving.saved_model import write_saved_model
from after_tf.tasks import TASK_TYPES

CASES = {
    "bert": ("bert-tiny", "BertBackbone", "classification", ("a", "b"), ("nein", "ja ✓")),
    "distilbert": ("distilbert", "DistilBertBackbone", "multi_label", ("a",), ("x", "y", "z")),
    "roberta": ("roberta-base", "RobertaBackbone", "regression", ("a", "b"), ()),
}


def _export(family, folder):
    """A real tokenizer and a small random backbone, exported after a trip through model.keras."""
    name, backbone, task_type, columns, labels = CASES[family]
    task = Task("t", TASK_TYPES[task_type], columns, "label", labels, ("accuracy",))
    tokenizer = load_tokenizer(find_checkpoint(name), 32)
    keras.utils.set_random_seed(0)
    backbone = getattr(keras_nlp.models, backbone)(tokenizer.vocabulary_size, 2, 2, 8, 16)
    model = AfterModel(backbone, task.num_outputs, task_type, tokenizer=tokenizer)
    model.set_weights(
        [weight * 30 if weight.ndim > 1 else weight for weight in model.get_weights()]
    )
    model.save(folder / "model.keras")
    write_saved_model(keras.saving.load_model(folder / "model.keras"), task, folder / "export")
    return model, task, folder / "export"


@pytest.fixture(scope="session")
def export(tmp_path_factory):
    """Gives a family's model, task and SavedModel, which tests share and leave unchanged."""
    return functools.cache(lambda family: _export(family, tmp_path_factory.mktemp(family)))
