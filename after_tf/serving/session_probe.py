"""Queries a SavedModel through the Session loader, as TF Serving does.

Run as a script in a fresh process: `session_probe.py SAVED_MODEL REQUESTS.json ANSWERS.json`. A
request is `{"signature": name, "inputs": {name: values}}`. It imports nothing from after_tf, so it
also shows that the export needs none of it.
"""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401  (Registers the text ops.)


def main(saved_model: str, requests: str, answers: str) -> None:
    results = []
    options = tf.compat.v1.ConfigProto(gpu_options={"allow_growth": True})
    with tf.compat.v1.Session(graph=tf.Graph(), config=options) as session:
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], saved_model).signature_def
        for request in json.loads(Path(requests).read_text(encoding="utf-8")):
            signature = signatures[request["signature"]]
            feeds = {signature.inputs[k].name: v for k, v in request["inputs"].items()}
            outputs = session.run({k: v.name for k, v in signature.outputs.items()}, feeds)
            results.append({name: np.asarray(value).tolist() for name, value in outputs.items()})
    Path(answers).write_text(json.dumps(results, default=bytes.decode), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
