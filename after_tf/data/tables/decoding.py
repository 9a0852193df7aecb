"""Bytes to lines of text, in the encoding that chardet names."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TextIO

import chardet

from after_tf.data.tables import limits
from after_tf.data.tables.content import Content
from after_tf.errors import InputError

_ACCENTED_WORD = re.compile(r"\w{0,15}[^\0-\x7f]\w{0,15}")
# Unicode, and what Excel saves on Windows in each region. Left to choose among all that it knows,
# chardet reads a short Western file as a DOS or Mac code page.
_ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253 cp1254 "
    "cp1255 cp1256 cp1257 cp874 cp932 cp949 big5 gb18030"
)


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
        """Lines with their ends (LF, CRLF or CR), less the byte-order marks of joined files."""
        limit = limits.LINE_CHARACTERS
        with self.open() as file:
            while line := file.readline(limit + 1):
                if len(line) > limit:
                    limits.check(self.content.source, len(line), limit, "characters in one line")
                yield line.removeprefix("\ufeff")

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
    """The content as text, in the given encoding or the one that chardet finds."""
    if encoding is not None:
        try:
            "".encode(encoding)
        except LookupError as error:
            raise InputError(
                f"--encoding={encoding} is not a known encoding, so {content.source} cannot be "
                "read. Common ones are utf-8, utf-16, cp1252 and latin-1."
            ) from error
        return Text(content, encoding)
    # ASCII is the same in most encodings, so the sample is the first block with anything else.
    blocks = content.blocks(chardet.DEFAULT_MAX_BYTES)
    sample = next((block for block in blocks if not block.isascii()), content.head)
    found = chardet.detect(
        sample, include_encodings=_ENCODINGS.split(), no_match_encoding=None, compat_names=False
    )["encoding"]
    if found is None:
        raise InputError(
            f"{content.source} is not text in a usual encoding. Name its encoding with --encoding "
            "(such as utf-8 or latin-1), or save it as UTF-8."
        )
    if found.startswith(("ascii", "utf")):
        return Text(content, found)
    example = _ACCENTED_WORD.search(sample.decode(found, "replace"))
    shown = f", which gives {example[0]!r}" if example else ""
    return Text(content, found, (f"Read as {found}{shown}. If wrong, pass --encoding.",))
