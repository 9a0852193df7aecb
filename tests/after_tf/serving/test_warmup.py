from pathlib import Path

import pytest
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from after_tf.data.task import Task
from after_tf.errors import ExportError
from after_tf.serving.verification import verify_export
from after_tf.serving.warmup import read_warmup, write_warmup
from after_tf.tasks import REGRESSION

FILE = "assets.extra/tf_serving_warmup_requests"
SINGLE = Task("t", REGRESSION, ("a",), "label", (), ("pearson",))
PAIR = Task("t", REGRESSION, ("a", "b"), "label", (), ("pearson",))


def save_scorer(folder, most_rows=100, refused="?"):
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def serve(text):
        tf.debugging.assert_less_equal(tf.size(text), most_rows)
        tf.debugging.assert_none_equal(tf.strings.substr(text, 0, 9), refused)
        return {"score": tf.cast(tf.strings.length(text), tf.float32)}

    tf.saved_model.save(tf.Module(), str(folder), serve)


@pytest.mark.parametrize(("task", "names"), [(SINGLE, {"text"}), (PAIR, {"text", "text_pair"})])
def test_the_file_holds_prediction_logs_of_several_sizes(tmp_path, task, names):
    write_warmup(tmp_path, task, 200)
    records = tf.data.TFRecordDataset(str(tmp_path / FILE)).as_numpy_iterator()
    requests = [PredictionLog.FromString(record).predict_log.request for record in records]
    assert {request.model_spec.signature_name for request in requests} == {"serving_default"}
    assert all(set(request.inputs) == names for request in requests)
    batches = [tf.make_ndarray(request.inputs["text"]) for request in requests]
    assert [len(batch[0].split()) for batch in batches] == [8, 24, 200]


def test_the_requests_pass_a_batcher_whose_max_batch_size_is_one(tmp_path):
    save_scorer(tmp_path, most_rows=1)
    write_warmup(tmp_path, SINGLE, 200)
    serve = tf.saved_model.load(str(tmp_path)).signatures["serving_default"]
    texts = [tf.make_ndarray(request.inputs["text"]) for request in read_warmup(tmp_path)]
    assert [len(serve(text=tf.constant(each))["score"]) for each in texts] == [1, 1, 1]


@pytest.mark.slow
def test_verification_replays_the_folders_own_requests(tmp_path):
    save_scorer(tmp_path)
    write_warmup(tmp_path, PAIR, 16)
    with pytest.raises(ExportError, match=r"on a warm-up request.*text_pair"):
        verify_export(tmp_path, SINGLE)


@pytest.mark.slow
def test_without_a_file_verification_replays_the_requests_that_publishing_adds(tmp_path):
    save_scorer(tmp_path, refused="The café")
    with pytest.raises(ExportError, match="on a warm-up request"):
        verify_export(tmp_path, SINGLE)


def test_verification_refuses_a_truncated_file(tmp_path):
    write_warmup(tmp_path, SINGLE, 16)
    (tmp_path / FILE).write_bytes((tmp_path / FILE).read_bytes()[:-9])
    with pytest.raises(ExportError, match="not a TFRecord"):
        verify_export(tmp_path, SINGLE)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk_is_an_os_error(tmp_path):
    (tmp_path / FILE).parent.mkdir()
    (tmp_path / FILE).symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left"):
        write_warmup(tmp_path, SINGLE, 16)
