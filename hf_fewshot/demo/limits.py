"""The most that the page takes. The reader goes through a whole file, so one far past these is refused before that."""

import gzip
import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ..tables.formats.arrow import unpacked_sizes

MEGABYTES = 5
UNPACKED_MEGABYTES = 20
ROWS = 5_000
LINES = 50_000  # A row may span lines, and a workbook may have other sheets.
COLUMNS = 200
CLASSES = 100
LABEL_CHARACTERS = 100


def check(name: str, amount: float, limit: int, unit: str) -> None:
    if amount > limit:
        raise too_large(name, limit, unit)


def too_large(name: str, limit: int = MEGABYTES, unit: str = "MB") -> ValueError:
    return ValueError(f"{name} has more than {limit:,} {unit}, this page's limit. The command line takes more.")


def check_file(path: Path) -> None:
    """Damage is left for the reader to describe."""
    check(path.name, path.stat().st_size / 1e6, MEGABYTES, "MB")
    size = lines = 0
    with suppress(EOFError, OSError, RuntimeError, UnicodeError, zipfile.BadZipFile, zlib.error, pa.ArrowException):
        for more_bytes, more_lines in _parts(path):
            check(path.name, (size := size + more_bytes) / 1e6, UNPACKED_MEGABYTES, "MB when unpacked")
            check(path.name, lines := lines + more_lines, LINES, "lines or items")


def _parts(path: Path) -> Iterator[tuple[int, int]]:
    """The bytes and lines of each part of a file. A size comes before the work of unpacking that much."""
    if (content := path.read_bytes()).startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(UNPACKED_MEGABYTES * 10**6 + 1)
        yield len(content), 0
    if content.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        for member in archive.infolist():
            yield member.file_size, 0
            with archive.open(member) as file:
                yield 0, file.read(member.file_size).count(b"row>")
    elif content.startswith(b"PAR1"):
        check(path.name, pq.read_metadata(io.BytesIO(content)).num_rows, ROWS, "rows")
        for size in unpacked_sizes(io.BytesIO(content)):
            check(path.name, size / 1e6, UNPACKED_MEGABYTES, "MB when unpacked")
    else:
        yield 0, max(content.count(b"\n"), content.count(b"\r"), _json_items(content))


def _json_items(content: bytes) -> int:
    """The length of a JSON document, or of the longest list in its top object. It may be all on one line."""
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        return 0
    parts = [document, *document.values()] if isinstance(document, dict) else [document]
    return max((len(part) for part in parts if isinstance(part, list | dict)), default=0)
