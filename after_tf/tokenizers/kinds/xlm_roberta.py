"""The ids of Transformers' `XLMRobertaTokenizer`: `<s> text </s> </s> text_pair </s>`."""

from after_tf.tokenizers.added_tokens import special_ids, special_tokens
from after_tf.tokenizers.character_map import CharacterMap
from after_tf.tokenizers.models.unigram import WordUnigram
from after_tf.tokenizers.template import Template
from after_tf.tokenizers.tokenizer import Tokenizer
from after_tf.tokenizers.tokenizer_files import TokenizerFiles


def read(files: TokenizerFiles, max_length: int) -> Tokenizer:
    table = files.character_map()
    files.require("model", type=[None, "Unigram"], byte_fallback=[None, False])
    files.require_settings(add_prefix_space=[None, True])
    model = WordUnigram(files.pipeline["model"]["vocab"], files.pipeline["model"]["unk_id"])
    names = ("<s>", "</s>", "<pad>", "<unk>", "<mask>")
    ids = model.ids
    added = special_tokens(ids, files.added_tokens(ids), *names)
    cls, sep, pad = special_ids(added, *names[:3])
    template = Template([cls], [sep, sep], [sep], pad, pair_segment=0)
    normalizer = CharacterMap(table) if table else None
    return Tokenizer(normalizer, model, template, added.values(), max_length=max_length)
