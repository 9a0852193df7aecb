"""From a user's own files to a task: its columns, labels, type and splits."""

from after_tf.config.data_options import FileOptions
from after_tf.data.own_files.loading import load_files
from after_tf.data.own_files.scoring_files import read_labelled
from after_tf.data.own_files.text_columns import find_text_columns

__all__ = ["FileOptions", "find_text_columns", "load_files", "read_labelled"]
