"""A whole message, decoded: its subject and its body as plain text."""

import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32
from itertools import count
from typing import NamedTuple

from .. import limits
from .markup import is_markup, plain_text
from .phrases import START

_HEADER_CHARACTERS = 2_000  # that are read, since `email` takes quadratic time over a header
_STRAY_SURROGATES = re.compile("[\ud800-\udc7f\udd00-\udfff]")  # The others stand for bytes.
# Programs declare the first and write the second.
_MEANT = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "ks_c_5601-1987": "cp949"}
_NO_CHARSET = re.compile("punycode|idna|escape")  # Python's own codecs, of which some take quadratic time


class Mail(NamedTuple):
    sender: str
    date: str
    text: str  # a line `Subject:` if there is one, and the body with its signature and quotations


class _Policy(Compat32):
    def header_fetch_parse(self, name: str, value: str) -> str:
        return value[:_HEADER_CHARACTERS]


def read_message(source: str, encoding: str | None = None) -> Mail:
    """Bytes that are not UTF-8 come as `surrogateescape` leaves them. `encoding` is for those that declare none."""
    if len(source) > limits.MAIL_CHARACTERS:
        raise ValueError(f"A mail has more than {limits.MAIL_CHARACTERS:,} characters, which is the limit.")
    if max(source.count("\n"), source.count("\r")) > limits.MAIL_LINES:
        raise ValueError(f"A mail has more than {limits.MAIL_LINES:,} lines, which is the limit.")
    message = _parsed(_STRAY_SURROGATES.sub("?", source).encode(errors="surrogateescape"))
    contents = [_content(part) for part in message.walk() if not part.is_multipart()]
    limits.check_markup_size(sum(map(len, contents)), sum(content.count(b"<") for content in contents))
    return Mail(_header(message, "from", encoding), _header(message, "date", encoding), _text(message, encoding))


def _parsed(content: bytes) -> Message:
    """The limits hold while it is parsed, since each line is tried against the boundary of every part around it."""
    parts, headers = count(1), count(1)

    class Part(Message):
        depth = 0

        def attach(self, part: "Part") -> None:  # type: ignore[override]
            part.depth = self.depth + 1
            if part.depth > limits.MAIL_DEPTH:
                raise ValueError(f"A mail's parts are nested more than {limits.MAIL_DEPTH} deep, which is the limit.")
            if next(parts) > limits.MAIL_PARTS:
                raise ValueError(f"A mail has more than {limits.MAIL_PARTS:,} parts, which is the limit.")
            super().attach(part)

        def set_raw(self, name: str, value: str) -> None:
            if next(headers) > limits.MAIL_HEADERS:
                raise ValueError(f"A mail has more than {limits.MAIL_HEADERS:,} headers, which is the limit.")
            super().set_raw(name, value)

    return BytesParser(Part, policy=_Policy()).parsebytes(content)


def _text(message: Message, encoding: str | None) -> str:
    subject, body = _header(message, "subject", encoding), _body(message, encoding)
    return f"Subject: {subject}\n\n{body}".strip() if subject else body


def _body(part: Message, encoding: str | None) -> str:
    """Attachments are left out, except for messages."""
    kind = part.get_content_type()
    if part.is_multipart():
        inner: list[Message] = part.get_payload()  # type: ignore[assignment]
        if kind == "message/rfc822":
            return f"---------- Forwarded message ----------\n{_text(inner[0], encoding)}"
        if kind == "multipart/alternative":  # The last is the richest, and marks its signature and quotations.
            return next(filter(None, (_body(one, encoding) for one in reversed(inner))), "")
        return "\n\n".join(filter(None, (_body(one, encoding) for one in inner)))
    text = _decoded(_content(part), _charset(part), encoding).replace("\r\n", "\n")
    return plain_text(text) if kind == "text/html" or is_markup(text[:START].lstrip()) else text.strip()


def _content(part: Message) -> bytes:
    """Empty unless it is text. A part that should have parts, and lacks their boundaries, is taken for text."""
    is_text = part.get_content_type().startswith(("text/plain", "text/html", "multipart/"))
    if not is_text or part.get_content_disposition() == "attachment":
        return b""
    return part.get_payload(decode=True)  # type: ignore[return-value]


def _charset(part: Message) -> str | None:
    """`get_content_charset` would decode the name itself with any codec that the message asks for."""
    found = re.search(r"""charset *= *["']?([\w.:-]+)""", part.get("content-type", ""), re.IGNORECASE)
    return found[1] if found else None


def _header(message: Message, name: str, encoding: str | None) -> str:
    written = _decoded(message.get(name, "").encode(errors="surrogateescape"), _charset(message), encoding)
    written = " ".join(written.split())
    try:
        words = decode_header(written)
    except HeaderParseError:
        return written

    def text(word: str | bytes, charset: str | None) -> str:
        if isinstance(word, str):
            return word
        return _decoded(word, charset, encoding) if charset else word.decode("raw-unicode-escape", "replace")

    return " ".join("".join(text(*word) for word in words).split())


def _decoded(content: bytes, declared: str | None, given: str | None) -> str:
    """What is valid UTF-8 beyond ASCII is UTF-8, whatever it declares, as in a message that a table's cell holds."""
    declared = declared and _MEANT.get(declared.lower(), declared.lower())
    charsets = [declared, "utf-8"] if content.isascii() else ["utf-8", declared, given]
    for charset in charsets:
        if charset and not _NO_CHARSET.search(charset):
            with suppress(LookupError, ValueError):
                return content.decode(charset).encode(errors="replace").decode()
    from ..charsets import guess_encoding

    return content.decode(guess_encoding(content[: 2**16]) or "utf-8", "replace")
