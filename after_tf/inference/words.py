"""The words that drove an answer, found by leaving them out (Li, Monroe and Jurafsky, 2016).

It asks a model for nothing but answers, so it works with any tokenizer and any export.
"""

import functools
import math
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple

import numpy as np
import regex

from after_tf.data.lengths import by_length
from after_tf.data.task import Task
from after_tf.evaluation.explanation import Word
from after_tf.evaluation.predictions import Predict
from after_tf.tokenizers import TEXT_BYTES

Row = tuple[str, ...]

_SHOWN_WORDS = 5
_FIRST_PIECES, _KEPT_PIECES, _PARTS = 24, 6, 4
_CHARACTERS_AT_ONCE, _LEAST_CHARACTERS = 100_000, 3000  # Of the rows searched together; of each.
_LEAST_SHARE = 0.1  # Of the largest weight.
_JOINED_SHARE = 0.25  # Of the weight of the character beside it.
_SAME = 1e-4  # More than the rounding by which one batch differs from another.
_LONGEST_WORD = 200
_TINY = 1e-37

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]"
_LETTERS = rf"[\w--{_UNSPACED}]+"
# A link, a word with the marks that hold it together, or one sign or unspaced character.
_WORD = regex.compile(
    rf"https?://[!-~]+|(?=[\p{{So}}\p{{Sc}}[{_UNSPACED}&&\w]])\X"
    rf"|[@#]?{_LETTERS}(?:(?:['’@-]|(?<=\d)[.,:/](?=\d)){_LETTERS})*",
    regex.V1,
)


class Span(NamedTuple):
    column: int
    start: int
    stop: int


Search = Generator[list[Row], np.ndarray, dict[Span, float]]
"""It yields the rows that it wants answered, is sent their support, and returns words' weights."""


def driving_words(predict: Predict, task: Task, rows: Sequence[Row]) -> list[list[Word]]:
    """For each row, the weightiest first."""
    rows = [tuple(text[:TEXT_BYTES] for text in row) for row in rows]  # No model reads on.
    sizes = np.array([max(sum(map(len, row)), _LEAST_CHARACTERS) for row in rows])
    weights: dict[int, dict[Span, float]] = {}
    for places in map(np.ndarray.tolist, by_length(sizes, _CHARACTERS_AT_ONCE)):
        weights |= _search_together(predict, task, {place: rows[place] for place in places})
    return [_weightiest(task, row, weights[place]) for place, row in enumerate(rows)]


def find_words(texts: Sequence[str]) -> list[Span]:
    return [
        Span(column, *match.span())
        for column, text in enumerate(texts)
        for match in _WORD.finditer(text)
    ]


def without(row: Row, words: Sequence[Span]) -> Row:
    """The words are in their order. Each takes a space with it, as a double one may be a token."""
    texts = list(row)
    for column in {word.column for word in words}:
        text, parts, place = row[column], [], 0
        for _, start, stop in (word for word in words if word.column == column):
            parts.append(text[place:start].removesuffix(" "))
            place = stop
        texts[column] = "".join([*parts, text[place:]])
        if not text.startswith(" "):
            texts[column] = texts[column].removeprefix(" ")
    return tuple(texts)


def answers_needed(row: Row) -> int:
    """About how many it takes to explain a row."""
    words, answers = len(find_words(row)), 1
    answers += min(words, _FIRST_PIECES)
    words = math.ceil(words / _FIRST_PIECES)
    while words > 1:
        answers, words = answers + _KEPT_PIECES * min(words, _PARTS), math.ceil(words / _PARTS)
    return answers


def _search_together(
    predict: Predict, task: Task, rows: dict[int, Row]
) -> dict[int, dict[Span, float]]:
    """One call of the model answers a step of every row's search."""
    searches = {place: _search(task, row) for place, row in rows.items()}
    asked = {place: next(search) for place, search in searches.items()}
    supports, found = {}, {}
    while asked:
        columns = list(zip(*(row for some in asked.values() for row in some), strict=True))
        ends = np.cumsum([len(some) for some in asked.values()])
        answers = np.split(predict(columns).values, ends[:-1])
        for place, values in zip(list(asked), answers, strict=True):
            if place not in supports:  # A search first asks for the row as it is.
                supports[place] = _support(task, values[:1])
            try:
                asked[place] = searches[place].send(supports[place](values))
            except StopIteration as end:
                found[place] = end.value
                del asked[place]
    return found


