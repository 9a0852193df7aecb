"""The limits on a request, as stated in docs/serving.md."""

from after_tf.data.task import Task

PART_TOKENS = 4096
_PROBABILITIES, _MOST_ROWS, _LEAST_ROWS = 2_000_000, 100_000, 1024
_TOKEN_COLUMNS = 512


def most_rows(task: Task) -> int:
    """An answer repeats every class for every row, however short the texts are."""
    return max(min(_PROBABILITIES // task.num_outputs, _MOST_ROWS), _LEAST_ROWS)


def most_token_columns(max_length: int) -> int:
    return max(max_length, _TOKEN_COLUMNS)
