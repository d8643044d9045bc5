"""Notes and errors, on standard error."""

import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer

from ..hub.shipped import MULTILINGUAL_MODEL
from ..hub.staging import keeping_private
from ..notes import listening

# By the kind of a note, where its own advice is for Python.
_ADVICE = {"unreadable": f"Fit with --model {MULTILINGUAL_MODEL}, which reads 50 languages and emoji."}
_NO_MEMORY = re.compile("out of memory|can't allocate memory|not enough memory|bad_alloc")  # as torch says it
# Control characters, and the marks that make a terminal reverse the text.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROLS.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def note(message: object, *_: Any) -> None:
    print(printable(str(message)), file=sys.stderr)


@contextmanager
def reporting() -> Iterator[None]:
    """Show warnings as plain notes, and a user's mistake as one message with exit status 2."""
    with listening(lambda given: note(given.worded(_ADVICE))), warnings.catch_warnings(), _ending_tidily():
        warnings.filterwarnings("always", category=UserWarning, module="hf_fewshot")
        warnings.showwarning = note  # type: ignore[assignment]
        try:
            with keeping_private():
                yield
        except BrokenPipeError:
            raise  # Typer ends quietly on this.
        except (ValueError, OSError, ImportError, MemoryError, RuntimeError) as error:
            cause = _cause(error)
            if cause is None:
                raise
            note(f"Error: {cause}")
            raise typer.Exit(2) from None


def _cause(error: Exception) -> str | None:
    """`None` for what is our own fault."""
    if isinstance(error, MemoryError | RuntimeError):
        if not isinstance(error, MemoryError) and not _NO_MEMORY.search(str(error)):
            return None
        if re.search("CUDA|MPS|HIP|XPU", str(error)):
            return "the GPU has not enough memory for this. Lower --max-length, or give --device cpu."
        return "there is not enough memory for this input. Split it, use fewer examples, or lower --max-length."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)


@contextmanager
def _ending_tidily() -> Iterator[None]:
    """A plain `kill` or a closed terminal unwinds as Ctrl-C does, so that temporary files are removed."""
    signals = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    in_main_thread = threading.current_thread() is threading.main_thread()
    unhandled = [number for number in signals if in_main_thread and signal.getsignal(number) == signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
