import numpy as np
import pytest
import tensorflow as tf

from after_tf.data.batches import by_length, tokenize, training_batches
from after_tf.tokenizers.wordpiece import WordPieceTokenizer

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


@pytest.fixture(scope="module")
def tokenizer():
    words = [f"w{number}" for number in range(5, 200)]
    return WordPieceTokenizer(SPECIAL + words, max_length=16, lowercase=True, strip_accents=True)


@pytest.fixture(scope="module")
def read(tokenizer):
    """Row n is the word whose id is n: 10 to 19 are the task's, 100 and up auxiliary."""

    def rows(ids):
        return tokenize(tokenizer.encode, [[f"w{n} " * (1 + n % 3) for n in ids]])

    def read(steps, auxiliary=10, seed=0, start=0):
        other = rows(range(100, 100 + auxiliary)) if auxiliary else None
        labels = np.arange(10, 20, dtype=np.int32)
        batches = training_batches(
            rows(labels), labels, other, batch_size=4, seed=seed, start=start
        )
        found = []
        for inputs, targets in batches.take(steps).as_numpy_iterator():
            ids, main = inputs["token_ids"][:, 1], targets["domain"] == 0
            assert (targets["task"] == ids)[main].all()
            found.append((ids[main].tolist(), ids[~main].tolist()))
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


def test_a_small_corpus_is_cycled_evenly(read):
    assert sorted(np.unique(joined(read(3, auxiliary=3), 1), return_counts=True)[1]) == [3, 3, 4]


def test_stored_tokens_pad_back_to_what_the_tokenizer_gives(tokenizer):
    columns = [["w5 w6", "", "w7 " * 30], ["w8", "w9 w10 w11", "w12 " * 30]]
    expected = tokenizer(*map(tf.constant, columns))
    for name, value in tokenize(tokenizer.encode, columns).padder()(tf.range(3)).items():
        np.testing.assert_array_equal(value, expected[name])


def test_batches_by_length_hold_each_row_once_within_the_budget():
    lengths = np.random.default_rng(0).integers(1, 129, 500)
    batches = by_length(lengths, 1000)
    assert sorted(np.concatenate(batches)) == list(range(500))
    assert all(0 < lengths[rows].sum() < 1000 + 128 for rows in batches)


def test_cropped_auxiliary_rows_have_the_task_rows_lengths_and_still_end_properly(tokenizer):
    main = tokenize(tokenizer.encode, [["w10 " * count for count in range(1, 8)]])
    other = tokenize(tokenizer.encode, [["w100 w101 w102 w103 w104"] * 7])
    batches = training_batches(
        main,
        np.zeros(7, "int32"),
        other,
        batch_size=6,
        seed=0,
        auxiliary_ratio=0.5,
        crop_auxiliary=True,
    )
    for (inputs, targets), labelled in zip(batches.take(2), (6, 1), strict=True):
        rows = [row[row > 0].tolist() for row in inputs["token_ids"].numpy()]
        assert targets["domain"].numpy().tolist() == [0] * labelled + [1] * -(-labelled // 2)
        for task_row, row in zip(rows, rows[labelled:], strict=False):
            assert row == [2, *range(100, 105)][: len(task_row) - 1] + [3]  # noqa: RUF005
