"""A checkpoint's vocabulary, read without TensorFlow: how large it is, and what it cannot spell."""

import dataclasses
import functools
import json
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.backbones.mistaken_folders import no_tokenizer
from after_tf.backbones.runs import saved_vocabulary
from after_tf.errors import InputError

# As BERT has them. Each Chinese character is a word.
_WORD = re.compile(r"[\u3400-\u9fff]|[^\s\u3400-\u9fff]+")
_LONGEST_WORD = 100


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """Its kind says what is lost to the unknown token: a whole word, one character, or nothing.

    Attributes:
        size: One more than the highest id, those of added tokens included.
    """

    kind: Literal["wordpiece", "unigram", "bytes"]
    tokens: Sequence[str]
    size: int

    def unknown_shares(self, texts: Sequence[str]) -> np.ndarray:
        """The share of each text's characters in words or signs that it cannot spell out.

        ASCII counts as known: another language's backbone would do no better with it.
        """
        shares = np.zeros(len(texts))
        for row, text in enumerate(texts):
            if self.kind != "bytes" and not text.isascii():
                units = self._units(text)
                lost = sum(len(unit) for unit in units if not (unit.isascii() or self._has(unit)))
                shares[row] = lost / max(sum(map(len, units)), 1)
        return shares

    @functools.cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.tokens)

    def _units(self, text: str) -> list[str]:
        if self.kind == "unigram":
            return list("".join(unicodedata.normalize("NFKC", text).split()))
        dropped: tuple[str, ...] = ("Cf",)
        if "A" not in self._known:  # An uncased model, which also strips accents.
            text, dropped = unicodedata.normalize("NFD", text.lower()), ("Cf", "Mn")
        categories = zip(text, map(unicodedata.category, text), strict=True)
        kept = (" " if kind[0] == "P" else c for c, kind in categories if kind not in dropped)
        return _WORD.findall("".join(kept))

    def _has(self, unit: str) -> bool:
        spelt = [unit[0], *(f"##{character}" for character in unit[1:])]
        return unit in self._known or (len(unit) <= _LONGEST_WORD and self._known.issuperset(spelt))


def read_vocabulary(checkpoint: Checkpoint) -> Vocabulary | None:
    """None for a KerasNLP preset's, unless it is WordPiece."""
    folder = checkpoint.folder
    try:
        if checkpoint.is_run:
            entries = saved_vocabulary(folder)
            return _by_shape(entries) if entries else None
        if checkpoint.is_preset:
            file = folder / "assets/tokenizer/vocabulary.txt"
            return _by_shape(_lines(file)) if file.exists() else None
        return _of_transformers(checkpoint.name, folder)
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"The tokenizer files in {folder} are malformed ({error!r:.200}). Fetch them again."
        ) from error


def _of_transformers(name: str, folder: Path) -> Vocabulary:
    pipeline = _json(folder / "tokenizer.json")
    if pipeline:
        model = pipeline["model"]
        vocabulary = _by_shape(model["vocab"])
        if "merges" not in model and vocabulary.kind == "bytes":
            vocabulary = dataclasses.replace(vocabulary, kind="wordpiece")
    elif (folder / "vocab.json").exists():
        vocabulary = _by_shape(_json(folder / "vocab.json"))
    elif (folder / "vocab.txt").exists():
        vocabulary = _by_shape(_lines(folder / "vocab.txt"))
    else:
        raise no_tokenizer(name, folder)
    added = _json(folder / "tokenizer_config.json").get("added_tokens_decoder")
    if added is None:  # As Transformers does, the older files count only without it.
        added = [token["id"] for token in pipeline.get("added_tokens", [])]
        added += _json(folder / "added_tokens.json").values()
    size = max([vocabulary.size, *(int(id) + 1 for id in added)])
    return dataclasses.replace(vocabulary, size=size)


def _by_shape(entries: Any) -> Vocabulary:
    """Byte pairs map tokens to ids, a unigram model lists them with scores, and WordPiece alone."""
    if isinstance(entries, dict):
        return Vocabulary("bytes", list(entries), max(entries.values()) + 1)
    if entries and not isinstance(entries[0], str):
        return Vocabulary("unigram", [piece for piece, _ in entries], len(entries))
    return Vocabulary("wordpiece", entries, len(entries))


def _lines(file: Path) -> list[str]:
    text = file.read_bytes().decode("utf-8-sig")
    return [line.rstrip() for line in text.removesuffix("\n").split("\n")]


def _json(file: Path) -> dict[str, Any]:
    try:
        return json.loads(file.read_bytes()) if file.exists() else {}
    except ValueError as error:
        raise InputError(f"{file} is damaged ({error}). Fetch it again.") from error
