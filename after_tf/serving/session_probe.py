"""Answers PredictRequests through the Session loader, as TF Serving does.

Run as a script in a fresh process: `session_probe.py SAVED_MODEL REQUEST...`. Each file holds one
serialized PredictRequest, and gets its PredictResponse beside it, with the suffix `.response`. The
script imports nothing from after_tf, so it shows that the export needs none of it, and it runs
under other releases of TensorFlow.
"""

import gc
import importlib.util
import os
import sys
from collections.abc import Mapping
from pathlib import Path

if __name__ == "__main__":
    gc.disable()  # Collecting costs seconds, and the process is short-lived.
    # The caller may hold the accelerators, and their arithmetic is coarser than a CPU's.
    os.environ |= {"CUDA_VISIBLE_DEVICES": "-1", "TPU_LOAD_LIBRARY": "0"}
    # The package's own file imports every API and Keras, which takes over twice as long as these.
    if _package := importlib.util.find_spec("tensorflow"):
        sys.modules["tensorflow"] = importlib.util.module_from_spec(_package)

from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef
from tensorflow.python import pywrap_tensorflow  # noqa: F401  (Loads the libraries.)
from tensorflow.python.client.session import Session
from tensorflow.python.framework import dtypes, load_library, ops, tensor_util
from tensorflow.python.saved_model import loader_impl
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse


def predict(
    session: Session, signatures: Mapping[str, SignatureDef], request: PredictRequest
) -> PredictResponse:
    name = request.model_spec.signature_name or "serving_default"
    if name not in signatures:
        raise ValueError(f"there is no signature {name}")
    signature = signatures[name]
    # Python's Session converts a feed of another type; the server refuses it.
    sent, wanted = (
        {key: dtypes.as_dtype(tensor.dtype).name for key, tensor in sorted(owner.inputs.items())}
        for owner in (request, signature)
    )
    if sent != wanted:
        raise ValueError(f"{name} takes {wanted}, not {sent}")
    feeds = {
        signature.inputs[k].name: tensor_util.MakeNdarray(v) for k, v in request.inputs.items()
    }
    outputs = session.run({k: v.name for k, v in signature.outputs.items()}, feeds)
    return PredictResponse(
        model_spec={"name": request.model_spec.name, "signature_name": name},
        outputs={key: tensor_util.make_tensor_proto(value) for key, value in outputs.items()},
    )


def main(saved_model: str, *requests: str) -> None:
    if text := importlib.util.find_spec("tensorflow_text"):
        for library in Path(text.origin or "").parent.glob("python/ops/_*.so"):
            load_library.load_library(str(library))
    with Session(graph=ops.Graph()) as session:
        signatures = loader_impl.load(session, ["serve"], saved_model).signature_def
        for path in map(Path, requests):
            response = predict(session, signatures, PredictRequest.FromString(path.read_bytes()))
            path.with_suffix(".response").write_bytes(response.SerializeToString())


if __name__ == "__main__":
    main(*sys.argv[1:])
    gc.freeze()
