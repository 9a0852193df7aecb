import numpy as np
import pytest
import tensorflow as tf

from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import load_tokenizer
from after_tf.data.batches import Stream, tokenize, training_batches
from after_tf.data.lengths import by_length, by_padded_size


@pytest.fixture(scope="module")
def tokenizer(tiny_bert):
    return load_tokenizer(find_checkpoint(str(tiny_bert)), 16)


@pytest.fixture(scope="module")
def rows(tokenizer, tiny_bert):
    """Tokenized rows with these ids between [CLS], which is 2, and [SEP], which is 3."""
    words = (tiny_bert / "vocab.txt").read_text().splitlines()
    return lambda ids: tokenize(
        tokenizer.encode, [[" ".join(words[n] for n in row) for row in ids]]
    )


@pytest.fixture(scope="module")
def read(rows):
    """Each batch's rows by stream. Row n has the id n: from 10 labelled, from 100 auxiliary."""

    def stream(name, ids, ratio):
        tokens = rows([n] * (1 + n % 3) for n in ids)
        return Stream(tokens, {f"{name}_id": np.array(ids)}, ratio if name == "third" else 1)

    def read(steps, auxiliary=10, third=0, seed=0, start=0, ratio=1):
        ids = {
            "labelled": range(10, 20),
            "auxiliary": range(100, 100 + auxiliary),
            "third": range(200, 200 + third),
        }
        streams = {name: stream(name, each, ratio) for name, each in ids.items() if each}
        batches = training_batches(streams, batch_size=4, seed=seed, start=start)
        found = []
        for batch in batches.take(steps).as_numpy_iterator():
            first = batch["token_ids"][:, 1]
            for name in streams:
                assert (batch[f"{name}_id"] == np.where(batch[name], first, 0)).all()
            found.append([first[batch[name]].tolist() for name in streams])
        return found

    return read


def joined(batches, side):
    return [row for batch in batches for row in batch[side]]


def test_an_epoch_holds_every_row_once_with_as_many_auxiliary_rows(read):
    batches = read(6)
    assert [(len(a), len(b)) for a, b in batches] == [(4, 4), (4, 4), (2, 2)] * 2
    for side, first in ((0, 10), (1, 100)):
        one, two = joined(batches[:3], side), joined(batches[3:], side)
        assert sorted(one) == sorted(two) == list(range(first, first + 10))
        assert one != two


def test_starting_later_continues_the_same_stream(read):
    assert read(4, start=4) == read(8)[4:]


def test_task_rows_follow_the_seed_and_not_the_corpus(read):
    order = joined(read(6), 0)
    assert joined(read(6, auxiliary=0), 0) == order != joined(read(6, seed=1), 0)


def test_a_third_stream_has_an_order_of_its_own_and_changes_no_other(read):
    batches = read(6, third=10)
    assert [batch[:2] for batch in batches] == read(6)
    orders = [np.array(joined(batches, side)) % 10 for side in range(3)]
    assert sorted(orders[2][:10]) == list(range(10))
    assert (orders[2] != orders[0]).any() and (orders[2] != orders[1]).any()


@pytest.mark.parametrize(("size", "ratio", "counts"), [(37, 0.5, [2, 2, 1]), (7, 2.5, [10, 10, 5])])
def test_a_large_or_fast_stream_is_gone_through_whole_and_resumes(read, size, ratio, counts):
    batches = read(45, third=size, ratio=ratio)
    assert [len(batch[2]) for batch in batches] == counts * 15
    assert [batch[:2] for batch in batches] == read(45)
    one, two = np.reshape(joined(batches, 2)[: 2 * size], (2, size)).tolist()
    assert sorted(one) == sorted(two) == list(range(200, 200 + size))
    assert one != two
    assert read(14, third=size, ratio=ratio, start=31) == batches[31:]


def test_a_small_corpus_is_cycled_evenly(read):
    assert sorted(np.unique(joined(read(3, auxiliary=3), 1), return_counts=True)[1]) == [3, 3, 4]


def test_stored_tokens_pad_back_to_what_the_tokenizer_gives(tokenizer):
    columns = [["my card", "", "late " * 30], ["again", "it was broken", "box " * 30]]
    expected = tokenizer(*map(tf.constant, columns))
    for name, value in tokenize(tokenizer.encode, columns).padder()(tf.range(3)).items():
        np.testing.assert_array_equal(value, expected[name])


def test_batches_by_length_hold_each_row_once_within_the_budget():
    lengths = np.random.default_rng(0).integers(1, 129, 500)
    batches = by_length(lengths, 1000)
    assert sorted(np.concatenate(batches)) == list(range(500))
    assert all(0 < lengths[rows].sum() < 1000 + 128 for rows in batches)


def test_cropped_auxiliary_rows_have_the_task_rows_lengths_and_still_end_properly(rows):
    streams = {
        "labelled": Stream(rows([10] * count for count in range(1, 8)), {}),
        "auxiliary": Stream(rows([range(100, 105)] * 7), {}, ratio=0.5, crop=True),
    }
    batches = training_batches(streams, batch_size=6, seed=0).take(2).as_numpy_iterator()
    for batch, (labelled, auxiliary) in zip(batches, [(6, 3), (1, 1)], strict=True):
        ids = [row[row > 0].tolist() for row in batch["token_ids"]]
        assert batch["auxiliary"].tolist() == [False] * labelled + [True] * auxiliary
        for task_row, row in zip(ids, ids[labelled:], strict=False):
            assert row == [2, *range(100, 105)[: len(task_row) - 2], 3]


def test_batches_run_without_the_autotuner_whose_thread_can_outlive_them(rows):
    batches = training_batches({"labelled": Stream(rows([[10]]), {})}, batch_size=1, seed=0)
    assert batches.options().autotune.enabled is False


def test_a_tokenizer_that_was_traced_follows_a_later_setting(tiny_bert):
    tokenizer, texts = load_tokenizer(find_checkpoint(str(tiny_bert)), 16), ["a " * 40, "a"] * 600
    assert tokenize(tokenizer.encode, [texts]).lengths.tolist() == [16, 3] * 600
    tokenizer.max_length = 8
    assert tokenize(tokenizer.encode, [texts]).lengths.tolist() == [8, 3] * 600


def test_a_long_row_does_not_pad_many_short_ones():
    assert by_padded_size([3, 40, 2, 3, 200, 4], 100) == [[2, 0, 3, 5], [1], [4]]
