"""Bytes to lines of text, in the encoding that charset-normalizer names."""

import codecs
import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TextIO

import charset_normalizer

from after_tf.data.tables import limits
from after_tf.data.tables.content import Content
from after_tf.errors import InputError

_SAMPLE_BYTES = 16_384
_CHAOS_LIMIT = 0.2  # charset-normalizer's own default.
_ACCENTED_WORD = re.compile(r"\w{0,15}[^\0-\x7f]\w{0,15}")
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_USUAL = ["utf_8", "utf_16", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]


@dataclass(frozen=True)
class Text:
    """A file whose encoding is settled."""

    content: Content
    encoding: str
    notes: tuple[str, ...] = ()

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """The text after any byte-order mark, with its line ends as they are."""
        try:
            with io.TextIOWrapper(self.content.open(), self.encoding, newline="") as file:
                if file.read(1) != "\ufeff":
                    file.seek(0)
                yield file
        except UnicodeError as error:
            raise InputError(
                f"{self.content.source} is not valid {self.encoding}{self._locate_fault()}. "
                "Name its encoding with --encoding, or save it as UTF-8."
            ) from error

    def lines(self) -> Iterator[str]:
        """Lines with their ends, which are LF, CRLF or CR."""
        limit = limits.LINE_CHARACTERS
        with self.open() as file:
            while line := file.readline(limit + 1):
                if len(line) > limit:
                    limits.check(self.content.source, len(line), limit, "characters in one line")
                yield line

    def _locate_fault(self) -> str:
        decoder = codecs.getincrementaldecoder(self.encoding)("replace")
        line = 1
        try:
            for block in self.content.blocks():
                before, fault, _ = decoder.decode(block).partition("\ufffd")
                line += before.count("\n")
                if fault:
                    break
        except UnicodeError:  # UTF-16 without a byte-order mark ignores the error handler.
            return ""
        return f" at line {line}"


def decode(content: Content, encoding: str | None) -> Text:
    """The content as text, in the given encoding or the one that charset-normalizer finds."""
    if encoding is not None:
        try:
            "".encode(encoding)
        except LookupError as error:
            raise InputError(
                f"--encoding={encoding} is not a known encoding, so {content.source} cannot be "
                "read. Common ones are utf-8, utf-16, cp1252 and latin-1."
            ) from error
        return Text(content, encoding)
    return _detect(content)


def _detect(content: Content) -> Text:
    # UTF-16 and UTF-32 fill a file with the lowest bytes, which no other text has many of.
    wide = sum(byte < 9 for byte in content.head) > len(content.head) / 8
    marked = content.head.startswith(_WIDE_MARKS)
    sample = _without_half_character(content.head) if wide or marked else _sample(content)
    # Left to choose among all code pages, charset-normalizer reads short Western files as UTF-16
    # or Central European, and UTF-8 with many symbols as a code page. So it is given few
    # candidates and no threshold, and valid UTF-8 stands however messy its text.
    matches = charset_normalizer.from_bytes(
        sample,
        cp_isolation=_WIDE if wide else _USUAL,
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    best = min(matches, key=lambda match: (match.encoding != "utf_8", match.chaos), default=None)
    if best is not None and (best.encoding == "utf_8" or best.bom):
        return Text(content, best.encoding)
    if best is None or best.chaos > _CHAOS_LIMIT or (not wide and _is_partly_utf8(sample)):
        raise InputError(
            f"{content.source} is not text in UTF-8, UTF-16 or Windows-1252, or mixes them. Name "
            "its encoding with --encoding (such as cp1251, shift_jis or latin-1), or save it as "
            "UTF-8."
        )
    example = _ACCENTED_WORD.search(str(best))
    shown = f", which gives {example[0]!r}" if example else ""
    return Text(
        content, best.encoding, (f"Read as {best.encoding}{shown}. If wrong, pass --encoding.",)
    )


def _sample(content: Content) -> bytes:
    """The first lines that are not ASCII, however late: only they tell encodings apart."""
    if all(block.isascii() for block in content.blocks()):
        return content.head
    found: list[bytes] = []
    size = 0
    with io.TextIOWrapper(content.open(), "latin-1", newline="") as file:
        while size < _SAMPLE_BYTES and (line := file.readline(limits.LINE_CHARACTERS + 1)):
            limits.check(content.source, len(line), limits.LINE_CHARACTERS, "bytes in one line")
            if not line.isascii():
                found.append(line.encode("latin-1"))
                size += len(line)
    return b"".join(found)


def _without_half_character(head: bytes) -> bytes:
    """UTF-16 that was cut within a surrogate pair would be judged invalid."""
    while any(0xD8 <= byte <= 0xDB for byte in head[-2:]):
        head = head[:-2]
    return head


def _is_partly_utf8(sample: bytes) -> bool:
    """Windows-1252 accepts nearly any bytes, and would garble a UTF-8 file with one bad byte."""
    text = sample.decode("utf-8", "replace")
    invalid = text.count("\ufffd")
    return sum(not character.isascii() for character in text) - invalid >= max(1, invalid / 2)
