"""TensorFlow's part of inference.py: writes the ONNX exports, and times the SavedModel."""

import functools
from pathlib import Path

import measuring

import after_tf

if __name__ == "__main__":
    request = measuring.request()
    run, folder = after_tf.load(request["run_dir"]), Path(request["folder"])
    run.export_onnx(folder / "onnx")
    run.export_onnx(folder / "onnx-int8", int8=True, test_files=folder / "test.csv")
    answers = functools.partial(run.answers, top_k=1)
    contenders = {"after_tf, SavedModel": (answers, answers)}
    measuring.report(times=measuring.time_answers(contenders, request, rounds=1))
