"""From a file's bytes to its text, a line at a time."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from .. import limits
from ..charsets import guess_encoding

_UNDECODED = re.compile("[\udc80-\udcff]")


class TextFile:
    """A seekable file as text. Unless it is Unicode, its encoding is `given` or `guessed`."""

    def __init__(self, name: str, file: IO[bytes], given: str | None = None) -> None:
        self.name, self._file = name, file
        found = guess_encoding(_evidence(file))
        encoding = found.removesuffix("-sig")
        self.encoding = encoding if encoding.startswith("utf") else given or encoding
        self.marked = found in ("utf-8-sig", "utf-16", "utf-32")  # with a byte-order mark
        self.guessed = not encoding.startswith("utf") and not given
        if not self.encoding:
            raise ValueError(f"{name} is not a text file in a known encoding. Save it as UTF-8.")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise ValueError(f"There is no encoding {given!r}. Give one such as cp1250 or mac_roman.") from None

    def lines(self, longest: int | None = None) -> Iterator[str]:
        """The lines with their endings, from the start. Only one such iterator can be in use at a time."""
        longest = longest or limits.LINE_CHARACTERS
        try:
            with as_text(self._file, self.encoding, newline="") as stream:
                for number, line in enumerate(iter(partial(stream.readline, longest + 1), ""), 1):
                    self._check(number, line, longest)
                    yield line.removeprefix("\ufeff")  # Files that were joined have a mark where each begins.
        except UnicodeDecodeError as error:
            raise ValueError(f"{self.name} is damaged: it is not valid {self.encoding} ({error.reason}).") from error

    def first_lines(self, characters: int, longest: int | None = None) -> list[str]:
        """Up to the one that passes so many characters."""
        lines, size = [], 0
        for line in self.lines(longest):
            lines.append(line)
            size += len(line)
            if size > characters:
                break
        return lines

    def read(self, longest: int) -> str:
        text = "".join(self.first_lines(longest, longest))
        if len(text) > longest:
            raise ValueError(f"{self.name} has more than {longest:,} characters, which is the limit for its kind.")
        return text

    def _check(self, number: int, line: str, longest: int) -> None:
        if len(line) > longest:
            raise ValueError(f"{self.name}, line {number}: more than {longest:,} characters, which is the limit.")
        if not line.isascii() and _UNDECODED.search(line):
            cause = f"{self.name}, line {number}: not {self.encoding.upper()}, unlike other parts."
            raise ValueError(f"{cause} Save it all as UTF-8.")


@contextmanager
def as_text(
    file: IO[bytes], encoding: str, errors: str = "surrogateescape", newline: str | None = None
) -> Iterator[IO[str]]:
    """From its start. The file stays open."""
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, errors, newline)
    try:
        yield text
    finally:
        if not file.closed:
            text.detach()


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        return TextFile(str(path), file).read(limits.DOCUMENT_CHARACTERS)


def _evidence(file: IO[bytes]) -> bytes:
    """Lines of plain ASCII would outweigh those that tell an encoding. UTF-16, with its zeros, has no such lines."""
    file.seek(0)
    start = file.read(2**16)
    if 0 in start[:100]:
        return start
    with as_text(file, "latin-1", newline="") as stream:  # It keeps every byte, and knows every line ending.
        lines = iter(partial(stream.readline, 2**14), "")
        evidence = next(lines, "") + "".join(islice((line for line in lines if not line.isascii()), 1000))
    return b"" if evidence.isascii() else evidence.encode("latin-1")
