"""Opens the tokenizer of a model.keras from version 0.4 or before, which had a class a kind."""

import dataclasses
import json
from collections.abc import Callable
from typing import Any

import keras

from after_tf.tokenizers.added_tokens import AddedToken
from after_tf.tokenizers.kinds import bert, roberta, xlnet
from after_tf.tokenizers.tokenizer import Tokenizer


@dataclasses.dataclass(frozen=True)
class _EarlierClass:
    build: Callable[..., Tokenizer]

    def from_config(self, config: dict[str, Any]) -> Tokenizer:
        arguments = json.loads(config["arguments"])
        arguments["added_tokens"] = [AddedToken(**token) for token in arguments["added_tokens"]]
        tokenizer = self.build(**arguments, max_length=config["max_length"])
        tokenizer.normalize_tweets = config.get("normalize_tweets", False)
        tokenizer.marks_entity = config.get("marks_entity", False)
        return tokenizer


keras.saving.get_custom_objects().update(
    {
        "after_tf>WordPieceTokenizer": _EarlierClass(bert.build),
        "after_tf>BytePairTokenizer": _EarlierClass(roberta.build),
        "after_tf>UnigramTokenizer": _EarlierClass(xlnet.build),
    }
)
