"""The ids of Transformers' `XLNetTokenizer`: `text <sep> text_pair <sep> <cls>`."""

from collections.abc import Sequence

from after_tf.errors import InputError
from after_tf.tokenizers.added_tokens import AddedToken, special_ids, special_tokens
from after_tf.tokenizers.models.unigram import Unigram
from after_tf.tokenizers.normalizers import XLNetNormalizer
from after_tf.tokenizers.template import Template
from after_tf.tokenizers.tokenizer import Tokenizer
from after_tf.tokenizers.tokenizer_files import TokenizerFiles

SUMMARY_SEGMENT = 2


def build(
    vocabulary: Sequence[tuple[str, float]],
    *,
    max_length: int,
    unknown_id: int,
    character_map: str,
    lowercase: bool,
    added_tokens: Sequence[AddedToken],
) -> Tokenizer:
    model = Unigram(vocabulary, unknown_id, character_map)
    added = special_tokens(model.ids, added_tokens, "<cls>", "<sep>", "<pad>")
    cls, sep, pad = special_ids(added, "<cls>", "<sep>", "<pad>")
    template = Template([], [sep], [sep, cls], pad, last_segment=SUMMARY_SEGMENT, pads_left=True)
    normalizer = XLNetNormalizer(lowercase)
    return Tokenizer(normalizer, model, template, added.values(), max_length=max_length)


def read(files: TokenizerFiles, max_length: int) -> Tokenizer:
    character_map = files.character_map()
    files.require("model", type=[None, "Unigram"], byte_fallback=[None, False])
    model = files.pipeline["model"]
    added = files.added_tokens({piece: id for id, (piece, _) in enumerate(model["vocab"])})
    if files.settings.get("keep_accents") or any(token.normalized for token in added):
        raise InputError("keep_accents and normalized added tokens are not supported.")
    return build(
        model["vocab"],
        max_length=max_length,
        unknown_id=model["unk_id"],
        character_map=character_map,
        lowercase=bool(files.settings.get("do_lower_case")),
        added_tokens=added,
    )
