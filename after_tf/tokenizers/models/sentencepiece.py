"""Any model that the SentencePiece library saved, unigram or byte-pair, run by that library."""

import base64
import dataclasses
import hashlib

import tensorflow as tf
from tensorflow_text.python.ops.sentencepiece_tokenizer import gen_sentencepiece_tokenizer as ops

from after_tf.tokenizers import rows
from after_tf.tokenizers.models.model_proto import ModelProto


@dataclasses.dataclass
class SentencePiece:
    """`proto` is the model's file, in base 64."""

    proto: str

    def __post_init__(self) -> None:
        self._file = base64.b64decode(self.proto)
        self._name = hashlib.sha256(self._file).hexdigest()
        self.size = len(ModelProto.FromString(self._file).pieces)

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        # tensorflow-text's own class holds a resource, which an export loses track of. This op
        # loads the model on its first run and afterwards finds it by name.
        model = ops.sentencepiece_op(model=self._file, shared_name=self._name)
        ids, splits = ops.sentencepiece_tokenize_op(
            model, texts, nbest_size=0, alpha=1.0, add_bos=False, add_eos=False, reverse=False
        )
        return rows.from_splits(ids, splits)
