"""Errors and warnings as messages for the one visitor whose work raised them."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

# The reader's advice names the command line's flags. The page has a setting for each.
_SETTINGS = {
    "Give --header or --no-header": "Set “First row”",
    "give --header": "set “First row”",
    "give --encoding": "set “Encoding”",
    "--text-column": "“Text column”",
    "--label-column": "“Label column”",
    "--sheet, or for --examples with --examples-sheet": "“Sheet”",
}
_ADVICE = re.compile(f"({'|'.join(_SETTINGS)})(?=\\.$)")
_CATCHING = threading.Lock()  # Python has one handler of warnings for all threads.


class Message(NamedTuple):
    kind: Literal["note", "error"]
    text: str


def message(kind: Literal["note", "error"], text: object) -> Message:
    return Message(kind, _ADVICE.sub(lambda match: f"{_SETTINGS[match[0]]} under Reading options", str(text)))


@contextmanager
def noting(messages: list[Message]) -> Iterator[None]:
    """Add this thread's warnings to `messages`. One thread is inside at a time, which also bounds the memory in use."""
    thread = threading.current_thread()

    def note(warning: Warning | str, category: type[Warning], *_: Any) -> None:
        if threading.current_thread() is thread and category is UserWarning:
            messages.append(message("note", warning))

    with _CATCHING, warnings.catch_warnings(action="always"):
        warnings.showwarning = note  # type: ignore[assignment]
        yield
