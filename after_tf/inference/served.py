"""Finds the version that a serving folder serves, and its task."""

from pathlib import Path

from after_tf.data.task import Task
from after_tf.errors import InputError
from after_tf.runtime import import_tensorflow
from after_tf.serving import release
from after_tf.serving.versions import ServingFolder, Version
from after_tf.storage import disk, locations
from after_tf.tasks import CLASSIFICATION, MULTI_LABEL, REGRESSION


def find_version(folder: Path) -> Version:
    """The newest in a serving folder, or the folder itself if it is one version."""
    if (folder / "saved_model.pb").exists():
        name = folder.resolve().name
        return Version(int(name) if name.isdecimal() else 1, locations.locate(folder))
    if versions := ServingFolder(folder).versions():
        return versions[-1]
    raise InputError(
        f"{folder} is not a run folder, an ONNX export, or a serving folder with a version in it."
    )


def task_of(version: Version) -> Task:
    if version.shipped is None:
        return _task_in_graph(Path(version.path))
    with disk.reading(Path(version.path, release.RECORD)):
        return Task.from_json(version.shipped["task"])


def _task_in_graph(saved_model: Path) -> Task:
    """Release 0.1.0 published no record, and its graphs say all that there is to know."""
    import_tensorflow()
    import tensorflow as tf

    from after_tf.inference.predictor import load_saved_model
    from after_tf.serving.signatures import TEXT_SIGNATURE, TOKEN_SIGNATURE

    loaded = load_saved_model(saved_model)
    serve = loaded.signatures.get(TEXT_SIGNATURE)
    # One that answers with a confidence has thresholds too, which its outputs do not show.
    if (
        not serve
        or TOKEN_SIGNATURE not in loaded.signatures
        or "confidence" in serve.structured_outputs
    ):
        raise InputError(
            f"{saved_model} has no {release.RECORD}. Give the folder that train wrote, or one "
            "that export published."
        )
    names = serve.structured_input_signature[1]
    inputs = tuple(name for name in ("text", "text_pair", "entity") if name in names)
    outputs = serve(**dict.fromkeys(inputs, tf.constant([""])))
    kind = (
        REGRESSION if "score" in outputs else CLASSIFICATION if "label" in outputs else MULTI_LABEL
    )
    classes = outputs["classes"][0].numpy() if kind.has_classes else ()
    labels, name = tuple(map(bytes.decode, classes)), saved_model.resolve().parent.name
    return Task(name, kind, inputs, "label", labels, kind.metrics, has_entity="entity" in inputs)
