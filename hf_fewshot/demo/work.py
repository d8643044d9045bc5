"""A work file that is open: its sheet, its labels, and the pile that learns from them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from ..core.texts import Text
from ..notes import InputError
from ..tables.labels import all_labels
from .codebook import SEPARATOR
from .labels import Labels
from .messages import noting, worded
from .pile import Pile
from .sheet import Sheet
from .uploads import TABLES, Limits, Reading
from .workfile import Settings, WorkFile, work_files


class Offer(NamedTuple):
    """The labels that rows with none have in the visitor's other files."""

    labels: dict[int, list[str]]  # their names, by row
    source: str  # in words


class Work:
    """A change is written first, and then read back. So what is shown is what is saved, whoever else has it open.

    Use it within `current`. While the reading options are in doubt there is a `problem`, and no labels or pile.
    """

    def __init__(self, file: WorkFile, limits: Limits, new_pile: Callable[[list[Text]], Pile]) -> None:
        self.file, self.name, self.limits, self._new_pile = file, file.name, limits, new_pile
        self.problem: str | None = None
        self.notes: list[str] = []
        self.settings = Settings(revision=-1)
        self._lock = threading.Lock()
        self._sheet: Sheet | None = None  # as it was read last
        self._labels: Labels | None = None
        self._tried: tuple[Reading, bool | None] | None = None  # the last reading, and whether it was vouched for
        self._others: dict[Path, int] | None = None  # the other files, as they were when `_offered` was looked up
        self.refresh()

    @property
    def size(self) -> int:
        return len(self._sheet.texts) if self._sheet else 0

    @property
    def sheet(self) -> Sheet:
        return self.labels.sheet

    @property
    def labels(self) -> Labels:
        if self._labels is None:
            raise ValueError(self.problem)
        return self._labels

    @contextmanager
    def current(self) -> Iterator[None]:
        with self._lock:
            self.refresh()
            yield

    def refresh(self) -> None:
        """Catch up with the file."""
        settings = self.file.settings()
        if settings == self.settings:
            return
        reading = Reading(**settings.reading)
        if (reading, settings.vouched) != self._tried:
            try:
                self._read(reading)
            except InputError as error:
                self.problem, self._tried = worded(error), (reading, settings.vouched)
            settings = self.file.settings()
        if self._sheet:
            self._labels = Labels(self._sheet, self.file, settings, self.limits.classes)
            self.file.keep_up(self._sheet.title, self.labels.codebook, len(self.labels.by_row), settings)
            self.pile.follow(self.labels.task, settings.paused)
        self.settings = settings

    def read(self, reading: Reading) -> None:
        """Labels stay with their rows. If the file cannot be read this way, nothing changes."""
        self._read(reading)
        self.refresh()

    def set(self, **settings: Any) -> None:
        self.file.set(**settings)
        self.refresh()

    def allow_several(self, several: bool) -> None:
        """The file's own cells are then split too, where the reader could not tell that they are lists."""
        if several and any(SEPARATOR in name for name in all_labels(self.sheet.labels.values())):
            self.read(replace(self.sheet.reading, separator=SEPARATOR))
        self.labels.check_several(several)
        self.set(several=self.settings.several | {self.sheet.title: several})

    def note_rows(self, setting: str, rows: list[int]) -> None:
        """Add them to those that were "shown" or "declined"."""
        by_sheet, sheet = getattr(self.settings, setting), self.sheet
        known = by_sheet.get(sheet.title, [])
        new = {sheet.texts.places[row] for row in rows}.difference(known)
        if new:
            self.file.set(**{setting: by_sheet | {sheet.title: [*known, *sorted(new)]}})

    def offer(self) -> Offer | None:
        """It is looked up again when one of the other files has changed."""
        others = {path: time for path, time in work_files(self.file.path.parent).items() if path != self.file.path}
        if others != self._others:
            self._offered, self._others = self._labels_elsewhere(list(others)), others
        offered = {row: own for row, own in self._offered.items() if row not in self.labels.decided}
        if not offered:
            return None
        first, *more = dict.fromkeys(source for _, source in offered.values())
        labels = {row: label for row, (label, _) in offered.items()}
        return Offer(labels, f"{first} and {len(more)} more" if more else first)

    def labels_of(self, title: str) -> Labels:
        """Those of another sheet, which is read as it was last."""
        reading = Reading(**self.settings.readings.get(title, {"sheet": title}))
        try:
            sheet = Sheet(self.name, self.file.content, reading, self.limits, self.settings.vouched)
        except InputError as error:
            cause = f"The sheet “{title}” has labels too, but cannot be read. {error.note.text}"
            raise ValueError(f"{cause} Choose it once under Reading options.") from None
        return Labels(sheet, self.file, self.settings, self.limits.classes)

    def close(self) -> None:
        if self._sheet:
            self.pile.close()

    def _labels_elsewhere(self, others: list[Path]) -> dict[int, tuple[list[str], str]]:
        """By row, each with its file's name. Of the `others`, the first that has a text decides."""
        sheet, stored = self.sheet, self.settings.offer
        known: dict[str, tuple[list[str] | None, str]] = {}
        if stored and stored["sheet"] == sheet.title:
            rows = sheet.texts.by_row(dict(stored["labels"]))
            known = {sheet.joined_text(row): ([label], stored["name"]) for row, label in rows.items() if label}
        for file in map(WorkFile, reversed(others)):
            with suppress(ValueError, OSError):  # The list of files says why one cannot be opened.
                name = file.name
                known |= {text: (label, name) for text, label in file.labels_by_text().items()}
        found = (known.get(sheet.joined_text(row), (None, "")) for row in range(self.size))
        return {row: (label, name) for row, (label, name) in enumerate(found) if label is not None}

    def _read(self, reading: Reading) -> None:
        settings, notes = self.file.settings(), list[str]()
        with TABLES, noting(notes):
            sheet = Sheet(self.name, self.file.content, reading, self.limits, settings.vouched)
        last = settings.reading
        if last != asdict(sheet.reading):
            readings = settings.readings | ({last["sheet"]: last} if last.get("sheet") else {})
            self.file.set(reading=asdict(sheet.reading), readings=readings)
        self.file.keep_own_labels(sheet.title, {sheet.joined_text(row): label for row, label in sheet.labels.items()})
        if self._sheet is None or self._sheet.texts.all != sheet.texts.all:
            self.close()
            self.pile = self._new_pile(sheet.texts.all)
        self._sheet, self._tried, self._others = sheet, (sheet.reading, settings.vouched), None
        self.notes, self.problem, self.settings = notes, None, Settings(revision=-1)
