"""Static word vectors: GloVe, word2vec, fastText and byte-pair embeddings, read with gensim."""

import itertools
import re
import struct
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.errors import InputError

_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_SAMPLE = 100_000
_FAULTS = (ValueError, TypeError, EOFError, OSError, RuntimeError, AssertionError)
_BYTE_PAIR_NAME = re.compile(r"(.+)\.d\d+\.w2v\.(bin|txt)")


def files_of(path: Path) -> list[Path]:
    """Byte-pair vectors (Heinzerling and Strube, 2018) come with a SentencePiece model."""
    if not (named := _BYTE_PAIR_NAME.fullmatch(path.name)):
        return [path]
    if not (model := path.with_name(f"{named[1]}.model")).is_file():
        raise InputError(f"{path} holds byte-pair vectors. Put their {model.name} beside it.")
    return [path, model]


def load(path: Path, precision: str) -> Callable[[Sequence[Sequence[str]]], list[np.ndarray]]:
    """A word is looked up as written, then in lower case. An unknown one is all zeros.

    A fastText model makes any word of its subwords. With byte pairs, a word is its first and last
    piece side by side.
    """
    import sentencepiece

    try:
        if not (table := _read(path)).vector_size:
            raise ValueError("its words have no values")
        if not np.isfinite(table.vectors).all():
            raise ValueError("a value is not a finite number")
        models = [sentencepiece.SentencePieceProcessor(str(each)) for each in files_of(path)[1:]]
    except (*_FAULTS, struct.error, zlib.error) as error:
        raise InputError(
            f"{path} could not be read as word vectors ({str(error)[:100]}). Give UTF-8 text with "
            "a word and its values on each line, or a .bin file of word2vec or fastText. Pickles, "
            "such as gensim's own files, are never loaded."
        ) from error
    unknown = np.zeros(table.vector_size, np.float32)

    def look_up(word: str) -> np.ndarray:
        return next((table[each] for each in (word, word.lower()) if each in table), unknown)

    def of_pieces(word: str) -> np.ndarray:
        pieces = models[0].encode(re.sub(r"\d", "0", word.lower()), out_type=str) or [""]
        return np.concatenate([look_up(pieces[0]), look_up(pieces[-1])])

    return lambda rows: [np.stack(list(map(of_pieces if models else look_up, r))) for r in rows]


def _read(path: Path) -> Any:
    from gensim import models, utils

    with utils.open(str(path), "rb") as file:
        first, second = file.readline(_SAMPLE), file.readline(_SAMPLE)
        if first.startswith(_FASTTEXT_MAGIC):
            file.seek(0)
            _require_whole(path, file.read(_SAMPLE))
            return models.fasttext.load_facebook_vectors(str(path))
        header = bool(re.fullmatch(r"\d+ \d+", first.decode("utf-8-sig", "replace").strip()))
        binary = header and not re.fullmatch(rb".+?([ \t][-+.\deE]+)+\s*", second)
        if not binary and b"\t" in second:
            raise ValueError("it has tabs, where spaces must separate the values")
        if not second:
            raise ValueError("it has fewer than two lines that end in a line feed")
        # Without a header, gensim would count a blank last line as a word.
        words = (
            None
            if header
            else sum(bool(line.strip()) for line in itertools.chain([first, second], file))
        )
    return models.KeyedVectors.load_word2vec_format(
        str(path),
        binary=binary,
        no_header=not header,
        limit=words,
        encoding="utf-8-sig",
        unicode_errors="replace" if binary else "strict",  # word2vec cuts words inside a character.
    )


def _require_whole(path: Path, head: bytes) -> None:
    """gensim never returns from a fastText model that ends within its vocabulary."""
    width, *_, buckets = struct.unpack_from("<9i", head, 8)
    (words,) = struct.unpack_from("<i", head, 68)
    if path.suffix == ".bin" and path.stat().st_size < 4 * width * (words + buckets):
        raise EOFError("the file is cut short")
