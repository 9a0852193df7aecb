"""Named tasks that are published as one file, and split as Nevalainen (2020) split them."""

import ast
import dataclasses
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.data.catalogue import hub_source
from after_tf.data.catalogue.download_failure import reported_as_input_error
from after_tf.data.catalogue.lines import read_lines
from after_tf.data.task import Split, Task, TaskData
from after_tf.data.text_hashes import unit_hashes
from after_tf.errors import InputError
from after_tf.tasks import CLASSIFICATION

Row = tuple[int, tuple[str, ...], int]
"""Its number in the file, its texts and its class."""

_HELD_OUT_ROWS = 3000
_METRICS = ("macro_f1", "accuracy")
_TWEET_CLASSES = ("hate", "offensive", "neither")
_POLARITY_NAMES = ("very_negative", "negative", "neutral", "positive", "very_positive")
_POLARITIES = (0.0, 0.3, 0.5, 0.7, 1.0)
_PULS_PREFIX = 42  # A date and the article's id.
_SENTIMENTS = ("negative", "neutral", "positive")
# The cells look like Python, but do not escape the quote in `'Moody's'`.
_DECISION = re.compile(rf"""['"](.+?)['"]\s*:\s*['"]({"|".join(_SENTIMENTS)})['"]""")


@dataclasses.dataclass(frozen=True)
class OneFileTask:
    """`file` is relative to the data folder, and `on_hub` is a repository and its copy there."""

    task: Task
    file: Path
    read: Callable[[Path], Iterator[Row]]
    published_at: str
    on_hub: tuple[str, str] | None = None

    def load(self, data_dir: Path | None) -> TaskData:
        if data_dir is None and self.on_hub:
            with reported_as_input_error(f"{self.on_hub[0]} from Hugging Face", str(self.file)):
                path, source = Path(hub_source.download(*self.on_hub)), self.on_hub[0]
        elif data_dir and (path := data_dir / self.file).is_file():
            source = str(path)
        else:
            raise InputError(
                f"The task {self.task.name} needs {(data_dir or Path('<data_dir>')) / self.file}. "
                f"Fetch it from {self.published_at}, and give --data_dir."
            )
        if not (rows := list(self.read(path))):
            raise InputError(f"{source} has no rows. Put a complete copy there.")
        numbers, texts, labels = zip(*rows, strict=True)
        columns = tuple(map(list, zip(*texts, strict=True)))
        whole = Split(columns, np.array(labels, np.int32), source, np.array(numbers))
        return TaskData(self.task, _split(self.task, whole))


def _split(task: Task, whole: Split) -> dict[str, Split]:
    """Dev and test keep the class shares, as nearly as keeping a text's rows together allows."""
    hashes = unit_hashes(task, whole)
    _, firsts, units = np.unique(hashes, return_index=True, return_inverse=True)
    classes, sizes, places = whole.labels[firsts], np.bincount(units), np.empty(len(firsts))
    for label in np.unique(classes):
        own = sizes[classes == label]
        places[classes == label] = (np.cumsum(own) - own) / own.sum()
    order, size = np.argsort(-places, kind="stable"), min(_HELD_OUT_ROWS, len(whole) // 4)
    sides = np.empty(len(firsts), int)
    sides[order] = np.digitize(np.cumsum(sizes[order]), (size, 2 * size), right=True)
    names = {"train": 2, "dev": 1, "test": 0}
    return {name: whole.take(np.flatnonzero(sides[units] == side)) for name, side in names.items()}


def _cells(path: Path, *names: str) -> Iterator[tuple[Any, ...]]:
    from after_tf.data.own_files.text_columns import same_name
    from after_tf.data.tables import read_table  # Slow to import, and GLUE does without.

    table = read_table(path, expected_columns=names)
    found = {name: column for name in names if (column := same_name(table, name))}
    if missing := [name for name in names if name not in found]:
        raise InputError(f"{path} has no column {missing[0]!r}. Put the published file there.")
    return zip(table.row_numbers, *map(table.column, found.values()), strict=True)


def _malformed(path: Path, place: str) -> InputError:
    return InputError(f"{path}, {place} is not as published. Mend it, or fetch the file again.")


def _tweets(path: Path) -> Iterator[Row]:
    for number, tweet, label in _cells(path, "tweet", "class"):
        if label.strip() not in ("0", "1", "2"):
            raise _malformed(path, f"row {number}: the class")
        yield number, (tweet,), int(label)


def _headlines(path: Path) -> Iterator[Row]:
    for number, title, cell in _cells(path, "Title", "Decisions"):
        if not (decisions := _DECISION.findall(cell)):
            raise _malformed(path, f"row {number}: Decisions")
        for entity, sentiment in decisions:
            yield number, (title, entity), _SENTIMENTS.index(sentiment)


def _articles(path: Path) -> Iterator[Row]:
    """An entity's names are the spellings at its offsets. Contradictory labels are left out."""
    text = "\n".join(line for _, line in read_lines(path))
    try:
        articles = list(_literal(text))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise _malformed(path, "the list of articles") from error
    for number, article in enumerate(articles, 1):
        try:
            content = article["content"]
            for entity in article["entities"]:
                if entity["polarity"] != "contradiction":
                    spellings = {content[at["start"] : at["end"]] for at in entity["offsets"]}
                    names = sorted(spellings, key=lambda name: (-len(name), name))
                    texts = content[_PULS_PREFIX:].strip(), "|".join(names or [entity["name"]])
                    yield number, texts, _POLARITIES.index(float(entity["polarity"]))
        except (KeyError, TypeError, ValueError) as error:
            raise _malformed(path, f"article {number}") from error


def _literal(text: str) -> Any:
    """The corpus is known to parse as Python, and may be JSON, whose escapes differ."""
    try:
        return json.loads(text)
    except ValueError:
        return ast.literal_eval(text.strip())


def _task(
    name: str, texts: tuple[str, ...], label: str, classes: tuple[str, ...], **more: Any
) -> Task:
    codes = tuple(map(str, range(len(classes))))
    return Task(name, CLASSIFICATION, texts, label, classes, _METRICS, codes, **more)


ONE_FILE_TASKS = (
    OneFileTask(
        _task("hate_speech", ("tweet",), "class", _TWEET_CLASSES, normalize_tweets=True),
        Path("hate_speech/labeled_data.csv"),
        _tweets,
        "https://github.com/t-davidson/hate-speech-and-offensive-language",
        ("tdavidson/hate_speech_offensive", "data/train-00000-of-00001.parquet"),
    ),
    OneFileTask(
        _task("business_news", ("text", "entity"), "label", _POLARITY_NAMES, has_entity=True),
        Path("business_news/polarity_data.js"),
        _articles,
        "http://puls.cs.helsinki.fi/static/polarity/polarity_data.tar.gz",
    ),
    OneFileTask(
        _task("sentfin", ("text", "entity"), "label", _SENTIMENTS, has_entity=True),
        Path("business_news/sentfin/SEntFiN.csv"),
        _headlines,
        "https://github.com/pyRis/SEntFiN",
    ),
)
