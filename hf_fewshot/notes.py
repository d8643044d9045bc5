"""What the user should know although the work goes on, as values that each front end words in its own way."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Note(NamedTuple):
    kind: str
    text: str  # what happened, in words that suit every front end
    advice: str = ""  # what to do about it, unless the front end has its own advice for this kind

    def worded(self, advice: Mapping[str, str]) -> str:
        return f"{self.text} {advice.get(self.kind, self.advice)}".rstrip()

    def __str__(self) -> str:
        return self.worded({})


class InputError(ValueError):
    """An error with advice, which a front end may word in its own way."""

    def __init__(self, kind: str, text: str, advice: str = "") -> None:
        super().__init__(kind, text, advice)
        self.note = Note(kind, text, advice)

    def __str__(self) -> str:
        return str(self.note)


_listener: ContextVar[Callable[[Note], None] | None] = ContextVar("listener", default=None)


def notify(kind: str, text: str, advice: str = "") -> None:
    """Give a note to the listener or, without one, as a warning at the line that called this package."""
    if listener := _listener.get():
        listener(Note(kind, text, advice))
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("hf_fewshot.", "contextlib", "torch.")):
        frame, level = frame.f_back, level + 1
    warnings.warn(str(Note(kind, text, advice)), stacklevel=level)


@contextmanager
def listening(listener: Callable[[Note], None] | None) -> Iterator[None]:
    """Within this block, and in this thread alone, notes go to `listener` and are no warnings."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def advising(advice: Mapping[str, str], *silent: str) -> Iterator[None]:
    """Within this block, notes and errors of these kinds give this advice, and `silent` kinds of note are dropped."""
    outer = _listener.get()

    def pass_on(note: Note) -> None:
        if note.kind not in silent:
            with listening(outer):
                notify(note.kind, note.text, advice.get(note.kind, note.advice))

    try:
        with listening(pass_on):
            yield
    except InputError as error:
        kind, text, own = error.note
        raise InputError(kind, text, advice.get(kind, own)) from None
