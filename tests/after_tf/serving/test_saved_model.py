import json
import os
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from scipy import special

from after_tf.data.task import Task
from after_tf.errors import ExportError
from after_tf.evaluation.predictions import Predictions
from after_tf.server.protocol import write_response
from after_tf.serving import session_probe, verification
from after_tf.serving.allowed_ops import forbidden_ops
from after_tf.serving.verification import PROBE_TEXTS, query, verify_export
from after_tf.tasks import REGRESSION

SERVING_PYTHON = os.environ.get("AFTER_TF_SERVING_PYTHON")
needs_serving_python = pytest.mark.skipif(
    not SERVING_PYTHON, reason="AFTER_TF_SERVING_PYTHON is not set"
)
PYTHONS = [
    pytest.param(sys.executable, id="our_tensorflow"),
    pytest.param(SERVING_PYTHON, id="tensorflow_2.18", marks=needs_serving_python),
]


@needs_serving_python
@pytest.mark.parametrize("package", ["tensorflow", "tensorflow-text"])
def test_the_serving_python_has_the_servers_release(package):
    script = f"import importlib.metadata as m; print(m.version('{package}'))"
    assert subprocess.check_output(
        [SERVING_PYTHON, "-c", script], text=True, timeout=120
    ).startswith("2.18.")


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta"])
@pytest.mark.slow
def test_both_signatures_answer_as_the_model_does_in_a_fresh_session(export, family, python):
    model, task, path = export(family)
    texts = {"text": list(PROBE_TEXTS), "text_pair": list(reversed(PROBE_TEXTS))}
    texts = dict(list(texts.items())[: len(task.text_columns)])
    tokens = model.tokenizer(*map(tf.constant, texts.values()))
    logits = model(tokens)["task"].numpy()
    tokens = {
        k: v.numpy().tolist() for k, v in tokens.items() if family == "bert" or k != "segment_ids"
    }

    *answers, empty = query(
        path,
        [
            {"signature": "serving_default", "inputs": texts},
            {"signature": "serving_tokens", "inputs": tokens},
            {"signature": "serving_default", "inputs": {name: [] for name in texts}},
        ],
        python=python,
    )

    classes = [list(task.label_names)] * len(logits)
    if family == "bert":
        numbers = {"probabilities": special.softmax(logits, 1)}
        numbers["confidence"] = numbers["probabilities"].max(1)
        exact = {"classes": classes, "label": [task.label_names[i] for i in logits.argmax(1)]}
    elif family == "distilbert":
        numbers = {"probabilities": special.expit(logits)}
        numbers["confidence"] = special.expit(abs(logits)).prod(1)
        exact = {"classes": classes, "selected": (logits > 0).tolist()}
    else:
        numbers, exact = {"score": logits[:, 0]}, {}
    assert next(iter(numbers.values())).std(0).min() > 1e-3
    assert empty == {name: [] for name in numbers | exact}
    for answer in answers:
        from_serve = write_response(Predictions.from_export(task, answer), by_row=False)
        assert json.loads(from_serve)["outputs"] == answer.get("score", answer)
        for key, values in numbers.items():
            np.testing.assert_allclose(answer.pop(key), values, atol=1e-5)
        assert answer == exact
    assert forbidden_ops(path) == []
    stored = tf.train.list_variables(str(path / "variables/variables"))
    parameters = sum(np.prod(shape) for _, shape in stored if shape and shape != [2])
    assert parameters <= model.count_params() - model.domain_head.kernel.numpy().size


def respond_in_this_process(saved_model, requests, warmup):
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(saved_model))
        return [session_probe.predict(session, graph.signature_def, each) for each in requests]


class Faulty(tf.Module):
    """Gives each text a score that depends on its batch, through XLA if asked."""

    def __init__(self, compiled):
        double = tf.function(lambda x: 2 * x, jit_compile=compiled, autograph=False)

        def serve(text):
            lengths = tf.cast(tf.strings.length(text), tf.float32)
            return {"score": double(lengths / tf.reduce_max(lengths + 1))}

        self.serve = tf.function(serve, [tf.TensorSpec([None], tf.string)], autograph=False)


@pytest.mark.parametrize(
    ("compiled", "texts", "fault"),
    [
        (True, ["a"], "TF Serving cannot run _XlaMustCompile"),
        (False, ["a", "longer"], "with its neighbours"),
        (False, ["a"], "differ from the trained model's"),
    ],
)
def test_verification_refuses_a_faulty_export(tmp_path, monkeypatch, compiled, texts, fault):
    monkeypatch.setattr(verification, "respond", respond_in_this_process)
    module, task = Faulty(compiled), Task("t", REGRESSION, ("a",), "label", (), ("pearson",))
    tf.saved_model.save(module, str(tmp_path), module.serve)
    with pytest.raises(ExportError, match=fault):
        verify_export(tmp_path, task, [texts], Predictions(task, np.zeros(len(texts))))


@pytest.mark.slow
def test_verification_refuses_a_folder_whose_graph_is_unreadable(tmp_path):
    (tmp_path / "saved_model.pb").write_bytes(b"not a protocol buffer")
    with pytest.raises(ExportError, match="failed in a fresh process"):
        verify_export(tmp_path, Task("t", REGRESSION, ("a",), "label", (), ("pearson",)))
