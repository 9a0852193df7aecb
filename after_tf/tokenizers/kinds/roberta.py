"""The ids of Transformers' `RobertaTokenizer`: `<s> text </s> </s> text_pair </s>`."""

import json
from collections.abc import Mapping, Sequence

from after_tf.tokenizers.added_tokens import AddedToken, special_ids, special_tokens
from after_tf.tokenizers.models.byte_pair import BytePair
from after_tf.tokenizers.template import Template
from after_tf.tokenizers.tokenizer import Tokenizer
from after_tf.tokenizers.tokenizer_files import TokenizerFiles


def build(
    vocabulary: Mapping[str, int],
    merges: Sequence[str],
    *,
    max_length: int,
    add_prefix_space: bool = False,
    added_tokens: Sequence[AddedToken] = (),
    cls_token: str = "<s>",
    sep_token: str = "</s>",
    pad_token: str = "<pad>",
    unk_token: str = "<unk>",
    mask_token: str = "<mask>",
) -> Tokenizer:
    names = (cls_token, sep_token, pad_token, unk_token, mask_token)
    added = special_tokens(vocabulary, added_tokens, *names)
    cls, sep, pad = special_ids(added, cls_token, sep_token, pad_token)
    model = BytePair(vocabulary, merges, add_prefix_space)
    template = Template([cls], [sep, sep], [sep], pad, pair_segment=0)
    return Tokenizer(
        None, model, template, added.values(), max_length=max_length, mask_token=mask_token
    )


def read_byte_pairs(files: TokenizerFiles) -> tuple[dict[str, int], list[str]]:
    """The vocabulary and the merges."""
    files.require("pre_tokenizer", type=["ByteLevel"], use_regex=[None, True])
    files.require(
        "model",
        type=[None, "BPE"],
        dropout=[None, 0],
        continuing_subword_prefix=[None, ""],
        end_of_word_suffix=[None, ""],
        ignore_merges=[None, False],
    )
    if files.pipeline:
        model = files.pipeline["model"]
        vocabulary = model["vocab"]
        merges = [m if isinstance(m, str) else " ".join(m) for m in model["merges"]]
    else:
        vocabulary = json.loads(files.text("vocab.json"))
        merges = files.text("merges.txt").splitlines()
    return vocabulary, merges


def read(files: TokenizerFiles, max_length: int) -> Tokenizer:
    files.require("normalizer", type=[None])
    vocabulary, merges = read_byte_pairs(files)
    return build(
        vocabulary,
        merges,
        max_length=max_length,
        add_prefix_space=files.setting(
            "add_prefix_space", False, part="pre_tokenizer", field="add_prefix_space"
        ),
        added_tokens=files.added_tokens(vocabulary),
        **files.token_names(),
    )
