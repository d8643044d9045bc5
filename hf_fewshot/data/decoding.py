"""From a file's bytes to its text."""

import codecs
import gzip
import re
import warnings
import zlib
from pathlib import Path

from charset_normalizer import from_bytes

MAX_UNPACKED_BYTES = 10**9

_MARKS = {  # UTF-32's come first, since one of them starts with one of UTF-16's.
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_EVIDENCE = re.compile(rb"\x00|[\x80-\xff][A-Za-z\x80-\xff]|[A-Za-z][\x80-\xff]")  # more than a lone sign, such as £


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def read_text(path: Path) -> str:
    data = _unpack(path) if is_gzipped(path) else path.read_bytes()
    declared = next((encoding for mark, encoding in _MARKS.items() if data.startswith(mark)), None)
    if declared is None and b"\0" not in data[:100]:
        try:
            return data.decode()
        except UnicodeDecodeError as error:
            lenient = data.decode(errors="replace")
            faults = lenient.count("\ufffd")
            if len(lenient) - len(lenient.encode("ascii", "ignore")) >= 2 * faults:  # Most of it is UTF-8.
                line = data.count(b"\n", 0, error.start) + 1
                raise ValueError(f"{path}, line {line}: not UTF-8, unlike other parts. Save it all as UTF-8.") from None
    encoding = declared or _guess(data)
    if encoding is None:
        raise ValueError(f"{path} is not a text file in a known encoding. Save it as UTF-8.")
    if declared is None:
        warnings.warn(f"{path} is not UTF-8, and is read as {encoding}.", stacklevel=2)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is damaged: byte {error.start} is not valid {encoding}.") from error


def _unpack(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            if file.seek(MAX_UNPACKED_BYTES + 1) > MAX_UNPACKED_BYTES:  # Seeking unpacks, and keeps nothing.
                raise ValueError(f"{path} unpacks to more than 1 GB. Split it, or unpack it first.")
            file.seek(0)
            return file.read()
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is damaged or is not gzipped: {error}") from error


def _guess(data: bytes) -> str | None:
    """Windows-1252 is by far the likeliest, so it stands unless words in the file speak against it."""
    if not _EVIDENCE.search(data):
        return "cp1252"
    match = from_bytes(data, cp_isolation=["cp1252"]).best() or from_bytes(data).best()
    return match.encoding if match else None
