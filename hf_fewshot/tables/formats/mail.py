"""Files of mail: one message, or many in an mbox. Each is a row, decoded, with its signature and quotations."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import IO

from ... import limits
from ..decoding import as_text
from ..table import Column, Row, Table, gather

MAIL_ENDINGS = (".eml", ".mbox", ".mbx")
MAIL_COLUMNS = ("text", "label", "from", "date")
_ENVELOPE = re.compile(r"\ufeff?From \S* +\w{3},? +(\w{3} +\d|\d+ \w{3} \d)")  # the line over each message of an mbox
_ESCAPED = re.compile(r">+From ")


def is_mail(file: IO[bytes], ending: str) -> bool:
    """Thunderbird and Apple Mail give an mbox no ending."""
    with _as_text(file) as text:
        return ending in MAIL_ENDINGS or bool(_ENVELOPE.match(text.readline(200)))


def read_mail(name: str, file: IO[bytes], encoding: str | None) -> Table:
    rows = (Row(number, cells) for number, cells in enumerate(mail_cells(name, file, encoding), 1))
    return gather(name, list(map(Column, MAIL_COLUMNS)), rows, "message")


def mail_cells(name: str, file: IO[bytes], encoding: str | None, label: str = "") -> Iterator[list[str]]:
    from ...mail.mime import read_message

    with _as_text(file) as text:
        for number, source in enumerate(_messages(text), 1):
            try:
                mail = read_message(source, encoding)
            except ValueError as error:
                raise ValueError(f"{name}, message {number}: {error}") from None
            yield [mail.text, label, mail.sender, mail.date]


def _messages(text: IO[str]) -> Iterator[str]:
    """One that is past a limit is cut off just past it. `mailbox` has no limits, and cannot read a pipe or gzip."""
    is_mbox = bool(_ENVELOPE.match(text.readline(200)))
    text.seek(0)
    lines: list[str] = []
    size = 0
    for line in iter(partial(text.readline, limits.MAIL_CHARACTERS + 1), ""):
        if is_mbox and _ENVELOPE.match(line):
            yield from ["".join(lines)] if lines else []
            lines, size = [], 0
            continue
        lines.append(line[1:] if is_mbox and _ESCAPED.match(line) else line)
        size += len(lines[-1])
        if size > limits.MAIL_CHARACTERS or len(lines) > limits.MAIL_LINES:
            break
    yield "".join(lines).lstrip("\n")


def _as_text(file: IO[bytes]) -> AbstractContextManager[IO[str]]:
    """Each message has its own charset, so bytes that are not UTF-8 are kept for it."""
    file.seek(0)
    is_wide = file.read(2) in (b"\xff\xfe", b"\xfe\xff")
    return as_text(file, "utf-16", "replace") if is_wide else as_text(file, "utf-8-sig")
