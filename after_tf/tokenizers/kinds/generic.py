"""Transformers' `PreTrainedTokenizerFast`, which does whatever tokenizer.json says.

Two pipelines are known: XLM-RoBERTa's, which the multilingual MiniLM has, and ModernBERT's.
"""

from after_tf.errors import InputError
from after_tf.tokenizers.added_tokens import special_ids, special_tokens
from after_tf.tokenizers.kinds import roberta, xlm_roberta
from after_tf.tokenizers.models.byte_pair import BytePair
from after_tf.tokenizers.normalizers import ComposingNormalizer
from after_tf.tokenizers.template import Template
from after_tf.tokenizers.tokenizer import Tokenizer
from after_tf.tokenizers.tokenizer_files import TokenizerFiles


def read(files: TokenizerFiles, max_length: int) -> Tokenizer:
    files.require_pipeline()
    files.require("post_processor", type=["TemplateProcessing"])
    reader = _read_unigram if "unk_id" in files.pipeline["model"] else _read_byte_pairs
    tokenizer = reader(files, max_length)
    template, processor = tokenizer.template, files.pipeline["post_processor"]
    single = [*template.opening, "A", *template.closing]
    pair = [*template.opening, "A", *template.middle, "B", *template.closing]
    for name, expected in (("single", single), ("pair", pair)):
        found = []
        for (part,) in (step.values() for step in processor[name]):
            ids = processor["special_tokens"].get(part["id"], {"ids": [part["id"]]})["ids"]
            found += [(id, part["type_id"]) for id in ids]
        if found != [(id, 0) for id in expected]:
            raise InputError("The post_processor of tokenizer.json is not supported.")
    return tokenizer


def _read_unigram(files: TokenizerFiles, max_length: int) -> Tokenizer:
    files.require("normalizer", type=["Precompiled"])
    files.require("pre_tokenizer", type=["Sequence"])
    steps = [
        (step["type"], step.get("add_prefix_space", True), step.get("prepend_scheme", "always"))
        for step in files.pipeline["pre_tokenizer"]["pretokenizers"]
    ]
    if steps != [(name, True, "always") for name in ("WhitespaceSplit", "Metaspace")]:
        raise InputError("The pre_tokenizer of tokenizer.json is not supported.")
    return xlm_roberta.read(files, max_length)


def _read_byte_pairs(files: TokenizerFiles, max_length: int) -> Tokenizer:
    vocabulary, merges = roberta.read_byte_pairs(files)
    files.require("normalizer", type=["NFC"])
    model = BytePair(vocabulary, merges, files.pipeline["pre_tokenizer"]["add_prefix_space"])
    added = special_tokens(vocabulary, files.added_tokens(vocabulary))
    cls, sep, pad = special_ids(added, "[CLS]", "[SEP]", "[PAD]")
    template = Template([cls], [sep], [sep], pad, pair_segment=0)
    normalizer = ComposingNormalizer()
    return Tokenizer(
        normalizer, model, template, added.values(), max_length=max_length, mask_token="[MASK]"
    )
