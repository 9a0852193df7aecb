"""Rasa's NLU training data in YAML: examples, listed under their intents."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from after_tf.data.tables import limits
from after_tf.data.tables.decoding import Text
from after_tf.data.tables.notes import Tally, bad_rows, notes_of
from after_tf.data.tables.request import Request, extension
from after_tf.data.tables.table import Layout, Table
from after_tf.errors import InputError

_NLU = re.compile(r"""^["']?nlu["']? *:\s*(#.*\s*)*- """, re.MULTILINE)
# [words](entity), [words]{"entity": ...} and [words][{"entity": ...}, ...]
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\s*\{[^\[\]]*\])")


def is_rasa(text: Text, request: Request) -> bool:
    if extension(request.source) in ("yml", "yaml"):
        return True
    return bool(_NLU.search("".join(islice(text.lines(), 100))))


def read_rasa(text: Text, request: Request) -> Iterable[Table]:
    """The columns `text` and `intent`. A row's number is its line."""
    source = request.source
    limits.check(source, text.content.size, limits.YAML_BYTES, "bytes of YAML")
    others, bad = Tally("Skipped as a synonym, regex or lookup table"), bad_rows()
    numbers, texts, intents = [], [], []
    for item in _items(_field(_parse(text), "nlu")):
        intent = _field(item, "intent")
        if intent is None or intent.id != "scalar":
            others.add(item.start_mark.line + 1)
            continue
        for number, example in _examples(_field(item, "examples")):
            if example is None and not request.skip_bad_rows:
                raise InputError(
                    f"{source}, line {number}: an example must start with '- ' or have a `text`. "
                    "Mend it, or leave out such lines with --skip_bad_rows."
                )
            if example is None:
                bad.add(number)
                continue
            numbers.append(number)
            texts.append(_ENTITY.sub(r"\1", example).strip())
            intents.append(intent.value)
        # Aliases can repeat a list without end.
        limits.check(source, len(texts) + bad.count, text.content.size, "examples")
    if not texts:
        raise InputError(
            f"{source} is YAML, but has no examples of intents under `nlu`, as Rasa's files do. "
            "Give the table as CSV or JSON, or pass --file_format=text."
        )
    notes = notes_of(others, bad)
    return [
        Table(source, ("text", "intent"), True, (texts, intents), numbers, notes, Layout("rasa"))
    ]


def _parse(text: Text) -> Any:
    """Nodes, which know their lines and leave an intent named `no` or `007` as it is written."""
    from ruamel.yaml import YAML, YAMLError

    try:
        return YAML(typ="safe", pure=True).compose("".join(text.lines()))
    except (YAMLError, RecursionError) as error:
        raise InputError(
            f"{text.content.source} is not valid YAML ({' '.join(str(error).split())[:300]}). "
            "Mend it, or export the file again."
        ) from error


def _examples(node: Any) -> Iterator[tuple[int, str | None]]:
    """From a block of lines that start with a dash, or a list. None is one that is neither."""
    if node is not None and node.id == "scalar":
        first = node.start_mark.line + (2 if node.style == "|" else 1)
        for number, line in enumerate(map(str.strip, node.value.split("\n")), first):
            if line and not line.startswith("#"):
                yield number, line[1:] if line.startswith("-") and node.style != ">" else None
    for item in _items(node):
        example = _field(item, "text") or item
        yield item.start_mark.line + 1, example.value if example.id == "scalar" else None


def _items(node: Any) -> list[Any]:
    return list(node.value) if node is not None and node.id == "sequence" else []


def _field(node: Any, name: str) -> Any:
    pairs = node.value if node is not None and node.id == "mapping" else []
    found = [(key, value) for key, value in pairs if key.value == name]
    if len(found) > 1:
        raise InputError(
            f"Line {found[1][0].start_mark.line + 1} of the YAML file repeats the key {name!r}. "
            "Join the two, or start a new item with '- '."
        )
    return found[0][1] if found else None
