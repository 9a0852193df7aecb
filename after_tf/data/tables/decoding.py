"""Bytes to lines of text, in the encoding that chardet names."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import TextIO

import chardet

from after_tf.data.tables import limits
from after_tf.data.tables.content import Content
from after_tf.errors import InputError

_BLOCK_CHARACTERS = 32_768
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_ACCENTED_WORD = re.compile(r"\w{0,15}[^\0-\x7f]\w{0,15}")
# Unicode, and what Excel saves on Windows in each region. Left to choose among all that it knows,
# chardet reads a short Western file as a DOS or Mac code page.
_ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253 cp1254 "
    "cp1255 cp1256 cp1257 cp874 cp932 cp949 big5 gb18030"
)
_SINGLE_BYTE = re.compile(r"cp125\d|cp874|iso8859-1")
# ftfy is slow, and has work only where two bytes could start a character of UTF-8.
_WORTH_MENDING = re.compile(rb"[\xc2-\xf4][\x80-\xbf]")


@dataclass(frozen=True)
class Text:
    """A file whose encoding is settled."""

    content: Content
    encoding: str
    notes: tuple[str, ...] = ()

    @property
    def is_marked(self) -> bool:
        """Whether the file starts with a byte-order mark."""
        return self.content.head.startswith(_MARKS)

    def lines(self) -> Iterator[str]:
        """Lines with their ends (LF, CRLF or CR), less the byte-order marks of joined files."""
        return chain.from_iterable(map(self._split, self.blocks()))

    def blocks(self, longest_line: int = limits.LINE_CHARACTERS) -> Iterator[str]:
        """The text in pieces that end where a line does."""
        with self.open() as file:
            while block := file.read(_BLOCK_CHARACTERS):
                rest = file.readline(longest_line)
                length = len(block) - 1 - max(block.rfind("\n"), block.rfind("\r")) + len(rest)
                limits.check(self.content.source, length, longest_line, "characters in one line")
                yield _mend(block + rest, self.encoding)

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
                f"{self.content.source} is not valid {self.encoding}{self._locate_fault()}. Mend "
                "that line or, if the file is in another encoding, name it with --encoding."
            ) from error

    @staticmethod
    def _split(block: str) -> list[str]:
        lines = io.StringIO(block, newline="").readlines()
        return [line.removeprefix("\ufeff") for line in lines] if "\ufeff" in block else lines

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
        return Text(content, "utf-8" if found == "ascii" else found)
    example = _ACCENTED_WORD.search(_mend(sample.decode(found, "ignore"), found))
    shown = f", which gives {example[0]!r}" if example else ""
    return Text(content, found, (f"Read as {found}{shown}. If wrong, pass --encoding.",))


def _mend(text: str, encoding: str) -> str:
    """One stray byte makes UTF-8 pass for a code page. ftfy restores the garbled lines."""
    name = codecs.lookup(encoding).name
    if not _SINGLE_BYTE.fullmatch(name) or text.isascii():
        return text
    lines = text.split("\n")
    mended = [_mend_line(line, name) for line in lines]
    # Outside its own code page, ftfy now and then takes a short word for garbled.
    changes = [new != line for line, new in zip(lines, mended, strict=True) if not line.isascii()]
    return "\n".join(mended) if name == "cp1252" or 2 * sum(changes) > len(changes) else text


def _mend_line(line: str, code_page: str) -> str:
    written = line.encode(code_page, "replace")
    if not _WORTH_MENDING.search(written):
        return line
    import ftfy

    # ftfy knows few other code pages, so it is shown their bytes as Latin-1.
    shown = line if code_page == "cp1252" else written.decode("latin-1")
    config = ftfy.TextFixerConfig(
        decode_inconsistent_utf8=code_page == "cp1252", restore_byte_a0=False
    )
    mended = ftfy.fix_encoding(shown, config)
    return mended if len(mended) < len(shown) else line
