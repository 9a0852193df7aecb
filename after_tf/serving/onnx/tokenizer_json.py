"""A tokenizer as the tokenizer.json that Hugging Face's `tokenizers` runs.

It is written from the model's own parts, since a run keeps no file of its checkpoint, and in the
layout that the library's releases before 1.0 read too.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from after_tf.errors import InputError
from after_tf.tokenizers.character_map import CharacterMap
from after_tf.tokenizers.models.byte_pair import BytePair
from after_tf.tokenizers.models.unigram import Unigram, WordUnigram
from after_tf.tokenizers.models.wordpiece import MAX_WORD_CHARACTERS, WordPiece
from after_tf.tokenizers.normalizers import BertNormalizer, ComposingNormalizer, XLNetNormalizer
from after_tf.tokenizers.template import Template
from after_tf.tokenizers.tokenizer import Tokenizer
from after_tf.tokenizers.tweets import LINKS, NAMES

Json = dict[str, Any]


def cannot_carry(what: str) -> InputError:
    return InputError(f"An ONNX export cannot carry {what}. Serve this run's SavedModel instead.")


def tokenizer_json(tokenizer: Tokenizer) -> Json:
    """It also frames, cuts and pads rows as the model expects."""
    if tokenizer.marks_entity:
        raise cannot_carry("the marking of entities")
    if tokenizer.prefix.endswith(" ") and isinstance(tokenizer.model, BytePair):
        raise cannot_carry("a byte-pair tokenizer's prefix that ends in a space")
    model, pre_tokenizer, ids = _model(tokenizer.model)
    template, added = tokenizer.template, sorted(tokenizer.added_tokens, key=lambda t: t.id)
    names = {id: token for token, id in ids.items()} | {token.id: token.content for token in added}
    return {
        "version": "1.0",
        "truncation": {
            "max_length": tokenizer.max_length,
            "strategy": "LongestFirst",
            "direction": "Right",
            "stride": 0,
        },
        "padding": {
            "strategy": "BatchLongest",
            "direction": "Right",
            "pad_to_multiple_of": None,
            "pad_id": template.pad_id,
            "pad_type_id": 0,
            "pad_token": names[template.pad_id],
        },
        "added_tokens": [
            {**vars(token), "single_word": False, "special": not token.normalized}
            for token in added
        ],
        "normalizer": {"type": "Sequence", "normalizers": list(_normalizers(tokenizer))},
        "pre_tokenizer": pre_tokenizer,
        "post_processor": _post_processor(template, names),
        "decoder": None,
        "model": model,
    }


def _normalizers(tokenizer: Tokenizer) -> Iterator[Json]:
    if tokenizer.normalize_tweets:
        for pattern, replacement in (LINKS, NAMES):
            yield _replace(_in_ascii(pattern), replacement)
    match tokenizer.normalizer:
        case BertNormalizer(lowercase, strip_accents, split_ideographs):
            yield {
                "type": "BertNormalizer",
                "clean_text": True,
                "handle_chinese_chars": split_ideographs,
                "strip_accents": strip_accents,
                "lowercase": lowercase,
            }
        case XLNetNormalizer(lowercase):
            yield from (_replace("``|''", '"'), {"type": "NFKD"}, {"type": "StripAccents"})
            if lowercase:
                yield {"type": "Lowercase"}
        case ComposingNormalizer():
            yield {"type": "NFC"}
        case CharacterMap(table):
            yield {"type": "Precompiled", "precompiled_charsmap": table}
        case unknown if unknown:
            raise cannot_carry(f"a {type(unknown).__name__}")
    if isinstance(tokenizer.model, Unigram) and tokenizer.model.character_map:
        yield {"type": "Precompiled", "precompiled_charsmap": tokenizer.model.character_map}


def _replace(pattern: str, replacement: str) -> Json:
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": replacement}


def _in_ascii(pattern: str) -> str:
    """TensorFlow's classes hold ASCII alone. Both of our boundaries mean "after no word"."""
    word = "[0-9A-Za-z_]"
    spelled = {r"\b": f"(?<!{word})", r"\B": f"(?<!{word})", r"\w": word, r"\s": r"\t\n\f\r "}
    for short, long in spelled.items():
        pattern = pattern.replace(short, long)
    return pattern


def _model(model: Any) -> tuple[Json, Json, Mapping[str, int]]:
    """With the pre-tokenizer that cuts words for it, and its ids."""
    if isinstance(model, WordPiece):
        entry = {
            "type": "WordPiece",
            "unk_token": model.unk_token,
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": MAX_WORD_CHARACTERS,
            "vocab": model.ids,
        }
        return entry, {"type": "BertPreTokenizer"}, model.ids
    if isinstance(model, BytePair):
        merges = [merge for merge in model.merges if merge and not merge.startswith("#version")]
        words = {
            "type": "ByteLevel",
            "add_prefix_space": model.add_prefix_space,
            "trim_offsets": True,
            "use_regex": True,
        }
        return {"type": "BPE", "vocab": model.vocabulary, "merges": merges}, words, model.vocabulary
    if isinstance(model, Unigram | WordUnigram):
        marks = {"type": "Metaspace", "replacement": "\u2581", "prepend_scheme": "always"}
        words = {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, marks]}
        entry = {"type": "Unigram", "unk_id": model.unknown_id, "vocab": model.vocabulary}
        return entry, words, model.ids
    raise cannot_carry(f"a KerasNLP preset's {type(model).__name__} tokenizer")


def _post_processor(template: Template, names: Mapping[int, str]) -> Json:
    def specials(ids: Any, segment: int) -> list[Json]:
        return [{"SpecialToken": {"id": names[id], "type_id": segment}} for id in ids]

    def text(name: str, segment: int) -> Json:
        return {"Sequence": {"id": name, "type_id": segment}}

    def closing(segment: int) -> list[Json]:
        last = specials(template.closing[-1:], template.last_segment or segment)
        return specials(template.closing[:-1], segment) + last

    first, second = [*specials(template.opening, 0), text("A", 0)], template.pair_segment
    return {
        "type": "TemplateProcessing",
        "single": first + closing(0),
        "pair": [*first, *specials(template.middle, 0), text("B", second), *closing(second)],
        "special_tokens": {
            names[id]: {"id": names[id], "ids": [id], "tokens": [names[id]]}
            for id in (*template.opening, *template.middle, *template.closing)
        },
    }
