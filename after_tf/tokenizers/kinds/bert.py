"""The ids of Transformers' `BertTokenizer`: `[CLS] text [SEP] text_pair [SEP]`."""

import functools
from collections.abc import Mapping, Sequence

from after_tf.tokenizers.added_tokens import AddedToken, special_ids, special_tokens
from after_tf.tokenizers.models.wordpiece import MAX_WORD_CHARACTERS, WordPiece
from after_tf.tokenizers.normalizers import BertNormalizer
from after_tf.tokenizers.template import Template
from after_tf.tokenizers.tokenizer import Tokenizer
from after_tf.tokenizers.tokenizer_files import TokenizerFiles


def build(
    vocabulary: Sequence[str],
    *,
    max_length: int,
    lowercase: bool = True,
    strip_accents: bool | None = None,
    split_ideographs: bool = True,
    added_tokens: Sequence[AddedToken] = (),
    cls_token: str = "[CLS]",
    sep_token: str = "[SEP]",
    pad_token: str = "[PAD]",
    unk_token: str = "[UNK]",
    mask_token: str = "[MASK]",
) -> Tokenizer:
    """`strip_accents=None` follows `lowercase`."""
    strip_accents = lowercase if strip_accents is None else strip_accents
    normalizer = BertNormalizer(lowercase, strip_accents, split_ideographs)
    model = WordPiece(vocabulary, unk_token)
    names = (cls_token, sep_token, pad_token, unk_token, mask_token)
    added = special_tokens(model.ids, added_tokens, *names)
    cls, sep, pad = special_ids(added, cls_token, sep_token, pad_token)
    template = Template([cls], [sep], [sep], pad)
    return Tokenizer(
        normalizer, model, template, added.values(), max_length=max_length, mask_token=mask_token
    )


def read(files: TokenizerFiles, max_length: int) -> Tokenizer:
    files.require("normalizer", type=["BertNormalizer"], clean_text=[True])
    files.require("pre_tokenizer", type=["BertPreTokenizer"])
    files.require(
        "model",
        type=[None, "WordPiece"],
        continuing_subword_prefix=["##"],
        max_input_chars_per_word=[MAX_WORD_CHARACTERS],
    )
    if files.pipeline:
        vocabulary = _by_position(files.pipeline["model"]["vocab"])
    else:
        lines = files.text("vocab.txt").removesuffix("\n").split("\n")
        vocabulary = [line.rstrip() for line in lines]
    setting = functools.partial(files.setting, part="normalizer")
    lowercase = setting("do_lower_case", True, field="lowercase")
    return build(
        vocabulary,
        max_length=max_length,
        lowercase=lowercase,
        strip_accents=setting("strip_accents", lowercase, field="strip_accents"),
        split_ideographs=setting("tokenize_chinese_chars", True, field="handle_chinese_chars"),
        added_tokens=files.added_tokens({token: id for id, token in enumerate(vocabulary)}),
        **files.token_names(),
    )


def _by_position(ids: Mapping[str, int]) -> list[str]:
    """The vocabulary as a list. An id that lost its token to a later repeat stays empty."""
    tokens = {id: token for token, id in ids.items()}
    if len(tokens) < len(ids) or min(tokens) < 0 or max(tokens) >= 2 * len(tokens):
        raise ValueError("the vocabulary's ids do not number its tokens")
    return [tokens.get(id, "") for id in range(max(tokens) + 1)]
