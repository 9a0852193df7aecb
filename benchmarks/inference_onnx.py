"""The part of inference.py that runs on ONNX Runtime. All take turns in this one process."""

import functools
import os
from pathlib import Path

import measuring
import numpy as np
import tokenizers

import after_tf
from after_tf.runtime import import_onnxruntime

onnxruntime = import_onnxruntime()


def ours(folder):
    answers = functools.partial(after_tf.load(folder).answers, top_k=1)
    return answers, answers


def peer(path, request):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(
        path, options, disabled_optimizers=["SkipLayerNormFusion"]
    )
    tokenizer = tokenizers.Tokenizer.from_file(path.parent / "onnx/tokenizer.json").compile()
    if "int8" not in path.name:
        inputs = {name: np.array(rows) for name, rows in request["inputs"].items()}
        np.testing.assert_allclose(session.run(None, inputs)[0], request["expected"], atol=1e-5)

    def answer(texts):
        rows = [(e.ids, e.attention_mask, e.type_ids) for e in tokenizer.encode_batch(texts)]
        columns = np.array(rows).transpose(1, 0, 2).copy()
        return session.run(None, dict(zip(request["inputs"], columns, strict=True)))

    def answer_sorted(texts):
        lengths = list(map(len, tokenizer.encode_batch(texts, padding=None)))
        for rows in measuring.sorted_batches(lengths):
            answer([texts[row] for row in rows])

    return answer, answer_sorted


if __name__ == "__main__":
    request = measuring.request()
    folder = Path(request["folder"])
    contenders = {
        "after_tf, ONNX int8": ours(folder / "onnx-int8"),
        "Transformers, ONNX int8": peer(folder / "peer-int8.onnx", request),
        "after_tf, ONNX": ours(folder / "onnx"),
        "Transformers, ONNX": peer(folder / "peer.onnx", request),
    }
    measuring.report(times=measuring.time_answers(contenders, request, rounds=2))
