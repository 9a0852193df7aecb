"""The JSON of TF Serving's predict route. Errors are worded as there, where it has the same."""

import base64
import dataclasses
from typing import Any

import pydantic_core

from after_tf.data.task import Task
from after_tf.errors import InputError
from after_tf.evaluation.predictions import Predictions, spell
from after_tf.serving.limits import most_rows

_SIGNATURE = "serving_default"


@dataclasses.dataclass(frozen=True)
class PredictRequest:
    """`by_row` is the format with `instances`, whose answer has `predictions`."""

    columns: list[list[str]]
    by_row: bool


def read_request(body: bytes | bytearray, task: Task) -> PredictRequest:
    try:
        request = pydantic_core.from_json(body, cache_strings="keys")
    except ValueError as error:
        raise InputError(f"JSON Parse error: {error}") from None
    if not isinstance(request, dict):
        raise InputError("JSON Value: Is not object")
    if request.get("signature_name", "") not in ("", _SIGNATURE):
        raise InputError(f"Serving signature name not found. This server has only {_SIGNATURE}.")
    if "instances" in request and "inputs" in request:
        raise InputError("Not formatted correctly: expecting only one of 'inputs' or 'instances'")
    if "instances" in request:
        columns = _from_rows(request["instances"], task.inputs)
    elif "inputs" in request:
        columns = _from_columns(request["inputs"], task.inputs)
    else:
        raise InputError("Missing 'inputs' or 'instances' key")
    if len(columns[0]) > most_rows(task):
        raise InputError(f"A request may have at most {most_rows(task):,} rows.")
    return PredictRequest([list(map(_text, column)) for column in columns], "instances" in request)


def write_response(predictions: Predictions, *, by_row: bool) -> bytes:
    outputs = _outputs(predictions)
    answer: Any = outputs
    if len(outputs) == 1:  # A lone output has no name.
        (answer,) = outputs.values()
    elif by_row:
        rows = zip(*outputs.values(), strict=True)
        answer = [dict(zip(outputs, row, strict=True)) for row in rows]
    return pydantic_core.to_json({"predictions" if by_row else "outputs": answer})


def _outputs(predictions: Predictions) -> dict[str, list[Any]]:
    """Those of the SavedModel, whatever kind of model has answered."""
    task, values = predictions.task, predictions.values.tolist()
    outputs: dict[str, list[Any]] = {}
    if task.task_type.one_class_a_row:
        outputs["label"] = spell(task, predictions.decisions)
    if task.task_type.several_labels_a_row:
        outputs["selected"] = predictions.decisions.astype(bool).tolist()
    outputs |= {name: each.tolist() for name, each in predictions.sureness.items()}
    outputs[task.task_type.export_key] = values
    if task.task_type.has_classes:
        outputs["classes"] = [task.label_names] * len(values)
    return outputs


def _from_rows(instances: Any, names: tuple[str, ...]) -> list[list[Any]]:
    if not isinstance(instances, list):
        raise InputError("Expecting 'instances' to be a list/array")
    if not instances:
        raise InputError("No values in 'instances' array")
    if len(names) == 1 and not _is_named(instances[0]):
        return [instances]
    for index, instance in enumerate(instances):
        if not _is_named(instance) or instance.keys() != set(names):
            raise InputError(
                f"Failed to process element: {index} of 'instances' list. It must be an object, "
                f"and its keys must be equal to: {','.join(names)}"
            )
    return [[instance[name] for instance in instances] for name in names]


def _from_columns(inputs: Any, names: tuple[str, ...]) -> list[list[Any]]:
    named = inputs if _is_named(inputs) else {names[0]: inputs}
    for name in names:
        if name not in named:
            raise InputError(f"Missing named input: {name} in 'inputs' object.")
        if not isinstance(named[name], list):
            raise InputError(f"Expecting the input {name} to be a list/array of strings")
        if len(named[name]) != len(named[names[0]]):
            raise InputError("The inputs differ in shape.")
    return [named[name] for name in names]


def _is_named(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() != {"b64"}


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if not isinstance(value, dict) or _is_named(value):
        shown = pydantic_core.to_json(value).decode()[:100]
        raise InputError(f"JSON Value: {shown} is not of expected type: string")
    try:
        return base64.b64decode(value["b64"], validate=True).decode(errors="replace")
    except (TypeError, ValueError):
        raise InputError("Unable to base64 decode") from None
