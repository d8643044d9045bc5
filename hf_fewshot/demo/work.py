"""A work file that is open: its sheet, its labels, and the pile that learns from them."""

import threading
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from ..notes import InputError
from .forecast import Task
from .labels import Labels
from .limits import Limits
from .messages import noting, worded
from .pile import Pile
from .sheet import Reading, Sheet
from .workfile import Change, WorkFile

TABLES = threading.RLock()  # One file is read or written at a time, which bounds the memory in use.


class Work:
    """A change is written first, and then read back. So what is shown is what is saved, whoever else has it open.

    Hold `lock` to use it. While the reading options are in doubt there is a `problem`, and no labels or pile.
    """

    def __init__(self, file: WorkFile, limits: Limits, new_pile: Callable[[list[Any]], Pile]) -> None:
        self.file, self.limits, self._new_pile = file, limits, new_pile
        self.name, self.lock = file.name, threading.RLock()
        self.problem: str | None = None
        self.notes: list[str] = []
        self.settings: dict[str, Any] = {}
        self._sheet: Sheet | None = None
        self._reading: Reading | None = None  # the last that was tried
        self.refresh()

    @property
    def size(self) -> int:
        return len(self._sheet.texts) if self._sheet else 0

    @property
    def sheet(self) -> Sheet:
        if self._sheet is None:
            raise ValueError(self.problem)
        return self._sheet

    @property
    def reading(self) -> Reading:
        return Reading(**self.settings.get("reading", {}))

    def refresh(self) -> None:
        """Catch up with the file."""
        if (settings := self.file.settings()) == self.settings:
            return
        if (reading := Reading(**settings.get("reading", {}))) != self._reading:
            try:
                self._read(reading)
            except InputError as error:
                self.problem, self._reading = worded(error), reading
            settings = self.file.settings()
        if sheet := self._sheet:
            self.labels = Labels(sheet, self.file.labels(sheet.title), settings["classes"], self.limits.classes)
            self.next_steps = self.file.next_steps()
            task = Task(self.labels.by_row, sheet.typed(self.labels.classes), settings.get("class_prior"))
            self.pile.follow(task, settings.get("paused", False))
        self.settings = settings

    def read(self, reading: Reading) -> None:
        """Labels stay with their rows. If the file cannot be read this way, nothing changes."""
        self._read(reading)
        self.refresh()

    def set(self, **settings: Any) -> None:
        self.file.set(**settings)
        self.refresh()

    def change(self, token: str, make: Callable[[Labels], Change | None]) -> None:
        """A request that comes again, with the same `token`, does nothing."""
        if self.sheet and not self.file.has_done(token) and (change := make(self.labels)):
            self.file.apply(change, token)
        self.refresh()

    def step(self, token: str, direction: str) -> None:
        if not self.file.has_done(token):
            self.file.step(direction, token)
        self.refresh()

    def row(self, place: int) -> int:
        if (row := self.sheet.indices.get(place)) is None:
            raise ValueError("That row is not in this file.")
        return row

    def offer_labels(self, others: list[WorkFile]) -> None:
        """Once for a file, find the first of the `others` in which its unlabelled texts have labels."""
        if self._sheet is None or "offer" in self.settings:
            return
        sheet, offer = self.sheet, None
        labelled = set(map(sheet.joined_text, self.labels.by_row))
        rows = {row: text for row in range(self.size) if (text := sheet.joined_text(row)) not in labelled}
        for other in others:
            known = other.labels_by_text()
            if found := [(sheet.places[row], known[text]) for row, text in rows.items() if text in known]:
                offer = {"name": other.name, "sheet": sheet.title, "labels": found}
                break
        self.set(offer=offer)

    @property
    def offer(self) -> dict[str, Any] | None:
        offer = self.settings.get("offer")
        return offer if offer and offer["sheet"] == self.sheet.title else None

    def take_offer(self) -> None:
        if offer := self.offer:
            rows = {self.sheet.indices[place]: it for place, it in offer["labels"] if place in self.sheet.indices}
            self.file.apply(self.labels.copy(rows, offer["name"]), offer=None)
            self.refresh()

    def close(self) -> None:
        if self._sheet:
            self.pile.close()

    def _read(self, reading: Reading) -> None:
        with TABLES, noting(notes := list[str]()):
            sheet = Sheet(self.name, self.file.content, reading, self.limits)
        if self.file.settings().get("reading") != asdict(sheet.reading):
            self.file.set(reading=asdict(sheet.reading))
        if self._sheet is None or self._sheet.texts != sheet.texts:
            self.close()
            self.pile = self._new_pile(sheet.texts)
        self._sheet, self._reading, self.notes, self.problem, self.settings = sheet, sheet.reading, notes, None, {}
