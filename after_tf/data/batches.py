"""The tf.data pipeline: tokenize once, then draw each batch from streams of rows."""

import dataclasses
import functools
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tensorflow as tf

Encode = Callable[..., tuple[tf.RaggedTensor, tf.RaggedTensor]]

_CHUNK_ROWS = 512
_as_is = tf.autograph.experimental.do_not_convert


@dataclasses.dataclass(frozen=True, eq=False)
class Tokens:
    """Tokenized rows, end to end.

    Attributes:
        first_lengths: How many of each row's tokens are in segment 0.
    """

    ids: tf.Tensor
    lengths: np.ndarray
    first_lengths: np.ndarray

    def __len__(self) -> int:
        return len(self.lengths)

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(
            tf.concat([self.ids, other.ids], 0),
            np.concatenate([self.lengths, other.lengths]),
            np.concatenate([self.first_lengths, other.first_lengths]),
        )

    def padder(self, closing: int = 1) -> Callable[..., dict[str, tf.Tensor]]:
        """A function from row indices to a backbone's inputs, padded to the longest of them.

        Given `like`, other rows, each is cut to the length of its counterpart, and keeps the
        `closing` tokens that end it.
        """
        starts = tf.constant(np.cumsum(self.lengths, dtype=np.int64) - self.lengths)
        lengths = tf.constant(self.lengths, tf.int64)
        first_lengths = tf.constant(self.first_lengths, tf.int64)

        def pad(rows: tf.Tensor, like: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
            sizes = whole = tf.gather(lengths, rows)[:, None]
            if like is not None:
                sizes = tf.minimum(whole, tf.gather(lengths, like)[:, None])
            columns = tf.range(tf.reduce_max(sizes))
            mask = tf.cast(columns < sizes, tf.int32)
            skipped = tf.where(columns < sizes - closing, tf.zeros_like(whole), whole - sizes)
            offsets = tf.minimum(columns + skipped, whole - 1)
            places = tf.gather(starts, rows)[:, None] + offsets
            second = tf.cast(columns >= tf.gather(first_lengths, rows)[:, None], tf.int32)
            return {
                "token_ids": tf.gather(self.ids, places) * mask,
                "segment_ids": second * mask,
                "padding_mask": mask,
            }

        return pad


def tokenize(encode: Encode, columns: Sequence[Sequence[str]]) -> Tokens:
    """Tokenizes one column of texts, or two as pairs."""

    def encode_chunk(start: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        with tf.device("CPU"):
            ids, segments = encode(*(column[start : start + _CHUNK_ROWS] for column in texts))
        splits = ids.row_splits.numpy()
        firsts = np.cumsum(np.r_[0, segments.values.numpy() == 0])
        return ids.values.numpy(), np.diff(splits), np.diff(firsts[splits])

    texts = [tf.constant(list(column), tf.string) for column in columns]
    chunks = [encode_chunk(0)]  # Alone, as it may trace.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        chunks += pool.map(encode_chunk, range(_CHUNK_ROWS, len(columns[0]), _CHUNK_ROWS))
    ids, lengths, first_lengths = zip(*chunks, strict=True)
    return Tokens(
        tf.constant(np.concatenate(ids)), np.concatenate(lengths), np.concatenate(first_lengths)
    )


def truncated_rows(
    count_tokens: Callable[..., tf.Tensor],
    columns: Sequence[Sequence[str]],
    tokens: Tokens,
    max_length: int,
) -> np.ndarray:
    """Which rows lost tokens. Only the rows that fill `max_length` need a second look."""
    cut = tokens.lengths == max_length
    full = np.flatnonzero(cut)
    for start in range(0, len(full), _CHUNK_ROWS):
        rows = full[start : start + _CHUNK_ROWS]
        texts = (tf.constant([column[row] for row in rows]) for column in columns)
        cut[rows] = count_tokens(*texts).numpy() > max_length
    return cut


@dataclasses.dataclass(frozen=True, eq=False)
class Stream:
    """Rows that every batch takes some of.

    Attributes:
        targets: A value for each row. In a batch, other streams' rows have 0 there.
        ratio: Its rows for each of the leading stream's, rounded up in each batch.
        crop: Whether each row is cut to the length of one of the leading stream's.
    """

    tokens: Tokens
    targets: Mapping[str, np.ndarray]
    ratio: float = 1.0
    crop: bool = False


def training_batches(
    streams: Mapping[str, Stream],
    *,
    batch_size: int,
    seed: int,
    start: int = 0,
    opening: int = 1,
    closing: int = 1,
    token_dropout: float = 0.0,
) -> tf.data.Dataset:
    """Endless batches from update number `start`: inputs, targets, and a mask for each stream.

    The first stream leads: a batch has `batch_size` of its rows, or fewer at the end of an epoch,
    and then the others'. `token_dropout` hides that share of the tokens between a row's `opening`
    and `closing` ones, and the rest keep their positions.

    A stream that is larger than the leader, or has a ratio above 1, goes through all its rows
    before it is reshuffled. The others are reshuffled each epoch, and cycled if they are short.
    The order depends on the seed and the update's number alone, so a resumed run needs no iterator
    state, and the leader's rows come in one order in any company.
    """
    parts = list(streams.values())
    sizes = [len(part.tokens) for part in parts]
    firsts = np.cumsum([0, *sizes]).tolist()
    pad = functools.reduce(operator.add, (part.tokens for part in parts)).padder(closing)
    columns: dict[str, np.ndarray] = {}
    for (name, part), first in zip(streams.items(), firsts, strict=False):
        for key, values in {name: np.ones(len(part.tokens), bool), **part.targets}.items():
            zeros = np.zeros((firsts[-1], *values.shape[1:]), values.dtype)
            columns.setdefault(key, zeros)[first : first + len(values)] = values
    tables = {name: tf.constant(column) for name, column in columns.items()}

    epoch, skipped = divmod(start, -(-sizes[0] // batch_size))

    def shuffled(index: int, turn: tf.Tensor) -> tf.Tensor:
        # Two streams share a seed and take turns at its counter. The next two get a seed beyond any
        # that a run can have, so adding a stream changes no other's order.
        pair, side = divmod(index, 2)
        key = tf.stack([tf.constant(seed + pair * 2**31, tf.int64), 2 * turn + side])
        draws = tf.random.stateless_uniform([sizes[index]], key, dtype=tf.float64)
        return firsts[index] + tf.argsort(draws, stable=True)

    def epochs_of(index: int) -> tuple[tf.data.Dataset, int]:
        """A stream's rows for each epoch from here on, and how many of them go to a batch."""
        size, ratio = sizes[index], parts[index].ratio
        order = _as_is(functools.partial(shuffled, index))
        if size <= sizes[0] and ratio <= 1:
            cycled = _as_is(lambda turn: tf.gather(order(turn), tf.range(sizes[0]) % size))
            return tf.data.Dataset.counter(epoch).map(cycled), batch_size
        full, rest = divmod(sizes[0], batch_size)
        a_batch = int(_share(batch_size, ratio))
        an_epoch = full * a_batch + (int(_share(rest, ratio)) if rest else 0)
        turn, used = divmod(epoch * an_epoch, size)
        rows = tf.data.Dataset.counter(turn).map(order).unbatch()
        return rows.skip(used).batch(an_epoch), a_batch

    epochs, batch_rows = zip(*map(epochs_of, range(len(parts))), strict=True)

    @_as_is
    def in_batches(*orders: tf.Tensor) -> tf.data.Dataset:
        rows = map(tf.data.Dataset.from_tensor_slices, orders)
        return tf.data.Dataset.zip(tuple(map(tf.data.Dataset.batch, rows, batch_rows)))

    @_as_is
    def assemble(step: tf.Tensor, drawn: Sequence[tf.Tensor]) -> dict[str, tf.Tensor]:
        rows, like, leading = [], [], tf.size(drawn[0])
        for part, offered in zip(parts, drawn, strict=True):
            chosen = offered[: _share(leading, part.ratio)]
            rows.append(chosen)
            like.append(
                tf.gather(drawn[0], tf.range(tf.size(chosen)) % leading) if part.crop else chosen
            )
        taken = tf.concat(rows, 0)
        targets = {name: tf.gather(table, taken) for name, table in tables.items()}
        inputs = pad(taken, tf.concat(like, 0))
        if token_dropout:
            mask, key = inputs["padding_mask"], tf.stack([tf.constant(~seed, tf.int64), step])
            places, ends = tf.range(tf.shape(mask)[1]), tf.reduce_sum(mask, 1, keepdims=True)
            hidden = tf.random.stateless_uniform(tf.shape(mask), key) < token_dropout
            hidden &= (places >= opening) & (places < ends - closing)
            inputs["padding_mask"] = tf.where(hidden, 0, mask)
        return inputs | targets

    drawn = tf.data.Dataset.zip(epochs).flat_map(in_batches).skip(skipped)
    return _untuned(drawn.enumerate(start).map(assemble).prefetch(2))


def _share(leading: int | tf.Tensor, ratio: float) -> tf.Tensor:
    """A stream's rows in a batch that has this many of the leading stream's."""
    return tf.maximum(
        tf.cast(tf.math.ceil(tf.cast(leading, tf.float64) * ratio - 1e-9), tf.int32), 1
    )


def _untuned(dataset: tf.data.Dataset) -> tf.data.Dataset:
    # The autotuner's thread can miss its cancellation, most often on a single core, and closing the
    # iterator then waits out that thread's sleep: up to a minute.
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)
