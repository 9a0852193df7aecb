"""Tweet normalisation and entity windows, inside the tokenizer."""

import random

import keras
import pytest
import tensorflow as tf

from after_tf.data.entities import is_named
from after_tf.tokenizers import preparation
from after_tf.tokenizers.kinds import read_tokenizer
from after_tf.tokenizers.tweets import normalize_tweet
from tests.after_tf.tokenizers.parity import download


def marked(texts, entities, room=99):
    words, lengths = preparation.around_entities(
        tf.strings.split, tf.constant(texts), tf.constant(entities), room, tweets=True
    )
    return [b" ".join(row).decode() for row in words.to_list()], lengths.numpy().tolist()


def test_links_and_names_are_replaced_and_case_is_kept():
    tweet = 'RT @Bo_1: "See HTTP://t.co/x?a=1" www.a.org, a@b.com (@al) Awww. So'
    expected = 'RT MENTION: "See URL" URL a@b.com (MENTION) Awww. So'
    assert normalize_tweet(tweet) == expected


def test_the_graph_and_python_normalise_alike():
    parts = ["@", "bo", "é", " ", "\u00a0", "\v", "http://", "WWW.", '"', "_", "\n", "東"]
    generator = random.Random(0)
    texts = ["".join(generator.choices(parts, k=8)) for _ in range(2000)]
    ours = preparation.prepare(lambda x: x, tf.constant(texts), tweets=True).numpy()
    assert [text.decode() for text in ours] == list(map(normalize_tweet, texts))


def test_every_mention_is_marked_as_a_whole_word_in_any_case():
    cases = [
        (
            "Apple sues APPLE over pineapple",
            "apple",
            "ENTITY Apple sues ENTITY APPLE over pineapple",
        ),
        ("US tells us", "US", "ENTITY US tells us"),
        ("HULs up, SHUL down", "hul", "ENTITY HULs up, SHUL down"),
        ("A pineapple", "apple", "ENTITY apple: A pineapple"),
        ("@apple at www.apple.com", "@apple", "ENTITY MENTION at URL"),
        ("a a", "a", "ENTITY a ENTITY a"),
        ("Tata\u00a0 Steel up", " tata steel ", "ENTITY Tata\u00a0 Steel up"),
        ("M&M (C++) beat MxM", "M&M (C++)", "ENTITY M&M (C++) beat MxM"),
        (r"a \E.* b", r"\E.*", r"a ENTITY \E.* b"),
        (
            "Aetna Inc rose; AET fell",
            "Aetna Inc|Aetna | AET|",
            "ENTITY Aetna Inc rose; ENTITY AET fell",
        ),
        ("Émile, émiles", "ÉMILE", "ENTITY Émile, émiles"),
        ("今日東京は", "東京", "今日 ENTITY 東京は"),
        ("It fell", "Acme|ACM", "ENTITY Acme: It fell"),
        ("It\x03 fell", "\x01|", "ENTITY : It fell"),
        ("", "Acme", "ENTITY Acme:"),
    ]
    texts, entities, expected = map(list, zip(*cases, strict=True))
    assert marked(texts, entities)[0] == expected
    assert list(map(is_named, texts, entities)) == [":" not in text for text in expected]


def test_a_long_text_keeps_what_is_nearest_its_first_mentions():
    generator, texts, expected, sizes = random.Random(0), [], [], []
    for _ in range(30):
        words = [f"w{index}" for index in range(generator.randint(1, 300))]
        for index in generator.choices(range(len(words)), k=generator.randint(1, 5)):
            words[index] = "Acme"
        texts.append(" ".join(words))
        words = texts[-1].replace("Acme", "ENTITY Acme").split()
        marks = [index for index, word in enumerate(words) if word == "ENTITY"][:2]
        nearest = sorted(range(len(words)), key=lambda i: min(abs(i - m) for m in marks))[:70]
        expected.append(" ".join(words[index] for index in sorted(nearest)))
        sizes.append(len(words))
    assert marked(texts, ["acme"] * 30, room=70) == (expected, sizes)


@pytest.mark.parametrize(
    "name", ["tiny_bert", pytest.param("FacebookAI/roberta-base", marks=pytest.mark.slow)]
)
def test_the_ids_are_those_of_the_prepared_text_and_saving_keeps_the_options(name, tiny_bert):
    folder = tiny_bert if name == "tiny_bert" else download(name)
    plain, tokenizer = (read_tokenizer(folder, 40) for _ in "ab")
    tokenizer.normalize_tweets = tokenizer.marks_entity = True
    saved = keras.saving.serialize_keras_object(tokenizer)
    tokenizer = keras.saving.deserialize_keras_object(saved)
    texts = tf.constant(["Acme beats (Acme), says @bo", "up " * 200 + "Acme" + " down" * 200])
    ids, segments = tokenizer.encode(texts, tf.constant(["acme"] * 2))
    expected, _ = plain.encode(tf.constant(["ENTITY Acme beats (ENTITY Acme), says MENTION"]))
    assert ids.to_list()[0] == expected.to_list()[0] and not tf.reduce_sum(segments)
    middle = plain.tokenize(tf.constant([" up ENTITY Acme down"])).to_list()[0]
    assert len(ids[1]) == 40 and str(middle)[1:-1] in str(ids.to_list()[1])
    assert tokenizer.count_tokens(texts, tf.constant(["acme"] * 2))[1] > 400
