"""The part of inference.py that needs TensorFlow: writes the ONNX exports, and times the SavedModel."""

from pathlib import Path

import measuring

import after_tf

if __name__ == "__main__":
    request = measuring.request()
    run, folder = after_tf.load(request["run_dir"]), Path(request["folder"])
    run.export_onnx(folder / "onnx")
    run.export_onnx(folder / "onnx-int8", int8=True, test_files=folder / "test.csv")
    contenders = {"after_tf, SavedModel": (run.answers, run.answers)}
    measuring.report(times=measuring.time_answers(contenders, request, rounds=1))
