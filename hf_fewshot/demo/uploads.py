"""Read a visitor's file as a table, within the page's limits."""

import gzip
import io
import json
import re
import threading
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from ..notes import InputError, Note, listening, notify
from ..tables.columns import Columns
from ..tables.fields import Field, find_fields
from ..tables.formats.arrow import unpacked_sizes
from ..tables.outputs import Output
from ..tables.reading import read_table
from ..tables.table import Table

LABEL_CHARACTERS, DESCRIPTION_CHARACTERS = 100, 2000
TABLES = threading.RLock()  # One file is read or written at a time, which bounds the memory in use.

_ENDING = re.compile(r"(\.\w{1,10})?(\.gz)?$", re.IGNORECASE)


class Limits(NamedTuple):
    megabytes: int
    unpacked_megabytes: int
    rows: int
    lines: int  # A row may span lines, and a workbook may have other sheets.
    columns: int
    classes: int
    files: int
    embedding_megabytes: int  # that are kept on disk


OWNER = Limits(200, 1000, 200_000, 2_000_000, 1000, 500, 1000, 2000)
GUEST = Limits(5, 20, 5000, 50_000, 200, 100, 5, 50)


@dataclass(frozen=True)
class Reading:
    """How a file is read. What is `None` is found."""

    text: list[str] = field(default_factory=list)  # Several are read as one, and none are found.
    shown: list[str] = field(default_factory=list)  # beside the text
    label: str | None = None  # "" for no column
    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None
    missing: str | None = None  # what stands for no label
    separator: str | None = None  # between a cell's labels
    verbatim: bool = False  # for work that was saved before signs for nothing were read
    lenient: bool = False  # for work that was saved when a plain header was one, whatever `header` said

    @property
    def columns(self) -> Columns:
        return Columns(
            text=tuple(self.text),
            label=(self.label,) if self.label else (),
            header=self.header,
            header_rows=0 if self.header is False and not self.lenient else None,
            encoding=self.encoding,
            separator=self.separator,
            missing=[self.missing] if self.missing else None,
            verbatim=self.verbatim,
        )


def check_limit(name: str, amount: float, limit: int, unit: str) -> None:
    if amount > limit:
        raise ValueError(f"{name} has more than {limit:,} {unit}, this page's limit. The command line takes more.")


def read_upload(name: str, content: bytes, reading: Reading, limits: Limits) -> Table:
    """Only the ending of a visitor's `name` gets into a path, and the path gets into no message.

    Columns are chosen from the table as it is read, so their names must not change how it is read.
    """
    _check_size(name, content, limits)
    with TemporaryDirectory() as folder:
        path = Path(folder, "file" + name[len(stem(name)) :])
        path.write_bytes(content)
        notes: list[Note] = []
        try:
            with listening(notes.append):
                table = read_table(path, reading.columns._replace(text=(), label=()), reading.sheet)
        except InputError as error:
            raise InputError(*(part.replace(str(path), name) for part in error.note)) from None
        except ValueError as error:
            raise ValueError(str(error).replace(str(path), name)) from None
    for note in notes:
        notify(*(part.replace(str(path), name) for part in note))
    check_limit(name, table.size, limits.rows, "rows")
    check_limit(name, len(table.columns), limits.columns, "columns")
    return replace(table, name=name)


def choices(name: str, content: bytes, reading: Reading, limits: Limits) -> dict[str, list[str]]:
    """The sheets and columns that a visitor can choose among, as far as the file can be read."""
    found: dict[str, list[str]] = {"sheets": [], "columns": []}
    with suppress(CalamineError):
        found["sheets"] = CalamineWorkbook.from_filelike(io.BytesIO(content)).sheet_names
    with suppress(ValueError), listening(lambda _: None):
        table = Output(read_upload(name, content, reading, limits)).own
        found["columns"] = [choosable(field, table) for field in find_fields(table)]
    return found


def choosable(field: Field, table: Table) -> str:
    """Its name, or its number where the name would not find it."""
    return field.name if field.name.strip() and table.header.count(field.name) < 2 else str(field.number)


def whole(text: str) -> str:
    """Without the lone surrogates that JSON can hold, and SQLite cannot."""
    return text.encode(errors="replace").decode()


def stem(name: str) -> str:
    return _ENDING.sub("", name, count=1)


def _check_size(name: str, content: bytes, limits: Limits) -> None:
    """The reader goes through a whole file, so one far past the limits is refused first. Damage is left to it."""
    check_limit(name, len(content) / 1e6, limits.megabytes, "MB")
    size = lines = 0
    with suppress(EOFError, OSError, RuntimeError, UnicodeError, zipfile.BadZipFile, zlib.error, pa.ArrowException):
        for more_bytes, more_lines in _parts(name, content, limits):
            size, lines = size + more_bytes, lines + more_lines
            check_limit(name, size / 1e6, limits.unpacked_megabytes, "MB when unpacked")
            check_limit(name, lines, limits.lines, "lines or items")


def _parts(name: str, content: bytes, limits: Limits) -> Iterator[tuple[int, int]]:
    """The bytes and lines of each part of a file. A size comes before the work of unpacking that much."""
    if content.startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.unpacked_megabytes * 10**6 + 1)
        yield len(content), 0
    if content.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        for member in archive.infolist():
            yield member.file_size, 0
            with archive.open(member) as file:
                yield 0, file.read(member.file_size).count(b"row>")
    elif content.startswith(b"PAR1"):
        check_limit(name, pq.read_metadata(io.BytesIO(content)).num_rows, limits.rows, "rows")
        for size in unpacked_sizes(io.BytesIO(content)):
            check_limit(name, size / 1e6, limits.unpacked_megabytes, "MB when unpacked")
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
