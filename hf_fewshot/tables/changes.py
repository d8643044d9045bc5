"""Tell what a person has typed into an output from what we wrote, and from what a spreadsheet or a renaming changed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

from ..notes import notify
from .cells import cell_text
from .entries import Entry
from .labels import all_labels, spelling_key
from .respelling import Spellings
from .table import Table


class Change(NamedTuple):
    old: str
    new: str


class Changes:
    """Those in the `entries` of one table. `classes` are known from elsewhere."""

    def __init__(self, table: Table, entries: Sequence[Entry], classes: Sequence[Any], separator: str | None) -> None:
        self._table, self._entries, self._classes, self._separator = table, entries, classes, separator
        self._recorded = self.recorded("guess", "held", "copied", "typed")
        cells = (cell for entry in entries for cell in (entry.prediction, entry.guess) if cell is not None)
        self._in_ours, self._in_column = set(all_labels(cells)), {entry.label for entry in entries} - {""}
        self._our_spellings = Spellings(self._recorded, self._in_ours)
        self._column_spellings = Spellings(self._recorded, self._in_column)
        self._class_spellings = Spellings(classes)
        known = [*self._in_column, *self._in_ours, *self._recorded, *classes]
        self._known = {spelling_key(label): label for label in known}
        self._confirms = self._confidence_tells()
        self._renamed_classes = self._find_renamed_classes()
        self._renamed_guesses = self._find_renamed_guesses()

    def recorded(self, *marks: str) -> set[str]:
        """The labels that the records have under these marks."""
        cells = {entry.record.get(mark, "") for entry in self._entries for mark in marks}
        return {label for cell in cells for label in self._split(cell)}

    def lost_classes(self) -> set[str]:
        """The keys of those that were known from elsewhere when the table was written, and are no more."""
        cells = {entry.written or entry.record.get("held", "") for entry in self._entries if "known" in entry.record}
        then = {spelling_key(label) for cell in cells for label in self._split(cell)}
        return then.difference(map(spelling_key, self._classes))

    def typed(self, entry: Entry) -> Any:
        """The label that was typed into one of our columns since we wrote them, if any."""
        typed = [cell for change, cell in self._typed_over(entry) if not self._follows_renaming(entry, change)]
        if self.names_classes(entry.review) and entry.review != entry.record.get("review"):
            named = [self._known[spelling_key(part)] for part in self._split(entry.review)]
            typed.append(named if self._separator else named[0])
        if len({self._key(self.restored(label)) for label in typed}) > 1:
            where = f"{self._table.name}, {self._table.unit} {entry.place}"
            raise ValueError(f"{where}: both {' and '.join(map(repr, typed))} were typed. Delete the wrong one.")
        return typed[0] if typed else None

    def names_classes(self, text: str) -> bool:
        """As opposed to a remark."""
        parts = self._split(text)
        return bool(parts) and all(spelling_key(part) in self._known for part in parts)

    def is_confirmed(self, entry: Entry) -> bool:
        return self._confirms and "guess" in entry.record and not entry.has_confidence

    def is_relabelled(self, entry: Entry) -> bool:
        """Whether its label column says something new."""
        if "label" not in entry.record:  # The column was added since, or was not read then.
            return not entry.given
        change = self._in_label_column(entry)
        return change is not None and ("copied" in entry.record or change not in self._renamed_classes)

    def is_as_written(self, written: str, cell: Any) -> bool:
        if isinstance(cell, list):
            return bool(written) and self._key(written) == self._key(cell)
        return self._our_spellings.is_unchanged(written, cell)

    def restored(self, label: Any) -> Any:
        """As it was spelled before a spreadsheet saved it."""
        return self._class_spellings.restored(self._our_spellings.restored(label))

    def _typed_over(self, entry: Entry) -> list[tuple[Change, Any]]:
        cells = ((entry.written, entry.prediction), (entry.record.get("held", ""), entry.guess))
        changed = [(old, new) for old, new in cells if new is not None and not self.is_as_written(old, new)]
        return [(Change(self._key(old), self._key(new)), new) for old, new in changed]

    def _in_label_column(self, entry: Entry) -> Change | None:
        old = entry.record.get("label", "")
        is_unchanged = self._column_spellings.is_unchanged(old, entry.label)
        return None if is_unchanged else Change(self._key(old), self._key(entry.label))

    def _follows_renaming(self, entry: Entry, change: Change) -> bool:
        return entry.was_guessed and entry.has_confidence and change in self._renamed_guesses

    def _find_renamed_classes(self) -> set[Change]:
        """Their examples have another name, and none has the old one."""
        examples = [entry for entry in self._entries if entry.given]
        changes = {change for entry in examples for change, _ in self._typed_over(entry)}
        changes.update(filter(None, (self._in_label_column(entry) for entry in examples if "copied" in entry.record)))
        old_names, in_use = self._keys(self._recorded), self._keys([*self._classes, *self._in_column])
        changes.update(map(Change._make, product(old_names - in_use, self._keys(self._classes) - old_names)))
        return {change for change in changes if change.new and change.old not in in_use}

    def _find_renamed_guesses(self) -> set[Change]:
        """Where all guesses of a class were given its new name, nobody has checked them."""
        guesses = (entry for entry in self._entries if entry.was_guessed and entry.has_confidence)
        counts = Counter(change for entry in guesses for change, _ in self._typed_over(entry))
        old_names, left = self._keys(self._recorded), self._keys(self._in_ours)
        sweeping = {it for it in counts if it.old not in left}
        for change in sweeping - self._renamed_classes:
            if change.old and counts[change] > 1 and change.new not in old_names:
                raise ValueError(
                    f"{self._table.name}: all {counts[change]} guesses {change.old!r} have become {change.new!r}. "
                    "If these are corrections, delete their confidence. If that is the class's new name, give it to "
                    "the examples too, or clear these cells."
                )
        return sweeping & self._renamed_classes

    def _confidence_tells(self) -> bool:
        """Deleting a row's confidence confirms its guess, and deleting the whole column does not."""
        guesses = [entry for entry in self._entries if entry.was_guessed]
        if len(guesses) < 2 or any(entry.has_confidence for entry in guesses):
            return True
        notify("no confidence", f"{self._table.name} has no confidences left, so no guess is taken as confirmed.")
        return False

    def _split(self, text: str) -> list[str]:
        parts = text.split(self._separator) if self._separator else [text]
        return list(filter(None, map(str.strip, parts)))

    def _key(self, cell: Any) -> str:
        """The same for the same labels, in any spelling and order."""
        labels = cell if isinstance(cell, list) else self._split(cell_text(cell))
        return ";".join(sorted(set(map(spelling_key, self._our_spellings.restored(labels)))))

    def _keys(self, cells: Iterable[Any]) -> set[str]:
        return set(map(self._key, cells))
