"""Which texts nearly repeat a text of an earlier split, in time that grows with their words."""

import itertools
import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence

import numpy as np

# In bytes of UTF-8, which say about as much in one script as in another. People write the same
# short text independently, and a model that has met it has an advantage that it keeps in use.
_SHORT_BYTES, _LONG_BYTES = 20, 40
_SHARED_TRIGRAMS = 0.7
_LEAST_PART = 0.25
_TEMPLATE_TEXTS = 20
_SHORT_WORDS = 12
_BATCH_TEXTS = 2000

_ADDRESS = re.compile(r"(?:\brt )?@\w+|https?://\S+")
_WIDE_PUNCTUATION = re.compile("[¡«»¿\u2000-\u206f\u3000-\u303f]")
_UNSPACED = re.compile("([\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff])")  # Thai, Lao, kana and Han.
_WORD_BYTES = bytes(b if b > 127 or chr(b).isalnum() else ord(" ") for b in range(256))
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def plain_words(text: str) -> bytes:
    """The words, a space apart, without case, punctuation, links and @names."""
    if not text.isascii():
        text = _WIDE_PUNCTUATION.sub(" ", unicodedata.normalize("NFKC", text))
        text = " ".join(_UNSPACED.split(text))
    text = text.casefold()
    if "@" in text or "://" in text:
        text = _ADDRESS.sub(" ", text)
    return b" ".join(text.encode("utf-8", "surrogatepass").translate(_WORD_BYTES).split())


def find_near_copies(
    texts: Sequence[str], ranks: np.ndarray, *, scored_first: bool = False
) -> np.ndarray:
    """Whether each text is a near-copy of one of lower rank, or one is a part of the other.

    `ranks` must not fall. The order within a rank plays no part. The higher rank is the one that
    is scored, unless `scored_first`.
    """
    numbers: dict[bytes, int] = {}
    ids = np.array([numbers.setdefault(plain_words(text), len(numbers)) for text in texts])
    distinct = list(numbers)
    del numbers
    first_ranks = ranks[np.unique(ids, return_index=True)[1]]
    sizes = np.array(list(map(len, distinct)))

    part = np.zeros(len(distinct), bool)
    pairs = _candidates(distinct, first_ranks)
    long_pairs = pairs[(sizes[pairs] >= _LONG_BYTES).all(axis=1)].tolist()
    for earlier, later in long_pairs:
        scored, learnt = (earlier, later) if scored_first else (later, earlier)
        part[later] = part[later] or _is_part(distinct[scored], distinct[learnt])
    near = part.copy()
    for earlier, later in long_pairs:
        near[later] = near[later] or _is_near(distinct[later], distinct[earlier])
    repeated = (first_ranks[ids] < ranks) & (sizes[ids] >= _SHORT_BYTES)
    # Where most long texts are cut from one another, a short part is no coincidence either.
    if part.sum() > max(((first_ranks > 0) & (sizes >= _LONG_BYTES)).sum() / 2, _TEMPLATE_TEXTS):
        near |= _short_parts(distinct, first_ranks)
        repeated = first_ranks[ids] < ranks
    return near[ids] | repeated


def _is_part(scored: bytes, learnt: bytes) -> bool:
    """A short quotation in a long text does not give that text's answer away."""
    scored, learnt = b" %b " % scored, b" %b " % learnt
    return scored in learnt or (len(learnt) >= _LEAST_PART * len(scored) and learnt in scored)


def _is_near(one: bytes, other: bytes) -> bool:
    # With the ends padded, a changed word costs three trigrams wherever it stands.
    padded = ([b"", b"", *text.split(), b"", b""] for text in (one, other))
    first, second = (set(zip(words, words[1:], words[2:], strict=False)) for words in padded)
    return len(first & second) >= _SHARED_TRIGRAMS * max(len(first), len(second))


