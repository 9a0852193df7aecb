"""On a model whose words have known weights."""

import re

import numpy as np
import pytest

from after_tf.data.task import Task
from after_tf.evaluation.predictions import Predictions
from after_tf.inference.words import answers_needed, driving_words, find_words, without
from after_tf.tasks import TASK_TYPES

WEIGHTS = {"refund": 4.0, "twice": 2.0, "thanks": -1.5, "退款": 3.0, "คืนเงิน": 3.0, "😡": 1.0}


class Counting:
    """Adds up the weights of the first `reads` words of each text. `rows` counts its answers."""

    def __init__(self, kind="classification", columns=("text",), reads=None, scale=1, **task):
        names = () if kind == "regression" else ("other", "billing")
        self.task = Task("t", TASK_TYPES[kind], columns, "label", names, (), **task)
        self.reads, self.scale, self.rows = reads, scale, 0

    def __call__(self, columns):
        read = [
            " ".join(word for text in row for word in text.lower().split()[: self.reads])
            for row in zip(*columns, strict=True)
        ]
        self.rows += len(read)
        sums = [sum(w * text.count(key) for key, w in WEIGHTS.items()) for text in read]
        sums = self.scale * np.array(sums) + [len(text.split()) / 100 for text in read]
        outputs = np.stack([-sums / 2, sums / 2], 1)
        if self.task.task_type.name != "classification":
            outputs = np.stack([sums, np.full(len(sums), -9)], 1)
        values = Predictions.from_outputs(self.task, outputs).values
        return Predictions(self.task, values.astype(np.float32))

    def explain(self, *texts):
        return driving_words(self, self.task, [texts])[0]


def spelled(words):
    return [word.word for word in words]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Can't re-send £5.20, @Zoë!", ["Can't", "re-send", "£", "5.20", "@Zoë"]),
        ("see https://a.example/x?y=1 now.Then", ["see", "https://a.example/x?y=1", "now", "Then"]),
        ("cafe\u0301 नमस्ते می\u200cخواهم", ["cafe\u0301", "नमस्ते", "می\u200cخواهم"]),
        ("iPhone坏了。カード", ["iPhone", "坏", "了", "カ", "ー", "ド"]),
        ("ที่นี่ 환불 👩‍👩‍👧", ["ที่", "นี่", "환불", "👩‍👩‍👧"]),
        (" ... ", []),
    ],
)
def test_words_are_whole_in_any_script(text, words):
    assert [text[start:stop] for _, start, stop in find_words([text])] == words


def test_a_word_that_is_left_out_leaves_no_gap():
    row = ("one two, three", "four five")
    left = [without(row, [word]) for word in find_words(row)]
    assert [first for first, _ in left[:3]] == ["two, three", "one, three", "one two,"]
    assert left[3] == (row[0], "five")


def test_words_come_as_spelled_with_their_weights_and_places():
    text = "Thanks, but charged TWICE: Refund!"
    words = Counting().explain(text)
    assert spelled(words) == ["Refund", "TWICE"]
    assert [word.weight for word in words] == pytest.approx([4, 2], abs=0.02)
    assert all(text.startswith(word.word, word.start) for word in words)
    assert spelled(Counting().explain("many thanks")) == ["thanks"]


def test_words_are_found_where_the_probability_rounds_to_one():
    assert spelled(Counting(scale=10).explain("refund it twice")) == ["refund", "twice"]


@pytest.mark.parametrize(
    ("text", "word"), [("我想申请退款谢谢", "退款"), ("ฉันอยากคืนเงินครับ", "คืนเงิน"), ("well 😡", "😡")]
)
def test_characters_that_matter_together_are_one_word(text, word):
    assert spelled(Counting().explain(text)) == [word]


def test_a_pair_has_words_of_both_texts_and_an_entity_none():
    words = Counting(columns=("a", "b")).explain("paid twice", "a refund")
    assert [(w.word, w.input, w.start) for w in words] == [
        ("refund", "text_pair", 2),
        ("twice", "text", 5),
    ]
    about = Counting(columns=("a", "b"), has_entity=True)
    assert spelled(about.explain("paid twice", "refund")) == ["twice"]


def test_a_score_is_moved_either_way_and_no_label_is_an_answer_too():
    words = Counting("regression").explain("thanks, twice")
    assert [(word.word, round(word.weight, 1)) for word in words] == [
        ("twice", 2),
        ("thanks", -1.5),
    ]
    assert spelled(Counting("multi_label").explain("thanks, twice")) == ["twice"]
    assert spelled(Counting("multi_label").explain("thanks 😡")) == ["thanks"]


@pytest.mark.parametrize("length", [25, 300, 2000])
def test_a_long_text_takes_about_a_hundred_answers(length):
    words = ["and"] * length
    words[length // 3], words[-2] = "twice", "refund"
    model, text = Counting(), " ".join(words)
    assert spelled(model.explain(text)) == ["refund", "twice"]
    assert model.rows <= answers_needed((text,)) + 8 <= 130


def test_words_past_the_end_of_what_is_read_play_no_part():
    model = Counting(reads=50)
    words = model.explain("and " * 20 + "twice " + "and " * 29 + "thanks refund " * 5000)
    assert spelled(words) == ["twice"] and words[0].weight == pytest.approx(2, abs=0.02)
    assert model.rows < 100


def test_rows_of_any_length_are_explained_together_as_alone():
    model = Counting()
    rows = [("",), ("?",), ("refund",), ("so " * 99 + "twice",), ("x" * 9999 + "refund",)] * 8
    together = driving_words(model, model.task, rows)
    assert together == [model.explain(*row) for row in rows]
    assert [re.sub("x+", "x", "".join(spelled(words))) for words in together[:5]] == [
        *("", "", "refund", "twice", "x")
    ]
