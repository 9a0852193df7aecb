import datetime
import random

import pytest

from after_tf.data.checks import check_data
from after_tf.errors import InputError

TEXTS = [f"What the customer wrote on day {i}" for i in range(2000)]
DAYS = [datetime.datetime(2023, 11, 20, 15, 30) + datetime.timedelta(days=i) for i in range(100)]


def sides(data):
    return {text: name for name, split in data.splits.items() for text in split.texts[0]}


def test_rows_keep_their_side_in_a_longer_and_shuffled_file(write, load):
    before = sides(load(write(text=TEXTS[:500], label="ab" * 250)))
    data = load(write(text=random.Random(0).sample(TEXTS, 2000), label="ab" * 1000))
    assert before.items() <= sides(data).items()
    shares = [len(data.splits[name]) / 2000 for name in ("train", "dev", "test")]
    assert shares == pytest.approx([0.8, 0.1, 0.1], abs=0.03)


def test_copies_of_a_text_stay_together(write, load):
    copies = [f" {text.upper()}".replace(" ", "  ") for text in TEXTS[:200]]
    side = sides(load(write(text=TEXTS[:200] + copies, label="ab" * 200)))
    assert [side[text] for text in TEXTS[:200]] == [side[text] for text in copies]


def test_a_group_shares_a_split(write, load):
    groups = [f"{i % 50}{'.0' * (i > 200)}" for i in range(400)]
    data = load(write(text=TEXTS[:400], label="aab" * 133 + "b", shop=groups), group_column="shop")
    side = sides(data)
    assert len({(i % 50, side[TEXTS[i]]) for i in range(400)}) == 50
    assert list(data.splits) == ["train", "dev", "test"]


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%dT%H:%MZ", "%d.%m.%Y", "%m/%d/%y %I:%M %p", "%d %b %Y", "%Y/%m/%d", "%Y%m%d"),
        *("%a %d/%m/%Y", "Freitag, %d.%m.%Y %H:%M", "%H:%M %d/%m/%Y", "%d %m %Y", "%d%m%Y"),
        *("%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S +0000 %Y", "%B %d, %Y"),
    ],
)
def test_the_newest_rows_are_held_out(write, load, form):
    order = random.Random(0).sample(range(100), 100)
    when = [DAYS[i].strftime(form) for i in order]
    path = write(text=[TEXTS[i] for i in order], label="ab" * 50, when=when)
    data = load(path, time_column="when")
    assert [end[:10] for end in data.split_times["test"]] == ["2024-02-18", "2024-02-27"]
    side = sides(data)
    assert [side[text] for text in TEXTS[:100]] == ["train"] * 80 + ["dev"] * 10 + ["test"] * 10


@pytest.mark.parametrize(
    ("when", "last"),
    [
        (["2024.1", "2024.2", "2024.9", "2024.10", "2024.11"], "2024-11-01"),
        (["2024.01", "2024.09", "2024.1", "2024.11", "2024.12"], "2024.12"),
        (["2023.75", "2024", "2024.25", "2024.5", "2024.75"], "2024.75"),
        (["9.2023", "11.2023", "12.2023", "1.2024", "02.2024"], "2024-02-01"),
        (["102023", "112023", "122023", "012024", "022024"], "2024-02-01"),
        ([f"{1_700_000_000 + i}000" for i in range(5)], "2023-11-14T22:13:24Z"),
    ],
)
def test_numbers_that_stand_for_times(write, load, when, last):
    data = load(write(label="ab" * 25, when=when * 10), time_column="when")
    assert data.split_times["test"] == (last, last)
    assert all(when[(row - 2) % 5] == when[-1] for row in data.splits["test"].row_numbers)


def test_time_parts_neither_copies_nor_groups(write, load):
    texts, groups = [*TEXTS[:99], TEXTS[0]], [0, *range(1, 99), 0]
    copied = load(write(text=texts, label="ab" * 50, when=DAYS), time_column="when")
    assert {2, 101} <= set(copied.splits["train"].row_numbers)
    path = write(label="ab" * 50, when=DAYS, shop=groups)
    grouped = load(path, time_column="when", group_column="shop")
    assert {2, 101} <= set(grouped.splits["test"].row_numbers)


@pytest.mark.parametrize(
    ("when", "message"),
    [
        (["01/02/2024", "02/01/2024"], "day first or month first"),
        (["Mon 01/04/2024", "Thu 04/01/2024"], "day first or month first"),
        (["10h 01/04/2024", "10h 04/01/2024"], "not dates"),
        (["2024.1", "2024.9", "2024.11"], "fraction of the year"),
        (["2024.9", "2024.25"], "month or week"),
        (["13/02/2024", "02/13/2024"], "not dates"),
        (["2024-01-02", "Monday"], r"'Monday' \(rows 3, 5"),
        (["2024-01-02", "2024-01-02"], "same time in every row"),
    ],
)
def test_times_without_a_clear_order_are_refused(write, load, when, message):
    with pytest.raises(InputError, match=message):
        load(write(label="ab" * 5 * len(when), when=when * 10), time_column="when")


