"""Token ids against Transformers'.

The reference needs minutes for all the data, so by default these tests take every text that is
not plain ASCII and a sample of the rest. AFTER_TF_EXHAUSTIVE=1 runs every checkpoint on all the
data and on every code point.
"""

import csv
import functools
import gzip
import json
import os
import random
import shutil
import unicodedata
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from huggingface_hub import snapshot_download

from after_tf.tokenizers.byte_pair import BytePairTokenizer
from after_tf.tokenizers.wordpiece import WordPieceTokenizer

UNCASED, CASED = "google-bert/bert-base-uncased", "google-bert/bert-base-cased"
ROBERTA = "FacebookAI/roberta-base"
CHECKPOINTS = [
    UNCASED,
    ROBERTA,
    CASED,
    "google-bert/bert-base-multilingual-cased",
    "sentence-transformers/all-MiniLM-L6-v2",
    "google/bert_uncased_L-2_H-128_A-2",
    "distilbert/distilbert-base-uncased",
]
EXHAUSTIVE = bool(os.environ.get("AFTER_TF_EXHAUSTIVE"))
ON_REAL_DATA = CHECKPOINTS if EXHAUSTIVE else [UNCASED, ROBERTA]
STRIDE = 1 if EXHAUSTIVE else 16
UNCUT = 10**7
BATCH = 4096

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
]


def mixtures(parts, count=4000):
    generator = random.Random(0)
    return parts + ["".join(generator.choices(parts, k=2 + n % 7)) for n in range(count)]


@functools.cache
def download(checkpoint):
    files = ["config.json", "tokenizer*.json", "vocab.*", "merges.txt"]
    return Path(snapshot_download(checkpoint, allow_patterns=files))


@pytest.fixture
def assert_same_ids(reference, tmp_path):
    def check(folder, text, text_pair=None, max_length=UNCUT):
        request = {"text": text, "text_pair": text_pair, "max_length": max_length}
        (tmp_path / "request.json").write_text(json.dumps(request))
        reference("token_ids.py", folder, tmp_path / "request.json", tmp_path / "answer.npz")
        expected = dict(np.load(tmp_path / "answer.npz"))
        splits = np.append(0, np.cumsum(expected["lengths"]))
        family = BytePairTokenizer if "roberta" in folder.as_posix() else WordPieceTokenizer
        encode = tf.function(family.from_folder(folder, max_length).encode, reduce_retracing=True)
        columns = [text] if text_pair is None else [text, text_pair]
        for start in range(0, len(text), BATCH):
            batch = [column[start : start + BATCH] for column in columns]
            bounds = splits[start : start + BATCH + 1]
            actual = encode(*map(tf.constant, batch))
            for name, rows in zip(("token_ids", "segment_ids"), actual, strict=True):
                values = expected[name][bounds[0] : bounds[-1]]
                wanted = tf.RaggedTensor.from_row_splits(values, bounds - bounds[0])
                assert_same_rows(rows, wanted, batch)

    return check


def assert_same_rows(actual, expected, batch):
    parts = [(actual.values, expected.values), (actual.row_splits, expected.row_splits)]
    if not all(np.array_equal(*part) for part in parts):
        rows = zip(actual.to_list(), expected.to_list(), *batch, strict=True)
        pytest.fail(ascii([row for row in rows if row[0] != row[1]][:3])[:3000])


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        if path.suffix == ".csv":
            return list(csv.reader(file))
        return [line.rstrip("\n").split("\t") for line in file]


@pytest.fixture(scope="module")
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


@pytest.fixture(scope="module")
def all_pairs(data_dir):
    headers = [("sentence1", "sentence2"), ("#1 String", "#2 String"), ("question", "sentence")]
    pairs = []
    for path in sorted(data_dir.rglob("*.tsv")):
        header, *rows = table(path)
        for first, second in headers:
            if first in header:
                pairs += [(row[header.index(first)], row[header.index(second)]) for row in rows]
    return pairs


@pytest.mark.parametrize("checkpoint", ON_REAL_DATA)
def test_real_text_gets_the_reference_ids(assert_same_ids, all_texts, checkpoint):
    assert len(all_texts) > 400_000
    texts = [
        text
        for row, text in enumerate(all_texts)
        if row % STRIDE == 0 or not (text.isascii() and text.isprintable())
    ]
    assert_same_ids(download(checkpoint), texts)


@pytest.mark.parametrize("checkpoint", ON_REAL_DATA)
def test_real_pairs_are_cut_as_the_reference_cuts_them(assert_same_ids, all_pairs, checkpoint):
    assert len(all_pairs) > 40_000
    assert_same_ids(download(checkpoint), *zip(*all_pairs[::STRIDE], strict=True), max_length=40)


@pytest.mark.parametrize("checkpoint", CHECKPOINTS)
def test_awkward_unicode_gets_the_reference_ids(assert_same_ids, checkpoint):
    characters = [chr(point) for point in range(0x110000) if not 0xD800 <= point <= 0xDFFF]
    if not EXHAUSTIVE:
        unusual = [c for c in characters if unicodedata.category(c) not in ("Cn", "Co", "Lo")]
        characters = unusual + characters[::97]
    sweep = [f"a{c}b {c} 1{c}!{c}" for c in characters]
    assert_same_ids(download(checkpoint), mixtures(AWKWARD) + sweep)


@pytest.mark.parametrize(
    ("checkpoint", "max_length"), [(UNCASED, 12), (UNCASED, 13), (ROBERTA, 13)]
)
def test_ties_in_truncation_go_the_reference_way(assert_same_ids, checkpoint, max_length):
    pairs = [(" a" * first, " b" * second) for first, second in product(range(20), repeat=2)]
    assert_same_ids(download(checkpoint), *zip(*pairs, strict=True), max_length)


def test_long_words_merge_as_in_the_reference(assert_same_ids):
    generator = random.Random(0)
    alphabets = ["a", "ab", "ACGT", "etaoinshr", "0123456789", "-=.*", " \n", "ÃÂ", "中文字"]
    words = ["".join(generator.choices(a, k=n)) for a in alphabets for n in [*range(300), 30_000]]
    assert_same_ids(download(ROBERTA), words)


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


@pytest.mark.parametrize(
    ("checkpoint", "kept", "written"),
    [
        (
            UNCASED,
            ["tokenizer.json"],
            {"tokenizer_config.json": {"strip_accents": False} | decoder(30522)},
        ),
        (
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
        (ROBERTA, ["vocab.json", "merges.txt"], {}),
        (
            ROBERTA,
            ["tokenizer.json"],
            {"tokenizer_config.json": {"add_prefix_space": True} | decoder(50265)},
        ),
    ],
    ids=["bert-json", "bert-legacy", "roberta-legacy", "roberta-json"],
)
def test_settings_and_added_tokens_are_honoured(
    assert_same_ids, tmp_path, checkpoint, kept, written
):
    folder = tmp_path / checkpoint
    folder.mkdir(parents=True)
    for name in ["config.json", *kept]:
        shutil.copy(download(checkpoint) / name, folder)
    for name, content in written.items():
        (folder / name).write_text(json.dumps(content))
    extras = ["Covid-É", "covid-é", "Covid-E", "Covid-É19", "<e>", "<E>", ">", "(.*", " ", "\xa0"]
    assert_same_ids(folder, mixtures(AWKWARD + 5 * extras))
