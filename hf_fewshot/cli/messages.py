"""Notes and errors, on standard error."""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer

# Control characters, and the marks that make a terminal reverse the text.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROLS.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def note(message: object, *_: Any) -> None:
    print(printable(str(message)), file=sys.stderr)


@contextmanager
def reporting() -> Iterator[None]:
    """Show warnings as plain notes, and a user's mistake as one message with exit status 2."""
    with warnings.catch_warnings():
        warnings.filterwarnings("always", category=UserWarning, module="hf_fewshot")
        warnings.showwarning = note  # type: ignore[assignment]
        try:
            yield
        except BrokenPipeError:
            raise  # Typer ends quietly on this.
        except (ValueError, OSError, ImportError) as error:
            named_file = isinstance(error, OSError) and error.filename
            note(f"Error: {error.filename}: {error.strerror}." if named_file else f"Error: {error}")  # type: ignore[union-attr]
            raise typer.Exit(2) from None
