"""Token ids against Transformers'.

The reference needs minutes for all the data, so by default these tests take samples.
AFTER_TF_EXHAUSTIVE=1 runs every checkpoint on all the data and on every code point.
"""

import csv
import gzip
import json
import os
import random
import shutil
import unicodedata
from itertools import product

import pytest

from tests.after_tf.tokenizers.parity import Case, ask_reference, assert_same_ids, download

pytestmark = pytest.mark.slow

UNCASED, CASED = "google-bert/bert-base-uncased", "google-bert/bert-base-cased"
ROBERTA = "FacebookAI/roberta-base"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CHECKPOINTS = [
    UNCASED,
    ROBERTA,
    CASED,
    "google-bert/bert-base-multilingual-cased",
    "sentence-transformers/all-MiniLM-L6-v2",
    "google/bert_uncased_L-2_H-128_A-2",
    "distilbert/distilbert-base-uncased",
    MULTILINGUAL,
    "sentence-transformers/all-mpnet-base-v2",
    "answerdotai/ModernBERT-base",
]
EXHAUSTIVE = bool(os.environ.get("AFTER_TF_EXHAUSTIVE"))
if EXHAUSTIVE:
    CHECKPOINTS.append("FacebookAI/xlm-roberta-base")
ON_REAL_DATA = CHECKPOINTS if EXHAUSTIVE else [UNCASED, ROBERTA]
TIES = [(UNCASED, 12), (UNCASED, 13), (ROBERTA, 13)]

AWKWARD = [
    *["", " ", "  ", "\t", "\n", "\r\n", "\x00", "\x0b", "\x1c", "\x7f", "\x85", "\xad"],
    *["\xa0", "\u2009", "\u2028", "\u3000", "\u200b", "\u200d", "\u202e", "\ufeff", "\ufffd"],
    *["naïveté", "cafe\u0301", "\u0323\u0301", "ΟΔΟΣ", "οδος", "İstanbul", "ıI", "Straße", "ẞ"],
    *["ﬁne", "Ǆ", "Ⅷ", "x²", "½", "ＡＢ", "中文", "\uf900", "がぎ", "한국어", "हिन्दी", "العَرَبِيَّة"],
    *["👍🏽", "👩‍💻", "🇫🇮", "\u0378", "\ue000", "\uffff", "\U0010ffff", "\u2260", "\u1fef"],
    *["a" * 100, "a" * 101, "я" * 100, "я" * 101, "é" * 100, "한" * 33, "한" * 34, "=" * 77],
    *["[SEP]", "[sep]", "[CLS", "[UNK]", "[MASK]", "[PAD]", "[unused1]", "##", "##ing"],
    *["<s>", "</s>", "<unk>", "<pad>", "<mask>", " <mask> ", "<MASK>", "Ġ", "<|endoftext|>"],
    *["'s", "'S", "'ll", "'", "it’s", "12", "3.14", "$", "—", "...", "the", "The", "\\", "\\0"],
    *["น้ำใจดีมาก", "555555", "ههههههه", "....", "好好好", "ا\u0654", "e\u0323\u0302", "ｶﾞ", "ª", "▁"],
]


def mixtures(parts, count=4000 if EXHAUSTIVE else 1500):
    generator = random.Random(0)
    return parts + ["".join(generator.choices(parts, k=2 + n % 7)) for n in range(count)]


def sample(items, count):
    return items if EXHAUSTIVE else random.Random(0).sample(items, count)


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        if path.suffix == ".csv":
            return list(csv.reader(file))
        return [line.rstrip("\n").split("\t") for line in file]


def all_texts(data_dir):
    texts = []
    for path in sorted([*data_dir.rglob("*.tsv"), *data_dir.rglob("*.csv")]):
        texts += [cell for row in table(path) for cell in row]
    for path in sorted(data_dir.glob("auxiliary/*.gz")):
        texts += gzip.decompress(path.read_bytes()).decode().split("\n")
    for path in sorted(data_dir.glob("business_news/fiqa/*.json")):
        texts += [entry["sentence"] for entry in json.loads(path.read_bytes()).values()]
    for path in sorted(data_dir.glob("business_news/*/Sentences_*.txt")):
        texts += [line.rpartition("@")[0] for line in path.read_text("latin-1").split("\n")]
    return list(dict.fromkeys(texts))


def all_pairs(data_dir):
    headers = [("sentence1", "sentence2"), ("#1 String", "#2 String"), ("question", "sentence")]
    pairs = []
    for path in sorted(data_dir.rglob("*.tsv")):
        header, *rows = table(path)
        for first, second in headers:
            if first in header:
                pairs += [(row[header.index(first)], row[header.index(second)]) for row in rows]
    return pairs


def real_cases(data_dir):
    texts, pairs = all_texts(data_dir), all_pairs(data_dir)
    assert len(texts) > 400_000 and len(pairs) > 40_000
    plain = [text for text in texts if text.isascii() and text.isprintable()]
    others = [text for text in texts if not (text.isascii() and text.isprintable())]
    texts, pairs = sample(plain, 2000) + sample(others, 2000), sample(pairs, 1000)
    foreign, folder = other_languages(data_dir), download(MULTILINGUAL)
    yield ("other languages", "texts"), Case(folder, foreign)
    yield ("other languages", "pairs"), Case(folder, foreign, foreign[::-1], 40)
    for checkpoint in ON_REAL_DATA:
        yield ("texts", checkpoint), Case(download(checkpoint), texts)
        yield ("pairs", checkpoint), Case(download(checkpoint), *zip(*pairs, strict=True), 40)


