"""Part what a sender wrote from the messages that it answers or passes on, in plain text."""

import re
from typing import NamedTuple

from . import phrases
from .signatures import LONGEST_LINE, says_something, without_signature

_LINES = 5_000  # that are looked at. The rest counts as one.
_MESSAGES = 8  # that are followed, each inside the one before
_RULE = "-_=*#—– "
_SUBJECT = re.compile(r"Subject: (.*)(?:\n\n|\Z)")
# Where an export has joined the lines, these still start one.
_JOINED_MARK = re.compile(
    r"(?<= )((?:- ?){3,30}(?i:original message) ?(?:- ?){3,30}|Sent from my (?:iPhone|iPad|phone)(?= On | --|$)"
    r"|On \w[\w,.]* [^<>]{0,20}\d[^<>]{5,80}<[^<> @]{1,60}@[^<> ]{1,60}> wrote:"
    r"|(?<=[.!?] )(?:Kind|Best|Warm) [Rr]egards,|From: [^:]{1,100} (?=Sent: [^@]{10,60} To: ))"
)


class _Parts(NamedTuple):
    own: list[str]
    quoted: list[str]  # without the marks of quotation
    is_forward: bool = False


def own_words(text: str, is_mail: bool) -> str:
    """Unless it `is_mail` for certain, a text in which no part of a mail is found comes back as it is."""
    body, subject = text.replace("\r\n", "\n"), ""
    if heading := _SUBJECT.match(body):
        body, subject, is_mail = body[heading.end() :], heading[1], True
    if "\n" not in body and any(sign in body for sign in ("-", ":", "Sent from", "egards,")):
        body = _JOINED_MARK.sub(_on_its_own_line, body[: phrases.START]) + body[phrases.START :]
    if "\n" not in body and not is_mail:
        return text
    lines = body.split("\n", _LINES)
    is_forward = bool(phrases.FORWARD_PREFIX.match(subject or body))
    kept = _written(lines, is_mail, is_forward, _MESSAGES)
    if kept == lines and not is_mail:
        return text
    written = "\n".join(kept).strip().rstrip(_RULE + "\n")
    if written and phrases.REPLY_PREFIX.match(subject):  # A reply's subject is quoted too.
        return written
    return f"{subject}\n\n{written}".strip() or body.strip()


def _on_its_own_line(mark: re.Match[str]) -> str:
    return "\n-----Original Message-----\n" if mark[0].startswith("From") else f"\n{mark[0]}\n"


def _written(lines: list[str], is_mail: bool, is_forward: bool, messages: int) -> list[str]:
    parts = _parted(lines)
    is_mail = is_mail or parts.own != lines
    own = without_signature(_without_last_quotation(parts.own, is_mail), is_mail)
    if parts.quoted and messages and (is_forward or parts.is_forward or not any(map(says_something, own))):
        note = [line for line in own if line.strip(_RULE)]
        return [*note, *_written(parts.quoted, True, False, messages - 1)]
    return own


def _parted(lines: list[str]) -> _Parts:
    """Quoted lines that are marked may have answers between and below them. Others run to the end."""
    own: list[str] = []
    quoted: list[str] = []
    is_answering, index = False, 0
    while index < len(lines):
        line = _unquoted(lines[index]).strip()
        is_marked = lines[index].startswith(">")
        if is_answering and is_marked:
            quoted.append(_unquoted(lines[index]))
        elif _is_rule(line, phrases.FORWARDED):
            return _Parts(own, _without_headers(lines[index + 1 :]), is_forward=True)
        elif _is_rule(line, phrases.ORIGINAL) or _is_reply_line(line) or _starts_headers(lines, index):
            return _Parts(own, quoted + _without_headers(lines[index + (not phrases.HEADER.match(line)) :]))
        elif length := _attribution_length(lines, index):
            index += length
            if not _is_marked_from(lines, index):
                return _Parts(own, quoted + lines[index:])
            is_answering = True
            continue
        else:
            own.append(lines[index])
        index += 1
    return _Parts(own, quoted)


