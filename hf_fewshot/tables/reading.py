"""The one way in: find what kind of source a name stands for, and read it as a table."""

import gzip
import os
import re
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO, Any

from .. import limits
from ..hub.staging import naming_full_disk, note_source
from ..notes import notify
from .columns import Columns
from .decoding import TextFile
from .formats.delimited import PREFIXED_LABEL, read_delimited, read_prefixed
from .formats.folder import read_folder
from .formats.mail import MAIL_ENDINGS, is_mail, read_mail
from .formats.records import read_json
from .table import Table

ENDINGS = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".parquet", ".txt")
STANDARD_INPUT = "-"

_HUB_ID = re.compile(r"(\w[\w.-]*)/\w[\w.-]*(:.+)?")
_JSON_START = re.compile(r'\s*(\{\s*("|$)|\[\s*([{\["]|$))')
# Text whose lines are not rows, by the ending of its name or by how it starts.
_STRUCTURED_ENDINGS = {
    *(".ris", ".nbib", ".enw", ".bib", ".xml", ".html", ".htm", ".rtf", ".yaml", ".yml", ".toml", ".sql", ".arff"),
    *(".srt", ".vtt", ".vcf", ".ics", ".conll", ".conllu"),
}
_STRUCTURED = re.compile(
    r"\A\s*(<\?xml|<!(?i:doctype)|<html[ >].*\n\s*<(?!html)|\{\\rtf|BEGIN:V[A-Z]+\s*$|WEBVTT|FN Clarivate|%0 [A-Z]"
    r"|1\s+\d\d:\d\d:\d\d,\d{3} -->)|^(TY  - |PMID- \d|@[A-Za-z]+\{[^\s,]+,\s*$)",
    re.MULTILINE,
)


def read_table(
    source: str | os.PathLike[str], columns: Columns, part: str | None = None, usual_split: str = "train"
) -> Table:
    """Read a file, a folder, `-` for standard input, or a dataset on the Hub.

    The wanted `columns` settle the delimiter, header and sheet where those are in doubt. `part` is a sheet or a split.
    """
    name, path = os.fspath(source), Path(source).expanduser()
    if isinstance(source, str) and is_hub_id(name, Path()):
        from .formats.arrow import load_splits, read_dataset

        return read_dataset(name, load_splits(name), part, usual_split)
    is_piped = name == STANDARD_INPUT
    if name:
        note_source(Path("/dev/stdin") if is_piped else path)
    if name and not is_piped and path.is_dir():
        _check_no_part(name, part)
        return read_folder(path, columns.encoding)
    name = "standard input" if is_piped else name
    scratch = f"{gettempdir()} (TMPDIR), where the rows of {name} are kept"
    with naming_full_disk(scratch), _opened(name, None if is_piped else path) as file:
        return _read_file(name, file, Path(name.lower().removesuffix(".gz")).suffix, columns, part)


def is_hub_id(name: str, folder: Path) -> bool:
    """What could be a mistyped path in `folder` is not sent to the Hub."""
    if not (match := _HUB_ID.fullmatch(name)) or (folder / match[1]).exists():
        return False
    return not name.lower().endswith((*ENDINGS, *MAIL_ENDINGS, ".gz"))


def _read_file(name: str, file: IO[bytes], ending: str, columns: Columns, part: str | None) -> Table:
    """The first bytes say more than the name does. The libraries for binary formats are slow to import."""
    start = file.read(8)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from .formats.workbook import read_workbook

        return read_workbook(name, file, columns, part)
    _check_no_part(name, part)
    if start.startswith(b"PAR1\x15") or (start and ending == ".parquet"):
        from .formats.arrow import read_parquet

        return read_parquet(name, file)
    if start.startswith(b"%PDF-"):
        raise ValueError(f"{name} is a PDF file. Save its texts as CSV.")
    if is_mail(file, ending):
        return read_mail(name, file, columns.encoding)
    text = TextFile(name, file, columns.encoding)
    if text.guessed:
        cause = f"{name} is not UTF-8, and is read as {text.encoding}."
        notify("encoding", cause, "If that is wrong, give --encoding.")
    if ending in (".json", ".jsonl", ".ndjson"):
        return read_json(text, columns, lines_expected=ending != ".json")
    if ending in (".csv", ".tsv"):
        return read_delimited(text, columns, maybe_lines=False)
    lines = [line[:1000] for line in islice(filter(str.strip, text.lines()), 10)]
    if lines and _JSON_START.match(lines[0]):
        return read_json(text, columns, lines_expected=False)
    if ending in _STRUCTURED_ENDINGS or _STRUCTURED.search("".join(lines)):
        raise ValueError(f"{name} is structured text, whose lines are not rows. Export it as a table, such as CSV.")
    if 2 * sum(bool(PREFIXED_LABEL.search(line)) for line in lines) > len(lines):
        return read_prefixed(text)
    return read_delimited(text, columns, maybe_lines=True)


def _check_no_part(name: str, part: str | None) -> None:
    if part is not None:
        raise ValueError(f"{name} has no sheet or split {part!r}: only workbooks and datasets on the Hub have those.")


@contextmanager
def _opened(name: str, path: Path | None) -> Iterator[IO[bytes]]:
    """A file that can be read again from its start, unpacked if it is gzipped."""
    if path is None and (sys.stdin is None or sys.stdin.isatty()):
        raise ValueError("Nothing is piped to standard input. Give a file in place of '-'.")
    with ExitStack() as stack:
        file: Any = sys.stdin.buffer if path is None else stack.enter_context(path.open("rb"))
        if path is None or not path.is_file():
            pipe, file = file, stack.enter_context(TemporaryFile())
            shutil.copyfileobj(pipe, file)
        file.seek(0)
        packed = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        if packed:
            file = stack.enter_context(gzip.GzipFile(fileobj=file, mode="rb"))
            _check_unpacks(name, file)
        yield file


def _check_unpacks(name: str, file: gzip.GzipFile) -> None:
    try:
        while file.read(2**20):
            if file.tell() > limits.UNPACKED_BYTES:
                raise ValueError(
                    f"{name} unpacks to more than {limits.UNPACKED_BYTES:,} bytes, which is the limit. Unpack it first."
                )
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{name} is damaged or incomplete: {error}") from error
    file.seek(0)
