"""The names by which a client addresses an export, and requests that use them."""

from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf
from tensorflow_serving.apis.predict_pb2 import PredictRequest

from after_tf.data.task import Task

TEXT_SIGNATURE = "serving_default"
TOKEN_SIGNATURE = "serving_tokens"


def predict_request(signature: str, inputs: Mapping[str, Any]) -> PredictRequest:
    dtype = tf.int32 if signature == TOKEN_SIGNATURE else tf.string
    tensors = {name: tf.make_tensor_proto(values, dtype) for name, values in inputs.items()}
    return PredictRequest(model_spec={"signature_name": signature}, inputs=tensors)


def text_request(task: Task, columns: Sequence[Sequence[str]]) -> PredictRequest:
    return predict_request(TEXT_SIGNATURE, dict(zip(task.inputs, columns, strict=True)))
