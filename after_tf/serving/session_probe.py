"""Answers PredictRequests through the Session loader, as TF Serving does.

Run as a script in a fresh process: `session_probe.py SAVED_MODEL REQUEST...`. Each file holds one
serialized PredictRequest, and gets its PredictResponse beside it, with the suffix `.response`. The
script imports nothing from after_tf, so it shows that the export needs none of it, and it runs
under other releases of TensorFlow.
"""

import gc
import os
import sys
from collections.abc import Mapping
from pathlib import Path

if __name__ == "__main__":
    gc.disable()  # Collecting costs seconds, and the process is short-lived.
    os.environ["KERAS_BACKEND"] = "tensorflow"  # TensorFlow imports Keras, whatever it is set to.

import tensorflow as tf
import tensorflow_text  # noqa: F401  (Registers the text ops.)
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse


def predict(
    session: tf.compat.v1.Session, signatures: Mapping[str, SignatureDef], request: PredictRequest
) -> PredictResponse:
    name = request.model_spec.signature_name or tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY
    if name not in signatures:
        raise ValueError(f"there is no signature {name}")
    signature = signatures[name]
    # Python's Session converts a feed of another type; the server refuses it.
    sent, wanted = (
        {key: tf.as_dtype(tensor.dtype).name for key, tensor in sorted(owner.inputs.items())}
        for owner in (request, signature)
    )
    if sent != wanted:
        raise ValueError(f"{name} takes {wanted}, not {sent}")
    feeds = {signature.inputs[k].name: tf.make_ndarray(v) for k, v in request.inputs.items()}
    outputs = session.run({k: v.name for k, v in signature.outputs.items()}, feeds)
    return PredictResponse(
        model_spec={"name": request.model_spec.name, "signature_name": name},
        outputs={key: tf.make_tensor_proto(value) for key, value in outputs.items()},
    )


def main(saved_model: str, *requests: str) -> None:
    options = tf.compat.v1.ConfigProto(gpu_options={"allow_growth": True})
    with tf.compat.v1.Session(graph=tf.Graph(), config=options) as session:
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], saved_model).signature_def
        for path in map(Path, requests):
            response = predict(session, signatures, PredictRequest.FromString(path.read_bytes()))
            path.with_suffix(".response").write_bytes(response.SerializeToString())


if __name__ == "__main__":
    gc.freeze()
    main(*sys.argv[1:])
