"""Bytes to lines of text, in the encoding that charset-normalizer names."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TextIO

import charset_normalizer

from after_tf.data.tables import limits
from after_tf.data.tables.content import Content
from after_tf.errors import InputError

_SAMPLE_BYTES = 32_768
_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]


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
    best = charset_normalizer.from_bytes(
        _sample(content), cp_isolation=[*_UNICODE, "cp1252"], preemptive_behaviour=False
    ).best()
    if best is None:
        raise InputError(f"{content.source}: unknown encoding. Name it with --encoding.")
    return Text(content, best.encoding)


def _sample(content: Content) -> bytes:
    if b"\0" in content.head:
        return content.head
    sample = b""
    for block in content.blocks():
        if not block.isascii():
            sample += b"".join(x for x in block.splitlines(True)[:-1] if not x.isascii())
            break
    return sample or content.head
