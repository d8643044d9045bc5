"""From a file's bytes to its text, a line at a time."""

import codecs
import io
import re
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from .. import limits

_MARKS = {  # UTF-32's come first, since one of them starts with one of UTF-16's.
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
# Against Windows-1252: whole words beyond ASCII, or a letter beside a sign that Western languages do not put there.
_ODD_SIGN = rb"[\x83\x86-\x8b\x8e\x98\x9a\x9b\x9e\x9f\xa2\xa4-\xa8\xac\xaf\xb1\xb3\xb6\xb8\xb9\xbc-\xbe]"
_EVIDENCE = re.compile(rb"[\x00\x81\x8d\x8f\x90\x9d]|[\x80-\xff]{4}|[A-Za-z]%b|%b[A-Za-z]" % (_ODD_SIGN, _ODD_SIGN))
_UNDECODED = re.compile("[\udc80-\udcff]")
_SAMPLE_BYTES = 2**20


class TextFile:
    """A seekable file as text. If it is not UTF-8 and has no byte-order mark, its encoding is `given` or `guessed`."""

    def __init__(self, name: str, file: IO[bytes], given: str | None = None) -> None:
        self.name, self._file = name, file
        file.seek(0)
        start = file.read(_SAMPLE_BYTES)
        declared = next((encoding for mark, encoding in _MARKS.items() if start.startswith(mark)), None)
        if not (encoding := declared or _guess(start if b"\0" in start[:100] else _not_ascii(file), given)):
            raise ValueError(f"{name} is not a text file in a known encoding. Save it as UTF-8.")
        self.encoding, self.guessed = encoding, not declared and encoding not in ("utf-8", given)

    def note_encoding(self) -> None:
        if self.guessed:
            warnings.warn(
                f"{self.name} is not UTF-8, and is read as {self.encoding}. If that is wrong, give --encoding.",
                stacklevel=2,
            )

    def lines(self, longest: int | None = None) -> Iterator[str]:
        """The lines with their endings, from the start. Only one such iterator can be in use at a time."""
        longest = longest or limits.LINE_CHARACTERS
        self._file.seek(0)
        stream = io.TextIOWrapper(self._file, self.encoding, "surrogateescape", newline="")
        try:
            for number, line in enumerate(iter(partial(stream.readline, longest + 1), ""), 1):
                if len(line) > longest:
                    raise ValueError(
                        f"{self.name}, line {number}: more than {longest:,} characters, which is the limit."
                    )
                if not line.isascii() and _UNDECODED.search(line):
                    raise ValueError(
                        f"{self.name}, line {number}: not {self.encoding.upper()}, unlike other parts. "
                        "Save it all as UTF-8."
                    )
                yield line.removeprefix("\ufeff")  # Files that were joined have a mark where each begins.
        except UnicodeDecodeError as error:
            raise ValueError(f"{self.name} is damaged: it is not valid {self.encoding} ({error.reason}).") from error
        finally:
            if not self._file.closed:
                stream.detach()

    def read(self, longest: int) -> str:
        lines, size = [], 0
        for line in self.lines(longest):
            lines.append(line)
            if (size := size + len(line)) > longest:
                raise ValueError(f"{self.name} has more than {longest:,} characters, which is the limit for its kind.")
        return "".join(lines)


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        return TextFile(str(path), file).read(limits.DOCUMENT_CHARACTERS)


def _not_ascii(file: IO[bytes]) -> bytes:
    """The first lines that say anything about the encoding, wherever in the file they are."""
    file.seek(0)
    sample = bytearray()
    while len(sample) < _SAMPLE_BYTES and (block := file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES)):
        if not block.isascii():
            sample += b"".join(line for line in block.splitlines(keepends=True) if not line.isascii())
    return bytes(sample)


def _guess(sample: bytes, given: str | None) -> str | None:
    """After UTF-8, Windows-1252 is by far the likeliest, so it stands unless words in the file speak against it."""
    lenient = sample.decode(errors="surrogateescape")
    beyond_ascii = len(lenient) - len(lenient.encode("ascii", "ignore"))
    if b"\0" not in sample[:100] and beyond_ascii >= 2 * len(_UNDECODED.findall(lenient)):
        return "utf-8"
    if given:
        try:
            "".encode(given)
        except LookupError:
            raise ValueError(f"There is no encoding {given!r}. Give one such as cp1250 or mac_roman.") from None
        return given
    if not _EVIDENCE.search(sample):
        return "cp1252"

    from charset_normalizer import from_bytes

    match = from_bytes(sample, cp_isolation=["cp1252"]).best() or from_bytes(sample).best()
    return match.encoding if match else None
