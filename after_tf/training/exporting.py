"""Writes a run's verified SavedModel, for which it needs neither its data nor its backbone."""

import contextlib
import copy
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from after_tf.errors import InputError
from after_tf.inference.keras_predictor import KerasPredictor, load_model
from after_tf.serving.damage import damage
from after_tf.serving.saved_model import write_saved_model
from after_tf.serving.verification import PROBE_TEXTS, verify_export
from after_tf.storage import disk
from after_tf.storage.run_folder import RunFolder

_VERIFIED_ROWS = 64
_FIRST_SAFE_FORMAT = 5


def write_export(
    folder: RunFolder, predict: KerasPredictor, columns: Sequence[Sequence[str]]
) -> None:
    """It must answer some awkward texts, and the first rows of `columns`, as the model does."""
    with replacing_export(folder, predict, columns):
        pass


@contextlib.contextmanager
def replacing_export(
    folder: RunFolder, predict: KerasPredictor, columns: Sequence[Sequence[str]]
) -> Iterator[None]:
    """The same. The block runs when the new one is verified and the old one is gone."""
    texts = tuple([*column[:_VERIFIED_ROWS], *PROBE_TEXTS] for column in columns)
    expected = predict(texts)
    with disk.staged(folder.saved_model) as partial:
        write_saved_model(predict.model, predict.task, partial)
        verify_export(partial, predict.task, texts, expected)
        disk.remove(folder.saved_model)
        yield


def mend_export(folder: RunFolder) -> Path:
    """A finished run's SavedModel, which is rebuilt from model.keras unless it is whole."""
    if fault := damage(folder.saved_model):
        if not disk.can_write(folder.path):
            raise InputError(f"{fault}, and the run is read-only. Export a copy of its folder.")
        try:
            with folder.claim({}):
                _rebuild(folder)
        except InputError as error:
            raise InputError(f"{fault}, and cannot be rebuilt. {error}") from error
    return folder.saved_model


@contextlib.contextmanager
def with_current_export(folder: RunFolder) -> Iterator[RunFolder]:
    """The run to publish. Earlier releases' graphs bound no request, so those are built anew."""
    if folder.read_config()["format_version"] >= _FIRST_SAFE_FORMAT or not folder.model.exists():
        yield folder
        return
    with tempfile.TemporaryDirectory() as scratch:
        renewed = copy.copy(folder)
        renewed.saved_model = Path(scratch, "saved_model")
        _rebuild(renewed)
        yield renewed


def _rebuild(folder: RunFolder) -> None:
    task = folder.read_task()
    write_export(folder, KerasPredictor(load_model(folder), task), [[] for _ in task.text_columns])
