"""From a file's bytes to its text."""

import codecs
import warnings
from contextlib import suppress
from pathlib import Path

from charset_normalizer import from_bytes

_MARKS = {  # UTF-32's come first, since one of them starts with one of UTF-16's.
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def read_text(path: Path) -> str:
    data = path.read_bytes()
    declared = next((encoding for mark, encoding in _MARKS.items() if data.startswith(mark)), None)
    if declared is None and b"\0" not in data[:100]:
        with suppress(UnicodeDecodeError):
            return data.decode()
    # Windows-1252 is by far the likeliest, and in a short file it cannot be told from its neighbours.
    encoding = declared or _guess(data, ["cp1252"]) or _guess(data, None)
    if encoding is None:
        raise ValueError(f"{path} is not a text file in a known encoding. Save it as UTF-8.")
    if declared is None:
        warnings.warn(f"{path} is not UTF-8, and is read as {encoding}.", stacklevel=2)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is damaged: byte {error.start} is not valid {encoding}.") from error


def _guess(data: bytes, candidates: list[str] | None) -> str | None:
    match = from_bytes(data, cp_isolation=candidates).best()
    return match.encoding if match else None
