"""Gives auxiliary texts the shape of a task's rows, so that only their words tell them apart."""

import itertools
import re
from collections.abc import Sequence

# A word with the space after it, or one character of a script that is written without spaces.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"(?:[{_UNSPACED}]|[^\s{_UNSPACED}]+)\s*")


def crop_like(
    columns: Sequence[Sequence[str]], models: Sequence[Sequence[str]]
) -> tuple[list[str], ...]:
    """Each text with no more words than the one in its place in `models`, which is cycled."""
    return tuple(
        [
            "".join(_WORD.findall(text)[: max(len(_WORD.findall(like)), 1)]).strip()
            for text, like in zip(column, itertools.cycle(model))
        ]
        for column, model in zip(columns, models, strict=True)
    )


def shape_like(
    texts: Sequence[str], columns: Sequence[Sequence[str]], *, crop: bool
) -> tuple[list[str], ...]:
    """Divides each text among as many columns, in the proportions of one of their rows.

    The two parts of one text are about the same thing, as those of a real pair are. With `crop`,
    a text keeps no more words than that row has.
    """
    shaped: tuple[list[str], ...] = tuple([] for _ in columns)
    for text, row in zip(texts, itertools.cycle(zip(*columns, strict=True))):
        sizes, words = [max(len(_WORD.findall(part)), 1) for part in row], _WORD.findall(text)
        kept = min(len(words), sum(sizes)) if crop else len(words)
        ends = [round(kept * end / sum(sizes)) for end in itertools.accumulate(sizes, initial=0)]
        for column, (start, end) in zip(shaped, itertools.pairwise(ends), strict=True):
            column.append("".join(words[start:end]).strip())
    return shaped
