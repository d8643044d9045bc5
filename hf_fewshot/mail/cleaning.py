"""Take a mail apart. The parsers are imported only for a text that needs them."""

import re

from .markup import is_markup, plain_text
from .phrases import START
from .replies import own_words

_HEADERS = re.compile(r"(?:From .*\n)?(?:[\w-]+:.*\n(?:[ \t].*\n)*)+")
_MAIL_HEADER = re.compile(
    r"^(?:(?:from|return-path):.*(?:\n[ \t].*)?@|message-id:\s*<|received: (?:from|by) |mime-version:"
    r"|content-transfer-encoding:|content-type: *multipart/(?!form-data))",
    re.IGNORECASE | re.MULTILINE,
)
_SECOND_HEADER = re.compile(r"^(?:to|subject|date|content-type):", re.IGNORECASE | re.MULTILINE)
_FIRST_PART = re.compile(r"(?:This is a multi-?part .*\s+)?--(\S{1,70})\r?\nContent-(?!Disposition: form)", re.I)
_SOFT_BREAK = re.compile(r"^.{60,75}=\r?\n", re.MULTILINE)
_PLAIN_EQUALS = re.compile(r"=(?![0-9A-F]{2}|\r?\n|\Z)")


def clean_mail(text: str) -> str:
    """What the sender of a mail wrote, which is what a classifier reads. A text that is not mail comes back as it is.

    MIME is decoded, and markup, signatures, legal footers and quoted replies are left out. A forwarded message stays,
    as does a quotation to which the sender added nothing.

    Args:
        text: A whole message with its headers, or its body as plain text or HTML.

    Raises:
        ValueError: If a message is past a limit on its size or nesting.
    """
    start = text[:START].lstrip("\ufeff \r\n")
    headers = _missing_headers(start)
    if headers or _is_message(start):
        from .mime import read_message

        return own_words(read_message(headers + text.lstrip("\ufeff \r\n")).text, is_mail=True)
    if is_markup(start):
        return own_words(plain_text(text), is_mail=True)
    return own_words(text, is_mail=False)


def _is_message(start: str) -> bool:
    """Whether it starts with headers that only mail has. `From: Oslo` and `To: Rome` are not such."""
    headers = _HEADERS.match(start)
    if not headers:
        return False
    lines = "\n".join(line[:200] for line in headers[0].split("\n"))
    return bool(_MAIL_HEADER.search(lines) and _SECOND_HEADER.search(lines))


def _missing_headers(start: str) -> str:
    """Those that would decode a body that was exported without them."""
    if part := _FIRST_PART.match(start):
        return f'Content-Type: multipart/alternative; boundary="{part[1]}"\n\n'
    if "=" in start and _SOFT_BREAK.search(start) and not _PLAIN_EQUALS.search(start.rpartition("\n")[0]):
        return "Content-Transfer-Encoding: quoted-printable\n\n"
    return ""
