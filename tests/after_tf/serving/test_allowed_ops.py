import pytest
import tensorflow as tf
import tensorflow_text

from after_tf.serving.allowed_ops import forbidden_ops


def export(function, folder, dtype=tf.float32):
    module = tf.Module()
    module.weight = tf.Variable(1.0)
    module.serve = tf.function(function, input_signature=[tf.TensorSpec([None], dtype)])
    tf.saved_model.save(module, str(folder), signatures=module.serve)
    return folder


def test_core_ops_and_linked_text_ops_are_allowed(tmp_path):
    def words(text):
        return tensorflow_text.regex_split(tensorflow_text.normalize_utf8(text), " ").to_tensor()

    assert forbidden_ops(export(words, tmp_path, tf.string)) == []


def test_the_trimmer_that_the_server_lacks_is_found(tmp_path):
    def trim(ids):
        segment = tf.RaggedTensor.from_tensor(ids[None])
        return tensorflow_text.RoundRobinTrimmer(4).trim([segment, segment])[0].values

    assert forbidden_ops(export(trim, tmp_path, tf.int32)) == ["TFText>RoundRobinTrim"]


def test_python_is_found_inside_a_branch(tmp_path):
    def branch(x):
        return tf.cond(x[0] > 0, lambda: tf.py_function(abs, [x], tf.float32), lambda: x)

    assert forbidden_ops(export(branch, tmp_path)) == ["EagerPyFunc"]


@pytest.mark.parametrize(("compiled", "expected"), [(True, ["_XlaMustCompile"]), (False, [])])
def test_an_inner_function_is_forbidden_only_if_compiled(tmp_path, compiled, expected):
    inner = tf.function(lambda x: x * 2, jit_compile=compiled)
    assert forbidden_ops(export(lambda x: inner(x) + 1, tmp_path)) == expected
