"""The tf.data pipeline: tokenize once, then interleave task and auxiliary rows."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

Encode = Callable[..., tuple[tf.RaggedTensor, tf.RaggedTensor]]

_CHUNK_ROWS = 512
_INFERENCE_TOKENS = 2048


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

    def encode_chunk(*texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        ids, segments = encode(*texts)
        first = ids.row_lengths() - tf.cast(tf.reduce_sum(tf.sign(segments), 1), tf.int64)
        return ids.values, ids.row_lengths(), first

    texts = tuple(tf.constant(list(column), tf.string) for column in columns)
    chunks = tf.data.Dataset.from_tensor_slices(texts).batch(_CHUNK_ROWS)
    chunks = chunks.map(tf.autograph.experimental.do_not_convert(encode_chunk), tf.data.AUTOTUNE)
    ids, lengths, first_lengths = zip(*_untuned(chunks).as_numpy_iterator(), strict=True)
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


def training_batches(
    main: Tokens,
    labels: np.ndarray,
    auxiliary: Tokens | None,
    *,
    batch_size: int,
    seed: int,
    start: int = 0,
    auxiliary_ratio: float = 1.0,
    crop_auxiliary: bool = False,
    corpora: Sequence[int] = (),
    closing: int = 1,
) -> tf.data.Dataset:
    """Endless `(inputs, {"task": labels, "domain": domains})`, from update number `start`.

    A batch is `batch_size` task rows (fewer at the end of an epoch), then `auxiliary_ratio` as
    many auxiliary rows, which `crop_auxiliary` cuts to the lengths of those task rows. Their
    domain is 1 or, given each one's position in `corpora`, 1 more than that.

    Both are reshuffled each epoch. The order depends on the seed and the update's number alone, so
    a resumed run needs no iterator state, and task rows come in the same order with any corpus.
    """
    count = len(main)
    pad = (main if auxiliary is None else main + auxiliary).padder(closing)
    all_labels = tf.constant(labels)
    domains = np.repeat([0, 1], [count, len(auxiliary or ())])
    if corpora:
        domains[count:] += corpora
    all_domains = tf.constant(domains, tf.int32)

    def shuffled(size: int, epoch: tf.Tensor, stream: int) -> tf.Tensor:
        key = tf.stack([tf.constant(seed, tf.int64), 2 * epoch + stream])
        return tf.argsort(tf.random.stateless_uniform([size], key, dtype=tf.float64), stable=True)

    @tf.autograph.experimental.do_not_convert
    def epoch_rows(epoch: tf.Tensor) -> tf.data.Dataset:
        orders = [shuffled(count, epoch, 0)]
        if auxiliary is not None:
            repeated = tf.range(count) % len(auxiliary)
            orders.append(count + tf.gather(shuffled(len(auxiliary), epoch, 1), repeated))
        return tf.data.Dataset.from_tensor_slices(tf.stack(orders, 1)).batch(batch_size)

    @tf.autograph.experimental.do_not_convert
    def assemble(pairs: tf.Tensor) -> tuple[dict[str, tf.Tensor], dict[str, tf.Tensor]]:
        rows = like = pairs[:, 0]
        if auxiliary is not None:
            wanted = tf.math.ceil(tf.cast(tf.size(rows), tf.float64) * auxiliary_ratio - 1e-9)
            chosen = pairs[: tf.maximum(tf.cast(wanted, tf.int32), 1)]
            rows, like = tf.concat([rows, chosen[:, 1]], 0), tf.concat([rows, chosen[:, 0]], 0)
        targets = {
            "task": tf.gather(all_labels, tf.where(rows < count, rows, 0)),
            "domain": tf.gather(all_domains, rows),
        }
        return pad(rows, like if crop_auxiliary else None), targets

    epoch, skipped = divmod(start, -(-count // batch_size))
    rows = tf.data.Dataset.counter(epoch).flat_map(epoch_rows).skip(skipped)
    return _untuned(rows.map(assemble).prefetch(2))


def _untuned(dataset: tf.data.Dataset) -> tf.data.Dataset:
    # The autotuner's thread can miss its cancellation, most often on a single core, and closing the
    # iterator then waits out that thread's sleep: up to a minute.
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)


def by_length(lengths: np.ndarray, budget: int = _INFERENCE_TOKENS) -> list[np.ndarray]:
    """Row indices in batches of similar length, each of about `budget` in all."""
    order = np.argsort(lengths, kind="stable")
    batch_numbers = np.cumsum(lengths[order]) // budget
    return np.split(order, np.flatnonzero(np.diff(batch_numbers)) + 1) if len(order) else []
