"""Only tests/after_tf/data/test_batches.py imports this. It goes when that uses `bert.build`."""

from after_tf.tokenizers.kinds.bert import build as WordPieceTokenizer  # noqa: F401
