import hashlib
import random

import numpy as np
import pytest

from after_tf.config.run_config import RunConfig
from after_tf.data.near_copies import find_near_copies
from after_tf.data.run_data import load_labelled

TICKET = "The parcel that I ordered last Tuesday arrived open and two of the cups were broken"


def sentences(count, words=14, seed=0):
    rng = random.Random(seed)
    return [" ".join(f"word{rng.randrange(5000)}" for _ in range(words)) for _ in range(count)]


def side(*texts):
    position = int(hashlib.blake2b("\n".join(texts).encode(), digest_size=8).hexdigest(), 16)
    return ["train", "dev", "test"][np.digitize(position / 2**64, (0.8, 0.9))]


def rows(data):
    return {name: set(zip(*split.texts, strict=True)) for name, split in data.splits.items()}


@pytest.mark.parametrize(
    ("trained", "held_out", "leaks"),
    [
        (TICKET, f"RT @ann: {TICKET.upper()}!! http://t.co/x1", True),
        (TICKET, TICKET.replace("Tuesday", "Monday"), True),
        (TICKET, f"Hello, {TICKET}. Kind regards, Ann Smith", True),
        (TICKET, "last Tuesday arrived open and two of the cups", True),
        (
            "我上周二订购的包裹到的时候已经开了里面两个杯子碎了",
            "我上周三订购的包裹到的时候已经开了，里面两个杯子碎了",
            True,
        ),
        (TICKET, " ".join(reversed(TICKET.split())), False),
        (TICKET, "two of the cups", False),
        (TICKET, f"{sentences(1, 60)[0]} {TICKET}", False),
        ("thanks", "Thanks!", False),
        ("turn on the kitchen light", "turn off the kitchen light", False),
        ("?", "!", False),
    ],
)
def test_what_counts_as_a_near_copy(trained, held_out, leaks):
    assert find_near_copies([trained, held_out], np.arange(2)).tolist() == [False, leaks]


def test_a_template_is_no_leak():
    texts = [f"{TICKET} in order {i}" for i in range(100)]
    assert not find_near_copies(texts, np.repeat([0, 1], [90, 10])).any()


def test_near_copies_are_left_out_and_no_row_moves(write, load):
    originals = sentences(300)
    copies = [f"{text} thanks" for text in originals[:100]]
    data = load(write(text=originals + copies, label="ab" * 200))
    order = ["train", "dev", "test"].index
    twins = [
        sorted(two, key=lambda t: order(side(t)))
        for two in zip(originals[:100], copies, strict=True)
    ]
    leaks = {later for earlier, later in twins if side(earlier) != side(later)}
    for name, found in rows(data).items():
        assert found == {(t,) for t in originals + copies if side(t) == name and t not in leaks}
    assert sum(f.count for f in data.findings if f.check == "leak_left_out") == len(leaks) > 0
    assert rows(load(write(text=(originals + copies)[::-1], label="ab" * 200))) == rows(data)


def test_a_pair_and_its_mirror_share_a_side(write, load):
    one, two = sentences(400, 2), sentences(400, 2, seed=1)
    data = load(write(text=None, sentence1=one + two, sentence2=two + one, label="ab" * 400))
    found = rows(data)
    assert all({pair[::-1] for pair in pairs} == pairs for pairs in found.values())
    assert sum(map(len, found.values())) == 800 and 50 < len(found["test"]) < 110


def test_a_pair_without_a_mirror_goes_by_its_own_hash(write, load):
    one, two = sentences(400, 2), sentences(400, 2, seed=1)
    found = rows(load(write(text=None, sentence1=one, sentence2=two, label="ab" * 200)))
    assert found["train"] == {pair for pair in zip(one, two, strict=True) if side(*pair) == "train"}


def test_short_parts_leak_in_a_file_of_phrases(write, load):
    wholes = [text.split() for text in sentences(100)]
    texts = [" ".join(words[:n]) for words in wholes for n in (14, 12, 10, 8, 2)]
    alone = [f"alone{i}" for i in range(100)]
    found = rows(load(write(text=texts + alone, label="ab" * 300)))
    trained = "".join(f" {text} " for (text,) in found["train"])
    assert not any(f" {text} " in trained for (text,) in found["test"])
    assert {(text,) for text in alone if side(text) == "test"} <= found["test"]


def test_a_split_of_nothing_but_leaks_is_kept_only_if_it_is_dev(write, load, found):
    trained = [text for text in sentences(200) if side(text) == "train"][:100]
    copies = [f"{text} thanks" for text in trained]
    data = load(write(text=trained + copies, label="ab" * 100))
    assert list(data.splits) == ["train", "dev"]
    assert "no test split" in found(data.findings, "leak_left_out").message
    assert found(data.findings, "leak_kept").count == len(data.splits["dev"])


@pytest.mark.parametrize("name", ["dev", "test"])
def test_a_given_file_keeps_its_leaks_and_has_them_counted(write, load, found, name):
    texts = sentences(100)
    given = write("given.csv", text=["new", f"{texts[0]} thanks", texts[1]], label="aba")
    data = load(write(text=texts, label="ab" * 50), **{f"{name}_file": given})
    assert len(data.splits[name]) == 3
    assert found(data.findings, "leak_kept").rows == (3,)


@pytest.mark.slow
def test_a_named_task_keeps_its_leaks_and_has_them_counted(data_dir, found):
    data = load_labelled(RunConfig(task="stsb", data_dir=data_dir))
    assert len(data.splits["dev"]) == 1500
    assert found(data.findings, "leak_kept").count > 0
