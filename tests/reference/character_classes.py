"""Prints after_tf/tokenizers/characters.json by asking `tokenizers` about every code point.

Its argument is the tokenizer.json of xlm-roberta-base.
"""

import json
import sys
from itertools import groupby

from tokenizers import Tokenizer, normalizers, pre_tokenizers

CHARACTERS = [chr(point) for point in range(0x110000) if not 0xD800 <= point <= 0xDFFF]


def ranges(belongs):
    points = [ord(character) for character in CHARACTERS if belongs(character)]
    runs = [list(run) for _, run in groupby(enumerate(points), lambda pair: pair[1] - pair[0])]
    return " ".join(f"{run[0][1]:X}-{run[-1][1]:X}" for run in runs)


def normalizer(step):
    steps = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    return normalizers.BertNormalizer(**{name: name == step for name in steps}).normalize_str


def main():
    clean, lower = normalizer("clean_text"), normalizer("lowercase")
    isolate, strip = normalizer("handle_chinese_chars"), normalizer("strip_accents")
    decompose = normalizers.NFD().normalize_str
    bert_words = pre_tokenizers.BertPreTokenizer().pre_tokenize_str
    byte_words = pre_tokenizers.ByteLevel(add_prefix_space=False).pre_tokenize_str
    replace = Tokenizer.from_file(sys.argv[1]).normalizer.normalize_str
    classes = {
        "control": ranges(lambda c: not clean(c)),
        "space": ranges(lambda c: not bert_words(c)),
        "punctuation": ranges(lambda c: len(bert_words(f"a{c}a")) == 3),
        "ideograph": ranges(lambda c: isolate(c) != c),
        "accent": ranges(lambda c: not strip(c)),
        "composed": ranges(lambda c: decompose(c) != c),
        "letter": ranges(lambda c: len(byte_words(f"a{c}")) == 1),
        "number": ranges(lambda c: len(byte_words(f"1{c}")) == 1),
        "extender": ranges(lambda c: replace(f"e\u0301{c}") != "\xe9" + replace(c)),
    }
    capitals = [c for c in CHARACTERS if lower(c) != c]
    lowercase = " ".join(c + lower(c) for c in capitals)
    print(json.dumps({"classes": classes, "lowercase": lowercase}, indent=1))


if __name__ == "__main__":
    main()
