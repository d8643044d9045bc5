"""What one visitor does and sees. Nothing here is shared with another."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from ..tables.writing import write_table
from .messages import Message, message, noting
from .sheet import Learner, Reading, Sheet

SAMPLE = Path(__file__).with_name("sample.csv")
FORMATS = ("csv", "xlsx", "tsv", "jsonl", "parquet")
PAGE_ROWS = 10


class Visit:
    """An action that fails leaves a message, and the work as it was."""

    def __init__(self) -> None:
        self.sheet: Sheet | None = None
        self.messages: list[Message] = []
        self.tab, self.page = "rest", 0
        self.rows: list[int] = []  # They are listed anew only by `show`, so none moves away as it is labelled.
        self._file: tuple[str, bytes] | None = None  # the last one, even if it could not be read

    @property
    def pages(self) -> int:
        return max(1, -(-len(self.rows) // PAGE_ROWS))

    @property
    def shown(self) -> list[int]:
        return self.rows[self.page * PAGE_ROWS :][:PAGE_ROWS]

    def load(self, path: Path, reading: Reading) -> None:
        self._file = path.name, path.read_bytes()
        self.read(reading)

    def read(self, reading: Reading) -> None:
        """Read the last file. Rows whose text is the same as before keep the labels that the visitor gave them."""
        with TemporaryDirectory() as folder, self._reporting(folder=folder):
            if self._file is None:
                raise ValueError("Load a file first.")
            name, content = self._file
            (path := Path(folder, name)).write_bytes(content)
            sheet = Sheet(path, reading)
            if self.sheet:
                sheet.keep_labels(self.sheet)
            self.sheet, self.rows = sheet, []
            self.show("rest" if sheet.rest() else "examples")

    def show(self, tab: str) -> None:
        if self.sheet:
            self.tab, self.page = tab, 0
            self.rows = self.sheet.examples() if tab == "examples" else self.sheet.rest()

    def turn(self, pages: int) -> None:
        self.page = min(max(self.page + pages, 0), self.pages - 1)

    def label(self, row: int, label: str) -> None:
        """Notes stay, since the rows below would move if they went."""
        try:
            self._loaded.set_label(row, label)
            self.messages = [own for own in self.messages if own.kind == "note"]
        except ValueError as error:
            self.messages = [message("error", error)]

    def run(self, learn: Learner) -> None:
        with self._reporting():
            self._loaded.run(learn)
            self.show("rest")

    def save_table(self, ending: str) -> Path | None:
        with self._reporting():
            if ending not in FORMATS:
                raise ValueError(f"Choose a format: {', '.join(FORMATS)}.")
            write_table(self._loaded.labelled(), path := Path(self._downloads.name, f"labelled.{ending}"))
            return path
        return None

    def save_classifier(self, learn: Learner, include_examples: bool) -> Path | None:
        """It is fitted now, so it has every correction and no visitor holds a model."""
        with TemporaryDirectory() as folder, self._reporting(folder=folder):
            classifier = self._loaded.fit(learn, self._loaded.labels)
            classifier.save_pretrained(Path(folder, "classifier"), include_examples=include_examples)
            return Path(shutil.make_archive(str(Path(self._downloads.name, "classifier")), "zip", folder))
        return None

    @property
    def _loaded(self) -> Sheet:
        if self.sheet is None:
            raise ValueError("Load a file first.")
        return self.sheet

    @cached_property
    def _downloads(self) -> TemporaryDirectory[str]:
        """It is removed with the visit."""
        return TemporaryDirectory()

    @contextmanager
    def _reporting(self, folder: str = "") -> Iterator[None]:
        """Messages do not name the `folder` that the server works in."""
        messages: list[Message] = []
        try:
            with noting(messages):
                yield
        except ValueError as error:
            messages = [message("error", error)]
        except OSError as error:
            messages = [message("error", f"The server cannot do that: {error.strerror or error}.")]
        hidden = folder and folder + os.sep
        self.messages = [Message(kind, text.replace(hidden, "")) for kind, text in messages]
