"""The ids of Transformers' `MPNetTokenizer`: BERT's words in RoBERTa's frame."""

import dataclasses

from after_tf.tokenizers.kinds import bert
from after_tf.tokenizers.tokenizer import Tokenizer
from after_tf.tokenizers.tokenizer_files import TokenizerFiles

_DEFAULTS = {"cls_token": "<s>", "sep_token": "</s>", "pad_token": "<pad>", "mask_token": "<mask>"}


def read(files: TokenizerFiles, max_length: int) -> Tokenizer:
    files = dataclasses.replace(files, settings={**_DEFAULTS, **files.settings})
    tokenizer = bert.read(files, max_length)
    middle = [*tokenizer.template.middle] * 2
    return tokenizer.with_template(middle=middle, pair_segment=0)
