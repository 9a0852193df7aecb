"""Two measures of the distance between corpora, as Vernikos (2020) defines them."""

import collections
import heapq
from collections.abc import Iterable

from scipy.spatial.distance import jensenshannon
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

_DIVERGENCE_WORDS, _OVERLAP_WORDS = 5_000, 10_000


class WordCounts:
    """A word is a lower-cased run of two or more word characters."""

    def __init__(self, texts: Iterable[str]) -> None:
        words = CountVectorizer().build_analyzer()
        self.counts = collections.Counter(word for text in texts for word in words(text))
        self._commonest = self._top(self.counts, _DIVERGENCE_WORDS)
        self._vocabulary = self._top(self.counts.keys() - ENGLISH_STOP_WORDS, _OVERLAP_WORDS)

    def js_divergence(self, other: "WordCounts") -> float:
        """In bits, over the commonest words of either."""
        words = sorted(self._commonest | other._commonest)
        sides = ([side.counts[word] for word in words] for side in (self, other))
        return float(jensenshannon(*sides, base=2) ** 2)

    def vocabulary_overlap(self, other: "WordCounts") -> float:
        """The Jaccard index of the commonest words, less English stop words, in percent."""
        either = self._vocabulary | other._vocabulary
        return 100 * len(self._vocabulary & other._vocabulary) / max(len(either), 1)

    def _top(self, words: Iterable[str], count: int) -> set[str]:
        return set(heapq.nsmallest(count, words, key=lambda word: (-self.counts[word], word)))
