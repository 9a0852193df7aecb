"""Asks TF Serving for predictions over gRPC. Needs `pip install tensorflow-serving-api`.

python grpc_client.py --model=tickets --text="I was charged twice" --text="Where is my parcel?"
"""

import argparse
import json
import sys
from collections.abc import Sequence
from typing import Any

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub


def build_request(
    model: str,
    texts: Sequence[str],
    text_pairs: Sequence[str] | None = None,
    entities: Sequence[str] | None = None,
) -> PredictRequest:
    given = {"text": texts, "text_pair": text_pairs, "entity": entities}
    inputs = {name: values for name, values in given.items() if values is not None}
    return PredictRequest(
        model_spec={"name": model, "signature_name": "serving_default"},
        inputs={name: tf.make_tensor_proto(values, tf.string) for name, values in inputs.items()},
    )


def read_response(response: PredictResponse) -> dict[str, list[Any]]:
    """Each output by name, with an entry for each text."""
    arrays = {name: tf.make_ndarray(tensor) for name, tensor in response.outputs.items()}
    decode = np.frompyfunc(bytes.decode, 1, 1)
    return {k: (decode(v) if v.dtype == object else v).tolist() for k, v in arrays.items()}


def predict(
    channel: grpc.Channel,
    model: str,
    texts: Sequence[str],
    text_pairs: Sequence[str] | None = None,
    entities: Sequence[str] | None = None,
) -> dict[str, list[Any]]:
    """Keep the channel open from one call to the next."""
    request = build_request(model, texts, text_pairs, entities)
    return read_response(PredictionServiceStub(channel).Predict(request, timeout=30))


def main() -> None:
    parser = argparse.ArgumentParser(description="Asks TF Serving for predictions over gRPC.")
    parser.add_argument("--address", default="127.0.0.1:8500")
    parser.add_argument("--model", required=True, help="the name of the serving folder")
    parser.add_argument("--text", required=True, action="append")
    parser.add_argument("--text_pair", action="append", help="one for each --text, in a pair task")
    parser.add_argument("--entity", action="append", help="one for each --text, in an entity task")
    flags = parser.parse_args()
    try:
        with grpc.insecure_channel(flags.address) as channel:
            print(
                json.dumps(predict(channel, flags.model, flags.text, flags.text_pair, flags.entity))
            )
    except grpc.RpcError as error:
        sys.exit(f"{flags.address}: {error.code().name}: {error.details()}")


if __name__ == "__main__":
    main()
