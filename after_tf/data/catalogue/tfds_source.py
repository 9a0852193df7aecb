"""Data sets that download through TensorFlow Datasets. Only using them imports it."""

import dataclasses
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from after_tf.data.catalogue import tfds_download
from after_tf.data.catalogue.download_failure import reported_as_input_error
from after_tf.data.task import Split
from after_tf.data.tf_records import read_records
from after_tf.runtime import import_tensorflow

_logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class TfdsSource:
    """A TFDS data set and the features that hold its texts."""

    name: str
    features: tuple[str, ...]

    def read_split(self, split: str, first_row: int, local_copy: str) -> Split:
        """A split of a GLUE-like set in the order of its file, whose rows start at `first_row`."""
        rows = {
            example["idx"].int64_list.value[0]: (self._texts(example), _label(example))
            for example in self._examples(split, local_copy)
        }
        order = sorted(rows)  # TFDS stores the rows shuffled.
        source = f"{self.name} ({split})"
        # The GLUE builder leaves out a row with a missing field and does not say so.
        if lost := order[-1] + 1 - len(order):
            _logger.warning("TFDS left %d malformed row(s) out of %s.", lost, source)
        texts = tuple([rows[i][0][column] for i in order] for column in range(len(self.features)))
        labels = np.array([rows[i][1] for i in order])
        dtype = np.float32 if labels.dtype.kind == "f" else np.int32
        return Split(texts, labels.astype(dtype), source, np.array(order) + first_row)

    def _texts(self, example: Any) -> Sequence[str]:
        return [example[name].bytes_list.value[0].decode() for name in self.features]

    def _examples(self, split: str, local_copy: str) -> Iterator[Any]:
        import_tensorflow()
        import tensorflow as tf
        import tensorflow_datasets as tfds

        if not (builder := tfds.builder(self.name)).is_prepared():
            _logger.info("Downloading %s to %s", self.name, builder.data_dir)
            tfds_download.download(self.name, str(builder.data_dir_root), local_copy)
        with reported_as_input_error(f"{self.name} through TensorFlow Datasets", local_copy):
            for path in tfds.builder(self.name).info.splits[split].filepaths:
                for record in read_records(path):
                    yield tf.train.Example.FromString(record).features.feature


def _label(example: Any) -> float:
    return (example["label"].int64_list.value or example["label"].float_list.value)[0]
