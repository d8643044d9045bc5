"""Errors and notes as messages for the one visitor whose work raised them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from ..hub.shipped import MULTILINGUAL_MODEL
from ..notes import InputError, Note, listening

# The reader's own advice names the command line's flags. The page has a setting for each.
_ADVICE = {
    "unreadable": f"Start the page with --model {MULTILINGUAL_MODEL}, which reads 50 languages and emoji.",
    "header": "Set “First row” under Reading options.",
    "no header": "If it is one, set “First row” under Reading options.",
    "encoding": "If that is wrong, set “Encoding” under Reading options.",
    "header rows": "",
    "several labels": "This page gives a text one label. The command line can give several.",
    "long cell": "Choose another format.",
    "sheet": "Choose one with “Sheet” under Reading options.",
    "no text column": "Name it with “Text column” under Reading options.",
    "no label column": "Name it with “Label column” under Reading options.",
    "several text columns": "Choose one with “Text column” under Reading options.",
    "several label columns": "Choose one with “Label column” under Reading options.",
}
_WORKING = threading.Lock()


class Message(NamedTuple):
    kind: Literal["note", "error"]
    text: str


def message(kind: Literal["note", "error"], cause: object) -> Message:
    cause = cause.note if isinstance(cause, InputError) else cause
    return Message(kind, cause.worded(_ADVICE) if isinstance(cause, Note) else str(cause))


@contextmanager
def noting(messages: list[Message]) -> Iterator[None]:
    """Add this thread's notes to `messages`. One thread is inside at a time, which bounds the memory in use."""
    with _WORKING, listening(lambda note: messages.append(message("note", note))):
        yield
