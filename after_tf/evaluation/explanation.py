"""What is shown of why a model gave an answer."""

import dataclasses
from typing import Any


@dataclasses.dataclass(frozen=True)
class Word:
    """`word` stands at `start` in the row's `input`, which is `text` or `text_pair`.

    Attributes:
        weight: How far the answer's log-odds fall without it. For a score, how far that falls.
    """

    word: str
    weight: float
    input: str
    start: int

    @property
    def rough_weight(self) -> str:
        return f"{float(f'{self.weight:.2g}'):g}"

    def __str__(self) -> str:
        where = "" if self.input == "text" else ", second text"
        return f"{self.word} ({self.rough_weight}{where})"


@dataclasses.dataclass(frozen=True)
class Neighbour:
    """A training row, by its number in its file.

    Attributes:
        texts: The start of each, by the name of its input.
        similarity: The cosine between the model's summaries of the two rows.
    """

    row: int
    texts: dict[str, str]
    label: Any
    similarity: float

    def __str__(self) -> str:
        return f"row {self.row}, {self.label}: {' | '.join(self.texts.values())}"

    def to_json(self) -> dict[str, Any]:
        return {"row": self.row, **self.texts, "label": self.label, "similarity": self.similarity}


@dataclasses.dataclass(frozen=True)
class Explanation:
    """`words` is None if they were not looked for."""

    words: list[Word] | None
    neighbours: list[Neighbour]