def other_languages(data_dir):
    """German, Chinese and Arabic."""
    texts = []
    for name in ("germeval2018/train", "eprstmt/unlabelled", "umsab/train_ar"):
        with gzip.open(data_dir / f"suite/{name}.csv.gz", "rt", encoding="utf-8") as file:
            texts += sample([row["text"] for row in csv.DictReader(file)], 500)
    return texts


def made_up_cases(folder):
    characters = [chr(point) for point in range(0x110000) if not 0xD800 <= point <= 0xDFFF]
    unusual = [c for c in characters if unicodedata.category(c) not in ("Cn", "Co", "Lo")]
    for checkpoint in CHECKPOINTS:
        chosen = sample(characters, 2000)
        if not EXHAUSTIVE:
            chosen += unusual if checkpoint in ON_REAL_DATA else sample(unusual, 2000)
        sweep = [f"a{c}b {c} 1{c}!{c}" for c in chosen]
        yield ("awkward", checkpoint), Case(download(checkpoint), mixtures(AWKWARD) + sweep)

    pairs = [(" a" * first, " b" * second) for first, second in product(range(20), repeat=2)]
    for checkpoint, length in TIES:
        yield (checkpoint, length), Case(download(checkpoint), *zip(*pairs, strict=True), length)

    generator = random.Random(0)
    alphabets = ["a", "ab", "ACGT", "etaoinshr", "0123456789", "-=.*", " \n", "ÃÂ", "中文字"]
    sizes = [*range(300), 30_000] if EXHAUSTIVE else [*range(100), 3000]
    words = ["".join(generator.choices(a, k=n)) for a in alphabets for n in sizes]
    yield "long words", Case(download(ROBERTA), words)

    extras = ["Covid-É", "covid-é", "Covid-E", "Covid-É19", "<e>", "<E>", ">", "(.*", " ", "\xa0"]
    for name, (checkpoint, kept, written) in EDITED.items():
        (folder / name).mkdir()
        for file in ["config.json", *kept]:
            shutil.copy(download(checkpoint) / file, folder / name)
        for file, content in written.items():
            (folder / name / file).write_text(json.dumps(content))
        yield name, Case(folder / name, mixtures(AWKWARD + 5 * extras))


def added(content, **options):
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    return {"content": content} | flags | options


def decoder(first_id):
    tokens = [
        added("Covid-É", normalized=True),
        added("Covid-É19", normalized=True),
        added("<e>", special=True),
        added("<e>>", lstrip=True),
        added("(.*", rstrip=True),
    ]
    return {"added_tokens_decoder": dict(enumerate(tokens, first_id))}


EDITED = {
    "bert-json": (
        UNCASED,
        ["tokenizer.json"],
        {"tokenizer_config.json": {"strip_accents": False} | decoder(30522)},
    ),
    "bert-legacy": (
        CASED,
        ["vocab.txt"],
        {
            "tokenizer_config.json": {
                "do_lower_case": False,
                "strip_accents": True,
                "tokenize_chinese_chars": False,
            },
            "added_tokens.json": {"Covid-É": 28996, "<e>": 28997},
            "special_tokens_map.json": {"additional_special_tokens": ["<e>", "[unused1]"]},
        },
    ),
    "roberta-legacy": (ROBERTA, ["vocab.json", "merges.txt"], {}),
    "roberta-json": (
        ROBERTA,
        ["tokenizer.json"],
        {"tokenizer_config.json": {"add_prefix_space": True} | decoder(50265)},
    ),
}


@pytest.fixture(scope="module")
def real(reference, data_dir, tmp_path_factory):
    names, cases = zip(*real_cases(data_dir), strict=True)
    answers = ask_reference(reference, tmp_path_factory.mktemp("real"), cases)
    return dict(zip(names, answers, strict=True))


@pytest.fixture(scope="module")
def made_up(reference, tmp_path_factory):
    folder = tmp_path_factory.mktemp("made_up")
    names, cases = zip(*made_up_cases(folder), strict=True)
    return dict(zip(names, ask_reference(reference, folder, cases), strict=True))


@pytest.mark.parametrize("checkpoint", ON_REAL_DATA)
def test_real_text_gets_the_reference_ids(real, checkpoint):
    assert_same_ids(*real["texts", checkpoint])


@pytest.mark.parametrize("checkpoint", ON_REAL_DATA)
def test_real_pairs_are_cut_as_the_reference_cuts_them(real, checkpoint):
    assert_same_ids(*real["pairs", checkpoint])


@pytest.mark.parametrize("name", ["texts", "pairs"])
def test_other_languages_get_the_reference_ids(real, name):
    assert_same_ids(*real["other languages", name])


@pytest.mark.parametrize("checkpoint", CHECKPOINTS)
def test_awkward_unicode_gets_the_reference_ids(made_up, checkpoint):
    assert_same_ids(*made_up["awkward", checkpoint])


@pytest.mark.parametrize(("checkpoint", "max_length"), TIES)
def test_ties_in_truncation_go_the_reference_way(made_up, checkpoint, max_length):
    assert_same_ids(*made_up[checkpoint, max_length])


def test_long_words_merge_as_in_the_reference(made_up):
    assert_same_ids(*made_up["long words"])


@pytest.mark.parametrize("name", EDITED)
def test_settings_and_added_tokens_are_honoured(made_up, name):
    assert_same_ids(*made_up[name])