def _without_last_quotation(lines: list[str], is_mail: bool) -> list[str]:
    """Marked lines that name no author may be Markdown, or an error that the sender shows."""
    end = len(lines)
    while end and (lines[end - 1].startswith(">") or not lines[end - 1].strip()):
        end -= 1
    above = lines[:end]
    if not "".join(lines[end:]).strip() or not any(map(says_something, above)) or above[-1].rstrip().endswith(":"):
        return lines
    is_letter = phrases.GREETING.fullmatch(above[0].strip()[:LONGEST_LINE]) or without_signature(above, False) != above
    return above if is_mail or is_letter else lines


def _unquoted(line: str) -> str:
    return line[1:].removeprefix(" ") if line.startswith(">") else line


def _is_marked_from(lines: list[str], index: int) -> bool:
    return next(filter(str.strip, lines[index : index + 4]), "").startswith(">")


def _is_rule(line: str, words: re.Pattern[str]) -> bool:
    """As in `----- Original Message -----` and `Begin forwarded message:`."""
    if len(line) > LONGEST_LINE or not (line.startswith("-") or (line.endswith(":") and words is phrases.FORWARDED)):
        return False
    return bool(words.fullmatch(line.strip(_RULE + ":\xa0")))


def _is_reply_line(line: str) -> bool:
    """A ticket system's, as in `##- Please type your reply above this line -##`."""
    is_order = not line[:1].isalpha() or line.lower().startswith(("please", "reply", "write"))
    return is_order and len(line) < 100 and bool(phrases.REPLY_ABOVE.search(line))


def _starts_headers(lines: list[str], index: int) -> bool:
    """As Outlook puts them over a quoted message. A journey has no subject or address, and a form no date."""
    first = phrases.HEADER.match(_unquoted(lines[index]).strip())
    if not first or first.lastgroup == "other":
        return False
    block = [_unquoted(line).strip()[:LONGEST_LINE] for line in lines[index : index + 8]]
    headers = {found.lastgroup: line for line in block if (found := phrases.HEADER.match(line))}
    if "from" not in headers or "date" not in headers:
        return False
    return "subject" in headers or bool(phrases.ADDRESS.search(headers["from"]))


def _without_headers(lines: list[str]) -> list[str]:
    """A quoted message from its start. Its subject stays."""
    if _is_marked_from(lines, 0):
        lines = list(map(_unquoted, lines))
    subject: list[str] = []
    for index, line in enumerate(lines):
        header = phrases.HEADER.match(line.strip())
        is_continued = line.rstrip().endswith((">", ";")) and "@" in line
        if header and header.lastgroup == "subject":
            subject = [line.strip()[header.end() :].strip()]
        elif not header and line.strip(_RULE) and not is_continued:
            return subject + lines[index:]
    return subject


def _attribution_length(lines: list[str], index: int) -> int:
    """How many lines from here say who wrote what follows, as in `On DATE, NAME wrote:`. 0 if they do not."""
    first = _unquoted(lines[index]).strip()
    if not first or len(first) > LONGEST_LINE:
        return 0
    if _is_attribution(first, _is_marked_from(lines, index + 1)):
        return 1
    is_dated = phrases.YEAR.search(first, 0, 40) and phrases.CLOCK.search(first) and not first.endswith(".")
    for length in (2, 3) if is_dated else ():
        wrapped = [_unquoted(line).strip() for line in lines[index : index + length]]
        is_one_line = all(wrapped) and not phrases.YEAR.search(wrapped[-1])
        if is_one_line and _is_attribution(" ".join(wrapped), _is_marked_from(lines, index + length)):
            return length
    return 0


def _is_attribution(line: str, is_marked: bool) -> bool:
    """In any language if it has an address. A book or a log is quoted with less."""
    line = line.rstrip("- ")
    if len(line) > LONGEST_LINE or not line.endswith((":", "：", "wrote")) or "I wrote" in line:
        return False
    has_verb, has_address = bool(phrases.WROTE.search(line)), bool(phrases.BRACKETED_ADDRESS.search(line))
    is_dated = bool(phrases.YEAR.search(line)) and len(re.findall(r"\d+", line)) > 1
    is_timed = is_dated and bool(phrases.CLOCK.search(line))
    if is_marked:
        return has_address or (has_verb and (is_dated or "@" in line))
    return has_verb + has_address + is_timed >= 2