def _support(task: Task, answered: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """How strongly other rows' values back this one's answer. Log-odds still move near 1."""
    if not task.task_type.has_classes:
        return lambda values: values
    (answer,) = task.task_type.decide(answered, task.thresholds)
    if task.task_type.one_class_a_row:
        return lambda values: _log_odds(values[:, answer], np.delete(values, answer, 1).sum(1))
    if answer.any():
        return lambda values: _label_log_odds(values[:, answer]).mean(1)
    return lambda values: -_label_log_odds(values.max(1))


def _label_log_odds(chances: np.ndarray) -> np.ndarray:
    return _log_odds(chances, np.maximum(1 - chances, np.finfo(np.float32).epsneg))


def _log_odds(chances: np.ndarray, against: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(chances, _TINY)) - np.log(np.maximum(against, _TINY))


def _search(task: Task, row: Row) -> Search:
    """A long row loses whole passages first, and only the weightiest of those are taken apart."""
    if len(words := find_words(task.prose(row))) > _FIRST_PIECES:
        row, words = yield from _part_that_is_read(row, words)
    pieces, weights = _divided(words, _FIRST_PIECES), dict[Span, float]()
    while True:
        whole, *rest = yield [row, *(without(row, piece) for piece in pieces)]
        falls = [(float(whole - left), piece) for left, piece in zip(rest, pieces, strict=True)]
        falls.sort(key=lambda each: -_size(task, each[0]))
        weights |= {piece[0]: fall for fall, piece in falls if len(piece) == 1}
        passages = [piece for _, piece in falls if len(piece) > 1][:_KEPT_PIECES]
        pieces = [part for passage in passages for part in _divided(passage, _PARTS)]
        if not pieces:
            return weights


def _size(task: Task, weight: float) -> float:
    """A class is driven by what backs it, and a score by what moves it either way."""
    return weight if task.task_type.has_classes else abs(weight)


def _part_that_is_read(
    row: Row, words: list[Span]
) -> Generator[list[Row], np.ndarray, tuple[Row, list[Span]]]:
    """Without the ends that the model cuts off, which would move in as other words are left out."""
    for column in sorted({word.column for word in words}):
        ends = [word.stop for word in words if word.column == column]
        least, most, tried = 0, len(ends), len(ends) - 1  # Most texts are read to the last word.
        while least < most:
            start = row[column][: ends[tried - 1] if tried else 0]
            cut = (*row[:column], start, *row[column + 1 :])
            before, after = yield [row, cut]
            if math.isclose(before, after, rel_tol=_SAME / 10, abs_tol=_SAME):
                row, most = cut, tried
            else:
                least = most if tried == len(ends) - 1 else tried + 1
            tried = (least + most) // 2
    return row, [word for word in words if word.stop <= len(row[word.column])]


def _divided(words: list[Span], count: int) -> list[list[Span]]:
    count = min(count, len(words))
    return [words[len(words) * i // count : len(words) * (i + 1) // count] for i in range(count)]


def _weightiest(task: Task, row: Row, weights: dict[Span, float]) -> list[Word]:
    """Characters that touch, and are of like weight, are taken for one word."""
    size = functools.partial(_size, task)
    least = max(_LEAST_SHARE * max(map(size, weights.values()), default=0), _SAME)
    joined: list[tuple[Span, float]] = []
    for span, weight in sorted(each for each in weights.items() if size(each[1]) >= least):
        last, total = joined[-1] if joined else (None, 0.0)
        touches = last and (last.column, last.stop) == (span.column, span.start)
        if last and touches and _JOINED_SHARE <= weight / total <= 1 / _JOINED_SHARE:
            joined[-1] = last._replace(stop=span.stop), total + weight
        else:
            joined.append((span, weight))
    joined.sort(key=lambda each: -size(each[1]))
    return [
        Word(row[column][start:stop][:_LONGEST_WORD], round(weight, 4), task.inputs[column], start)
        for (column, start, stop), weight in joined[:_SHOWN_WORDS]
    ]