def _candidates(texts: list[bytes], ranks: np.ndarray) -> np.ndarray:
    """Pairs of texts, the lower rank first, that share enough rare trigrams to be worth comparing.

    A trigram that many texts have belongs to a template or to the language, and pairs none of
    them. That also bounds the number of pairs.
    """
    most = np.clip(len(texts) // 10, 2, _TEMPLATE_TEXTS)
    trigrams, owners = _rare_trigrams(texts, most)
    found = []
    starts = np.arange(len(trigrams))
    for gap in range(1, most):
        starts = starts[starts + gap < len(trigrams)]
        starts = starts[trigrams[starts] == trigrams[starts + gap]]
        earlier, later = owners[starts], owners[starts + gap]
        found.append((earlier * len(texts) + later)[ranks[earlier] < ranks[later]])
    pairs, shared = np.unique(np.concatenate(found), return_counts=True)
    earlier, later = np.divmod(pairs, len(texts))
    words = _word_counts(texts)
    enough = shared >= np.minimum(words[earlier], words[later]) / 4
    return np.column_stack([earlier, later])[enough]


def _rare_trigrams(texts: list[bytes], most: int) -> tuple[np.ndarray, np.ndarray]:
    """The hash of each trigram that 2 to `most` texts have, and each such text, sorted by both."""
    # A hash's low bits make way for its text's number, so that one array is sorted, in place.
    bits = len(texts).bit_length()
    entries, filled = np.empty(_word_counts(texts).sum(), np.uint64), 0
    for words in _word_hashes(texts):
        hashes, owners = _ngrams(*words, 3)
        batch = np.sort(hashes >> bits << bits | owners.astype(np.uint64))
        batch = batch[np.diff(batch, prepend=np.uint64(0)) > 0]
        entries[filled : filled + len(batch)] = batch
        filled += len(batch)
    entries = entries[:filled]
    entries.sort()
    as_next = (entries[1:] ^ entries[:-1]) < 1 << bits
    shared = np.zeros(filled, bool)
    shared[1:] |= as_next
    shared[:-1] |= as_next
    entries = entries[shared]
    _, counts = np.unique(entries >> bits, return_counts=True)
    entries = entries[np.repeat(counts <= most, counts)]
    return entries >> bits, (entries & (1 << bits) - 1).astype(np.int64)


def _short_parts(texts: list[bytes], ranks: np.ndarray) -> np.ndarray:
    """Whether each text has few words, which stand together in a text of lower rank."""
    counts, batches = _word_counts(texts), list(_word_hashes(texts))
    found = np.zeros(len(texts), bool)
    for n in range(1, _SHORT_WORDS + 1):
        runs = (_ngrams(words, owners, n) for words, owners in batches)
        hashes, owners = map(np.concatenate, zip(*runs, strict=True))
        for rank in range(1, ranks.max() + 1):
            whole = ((ranks == rank) & (counts == n))[owners]
            known = np.sort(hashes[(ranks < rank)[owners]])
            left, right = (known.searchsorted(hashes[whole], side) for side in ("left", "right"))
            found[owners[whole]] = left < right
    return found


def _word_hashes(texts: list[bytes]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """In batches, a hash of each word, and the number of its text."""
    for start in range(0, len(texts), _BATCH_TEXTS):
        batch = texts[start : start + _BATCH_TEXTS]
        words = np.fromiter(map(zlib.crc32, b" ".join(batch).split(b" ")), np.uint64)
        yield words, start + np.repeat(np.arange(len(batch)), _word_counts(batch))


def _ngrams(words: np.ndarray, owners: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each run of `n` words within a text, and the number of that text."""
    runs = max(len(words) - n + 1, 0)
    hashes = np.zeros(runs, np.uint64)
    for offset in range(n):
        hashes = (hashes + words[offset : offset + runs]) * _MIXER
    within = owners[:runs] == owners[n - 1 :]
    return hashes[within], owners[:runs][within]


def _word_counts(texts: list[bytes]) -> np.ndarray:
    return np.fromiter(map(bytes.count, texts, itertools.repeat(b" ")), np.int64) + 1
