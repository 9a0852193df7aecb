"""The requests that TF Serving replays before it sends traffic to a new version."""

import itertools
from pathlib import Path

import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from after_tf.data.task import Task
from after_tf.data.tf_records import read_records
from after_tf.errors import ExportError
from after_tf.serving.signatures import text_request

WARMUP_FILE = Path("assets.extra", "tf_serving_warmup_requests")
# Made up, because a version folder travels further than the training data may.
_SENTENCE = "The café by the old bridge opens at nine and closes when it rains."


def warmup_requests(task: Task, max_length: int) -> list[PredictRequest]:
    """A short text, a middling one, and one that is long enough to be truncated.

    Each is alone, as they pass through the server's batcher. That refuses more rows than its
    `max_batch_size`, and the version would then not load.
    """
    requests = []
    for words in (8, 24, max_length):
        text = " ".join(itertools.islice(itertools.cycle(_SENTENCE.split()), words))
        requests.append(text_request(task, [[text]] * len(task.text_columns)))
    return requests


def write_warmup(version: Path, task: Task, max_length: int) -> None:
    path = version / WARMUP_FILE
    path.parent.mkdir(exist_ok=True)
    try:
        with tf.io.TFRecordWriter(str(path)) as writer:
            for request in warmup_requests(task, max_length):
                writer.write(PredictionLog(predict_log={"request": request}).SerializeToString())
    except tf.errors.OpError as error:  # TensorFlow's error for a full disk is no OSError.
        raise OSError(error.message) from error


def read_warmup(version: Path) -> list[PredictRequest]:
    """The requests in a version's warm-up file; none if it has no such file."""
    path = version / WARMUP_FILE
    if not path.exists():
        return []
    try:
        records = read_records(path)
        return [PredictionLog.FromString(record).predict_log.request for record in records]
    except (tf.errors.OpError, DecodeError) as error:
        raise ExportError(
            f"{path} is not a TFRecord of PredictionLog, so TF Serving would not load the model."
        ) from error
