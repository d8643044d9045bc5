"""HTML mail as the plain text that a mail program would send: `>` before quoted lines, and `-- ` over a signature."""

import re
from typing import NamedTuple

from .. import limits

_BLOCKS = "html|body|div|p|br|table|tr|td|ul|ol|li|blockquote|h[1-6]|pre"
_TAG = re.compile(rf"<(?:{_BLOCKS}|!doctype html|head|meta|style|span|font|center|a|b|strong)[\s/>]", re.IGNORECASE)
_BLOCK_END = re.compile(rf"</(?:{_BLOCKS}|span|font)>|<br ?/?>", re.IGNORECASE)
_LINE_BREAK = re.compile(r"<br ?/?>[\w<\r\n]", re.IGNORECASE)
_MAIL_MARKUP = re.compile(r"""<html[\s>]|<body[\s>]|dir=["']?(?:ltr|rtl|auto)|class=["']?(?:Mso|gmail_|moz-)""", re.I)

_UNSEEN = {"style", "script", "title", "xml", "template"}
_PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "table", "ul", "ol", "hr", "pre"}
_LINES = {*_PARAGRAPHS, "div", "blockquote", "li", "tr", "dt", "dd", "center", "section", "header", "footer", "address"}
_HIDDEN = re.compile(r"display: *none", re.IGNORECASE)
_PREFORMATTED = re.compile(r"white-space: *pre", re.IGNORECASE)
_SPACES = re.compile(r"\s+")
# The classes and ids that mail programs and ticket systems give, in lower case, and the lines that say the same.
_SIGNATURES = ("signature", "gmail_signature", "moz-signature", "protonmail_signature_block", "front-signature")
_QUOTATIONS = ("divrplyfwdmsg", "olk_src_body_section", "freshdesk_quote", "zmail_extra", "front-blockquote")
_MARKS = dict.fromkeys(_SIGNATURES, "-- ") | dict.fromkeys(_QUOTATIONS, "-----Original Message-----")


def is_markup(start: str) -> bool:
    """Whether it is written in HTML, as opposed to mentioning a tag or showing some code."""
    tag = _TAG.search(start)
    if not tag or "```" in start or start.startswith(("# ", "## ")):
        return False
    is_from_program = bool(_MAIL_MARKUP.search(start)) and start.startswith("<")
    if is_from_program or _LINE_BREAK.search(start):
        return True
    before = start[: tag.start()].rstrip("\r\n")
    is_subject = "\n" not in before and not before.endswith((" ", ":", "`", '"', "'", "("))
    if before and not is_subject:
        return False
    ends = len(_BLOCK_END.findall(start))
    return ends > 1 or (ends == 1 and start.rstrip().endswith(">"))


def plain_text(html: str) -> str:
    from lxml import etree

    limits.check_markup_size(len(html), html.count("<"))
    parser = etree.HTMLParser(target=_Writer(), encoding="utf-8", huge_tree=True)
    return etree.fromstring(html.encode(errors="replace") or b" ", parser)


class _OpenTag(NamedTuple):
    quoted: int = 0  # how many times
    hidden: bool = False
    preformatted: bool = False
    spaced: bool = False  # whether blank lines set it off


class _Writer:
    """A target for lxml's parser, so that no tree is built."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.pieces: list[str] = []  # of the line that is being written
        self.open = [_OpenTag()]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self.open) > limits.MARKUP_DEPTH:
            raise ValueError(f"A mail's markup is nested more than {limits.MARKUP_DEPTH:,} deep, which is the limit.")
        outer, style = self.open[-1], attributes.get("style", "")
        names = f"{attributes.get('class', '')} {attributes.get('id', '')}".lower().split()
        element = _OpenTag(
            quoted=outer.quoted + (tag == "blockquote" and "border:none" not in style.replace(" ", "")),  # an indent
            hidden=outer.hidden or tag in _UNSEEN or bool(_HIDDEN.search(style)),
            preformatted=outer.preformatted or tag == "pre" or bool(_PREFORMATTED.search(style)),
            spaced=tag in _PARAGRAPHS and "msonormal" not in names,  # Outlook makes a paragraph of each line.
        )
        if tag == "br":
            self._end_line()
        self._set_off(tag, element)
        self.lines += [">" * min(outer.quoted, 1) + _MARKS[name] for name in names if name in _MARKS][:1]
        self.open.append(element)

    def end(self, tag: str) -> None:
        self._set_off(tag, self.open[-1])
        self.open.pop()

    def data(self, text: str) -> None:
        element = self.open[-1]
        if element.hidden:
            return
        first, *others = text.split("\n", limits.MAIL_LINES) if element.preformatted else [text]
        if self.pieces or first.strip(" \t\r\n"):
            self.pieces.append(first)
        for line in others:
            self._end_line()
            self.pieces.append(line)

    def close(self) -> str:
        self._end_line()
        return re.sub(r"\n{3,}", "\n\n", "\n".join(self.lines)).strip()

    def _set_off(self, tag: str, element: _OpenTag) -> None:
        if tag in ("td", "th"):
            self.data(" ")
        if tag in _LINES and self.pieces:
            self._end_line()
        if element.spaced:
            self._end_line()

    def _end_line(self) -> None:
        if len(self.lines) > limits.MAIL_LINES:
            raise ValueError(f"A mail has more than {limits.MAIL_LINES:,} lines, which is the limit.")
        line = _SPACES.sub(" ", "".join(self.pieces)).strip(" \u200b\u200c\ufeff")
        self.lines.append(f"{'>' * min(self.open[-1].quoted, 9)} {line}".strip())
        self.pieces = []