@pytest.mark.parametrize("seed", range(40))
def test_small_files_give_a_usable_split(write, load, seed):
    rng = random.Random(seed)
    labels = ["a", "a", "b", *rng.choices("abcdef", [9, 5, 1, 1, 1, 1], k=rng.randrange(15))]
    texts = rng.sample(TEXTS, len(labels))
    data = load(write(text=texts, label=labels))
    assert len(data.splits["dev"]) > 0
    assert len(set(data.splits["train"].labels)) == len(set(labels))
    assert sum(map(len, data.splits.values())) == len(labels)
    assert sides(load(write(text=texts[::-1], label=labels[::-1]))) == sides(data)
    assert "small_split" in {finding.check for finding in check_data(data)}


def test_only_the_row_of_a_lone_class_is_moved(write, load, found):
    labels = list("ab" * 100)
    before = sides(load(write(text=TEXTS[:200], label=labels)))
    row = [before[text] for text in TEXTS[:200]].index("test")
    labels[row] = "rare"
    data = load(write(text=TEXTS[:200], label=labels))
    assert sides(data) == before | {TEXTS[row]: "train"}
    assert found(data.findings, "moved_rows").rows == (row + 2,)


@pytest.mark.parametrize("seed", range(10))
def test_scores_are_never_held_out_one_at_a_time(write, load, seed):
    texts = random.Random(seed).sample(TEXTS, 6)
    data = load(write(text=texts, score=[0.1, 0.2, 0.3, 0.4, 0.5, 0.6]))
    assert min(map(len, data.splits.values())) >= 2


def test_a_file_with_nothing_to_hold_out_is_refused(write, load):
    with pytest.raises(InputError, match=r"too few different texts \(3\)"):
        load(write(label="abc"))


def test_given_files_are_used_whole(write, load):
    train = write(text=TEXTS[:300], label="ab" * 150)
    other = write("other.csv", text=None, Label="ba" * 20, sentence=TEXTS[300:340])
    with_dev, with_test = load(train, dev_file=other), load(train, test_file=other)
    assert {name: len(split) for name, split in with_dev.splits.items()} == {
        "train": 300,
        "dev": 40,
    }
    assert with_test.splits["test"].texts == (TEXTS[300:340],)
    assert with_test.splits["dev"].texts == load(train).splits["dev"].texts
    assert (with_test.rows_read, with_test.label_counts) == (340, {"a": 170, "b": 170})


def test_months_written_with_a_dot_are_ordered_as_dates(write, load):
    months = [f"{month:02}.2023" for month in range(5, 13)] + ["01.2024", "02.2024"]
    splits = load(write(label=["a", "b"] * 5, month=months), time_column="month").splits
    assert [splits[name].row_numbers.tolist() for name in ("dev", "test")] == [[10], [11]]


@pytest.mark.parametrize("name", ["dev", "test"])
def test_given_files_get_groups_and_shared_ones_are_reported(write, load, found, name):
    train = write(text=TEXTS[:200], label="ab" * 100, shop=[i % 40 for i in range(200)])
    shop = int(load(train, group_column="shop").splits["train"].texts[0][0].split()[-1]) % 40
    given = write("given.csv", text=TEXTS[200:204], label="abab", Shop=["x", shop, "X", shop])
    data = load(train, group_column="shop", **{f"{name}_file": given})
    first, second, third, fourth = data.splits[name].groups
    assert first == third != second == fourth
    assert all(split.groups is not None for split in data.splits.values())
    finding = found(data.findings, "group_overlap")
    assert finding.rows == (3, 5)
    assert "1 group that the train split" in finding.message


def test_only_files_with_the_column_get_groups(write, load, found):
    plain = write(text=TEXTS[:40], label="ab" * 20)
    shops = write("shops.csv", text=TEXTS[40:80], label="ab" * 20, shop=[1, 2, 3, 4] * 10)
    for train, dev in ((plain, shops), (shops, plain)):
        data = load(train, dev_file=dev, group_column="shop")
        grouped = [split.source for split in data.splits.values() if split.groups is not None]
        assert grouped == [str(shops)]
        assert found(data.findings, "missing_group").source == str(plain)
    with pytest.raises(InputError, match="no column 'shoop'"):
        load(shops, dev_file=plain, group_column="shoop")
