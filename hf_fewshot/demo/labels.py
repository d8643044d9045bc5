"""The labels of a sheet at one moment, and the changes that a visitor can make to them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from ..jobs.job import Job
from ..tables.descriptions import NamedClasses
from ..tables.labels import all_labels, spelling_key
from .codebook import SEPARATOR, Class, Codebook, Label
from .sheet import Sheet
from .uploads import LABEL_CHARACTERS, check_limit
from .workfile import Change, Settings, WorkFile

Value = TypeVar("Value")


class Known(NamedTuple):
    """A class that was chosen, and not typed. It may have been renamed or merged since."""

    id: str


Reference = Known | str  # A text is a name, old or new.


class Task(NamedTuple):
    """The labels as a job. That knows a class by its name, and the page by its id."""

    job: Job
    ids: dict[str, str]  # of the job's classes, by their `spelling_key`

    @property
    def can_guess(self) -> bool:
        return len(self.ids) > 1

    def ids_of(self, label: Any) -> list[str]:
        """Of one, or of a list."""
        return [self.ids[spelling_key(it)] for it in all_labels([label])]

    def by_id(self, by_label: Mapping[Any, Value]) -> dict[str, Value]:
        return {self.ids[spelling_key(label)]: value for label, value in by_label.items()}


class Labels:
    """The file's own, with the visitor's over them. A label is the ids of a row's classes."""

    def __init__(self, sheet: Sheet, file: WorkFile, settings: Settings, most_classes: int) -> None:
        self.sheet, self._most_classes = sheet, most_classes
        given = sheet.texts.by_row(file.labels(sheet.title))
        labels = sheet.labels | given
        used, in_file = set(all_labels(filter(None, labels.values()))), set(all_labels(sheet.labels.values()))
        self.codebook = Codebook(file.classes(sheet.title)).covering(used, in_file, sheet.classes)
        self.classes = self.codebook.classes
        found = ((row, self.codebook.resolved(label)) for row, label in sorted(labels.items()))
        self.by_row = {row: label for row, label in found if label is not None}
        self.sizes = Counter(all_labels(self.by_row.values()))
        has_lists = any(len(label) != 1 for label in self.by_row.values())
        self.several = has_lists or settings.several.get(sheet.title, sheet.several)
        self.decided = {*self.by_row, *given, *sheet.texts.rows(settings.declined.get(sheet.title, []))}  # get no offer
        self.task = self._task(settings)

    def rows_of(self, id_: str) -> list[int]:
        return [row for row, label in self.by_row.items() if id_ in label]

    def find(self, reference: Reference) -> str:
        found = self.codebook.find(reference.id) if isinstance(reference, Known) else self.codebook.named(reference)
        if found is None:
            raise ValueError("That class has been deleted since.")
        return found

    def set(self, row: int, references: list[Reference] | None) -> Change | None:
        """Another spelling of a class is that class. `None` takes the label away."""
        book, number = Codebook(self.codebook.entries), self.sheet.number(row)
        if references is None:
            return self._change(f"unlabel row {number}", book, {row: None}) if row in self.by_row else None
        ids = (self.find(it) if isinstance(it, Known) else book.add(self._checked(it), "label") for it in references)
        label = list(dict.fromkeys(ids))
        if row in self.by_row and {*label} == {*self.by_row[row]}:
            return None
        names = ", ".join(f"“{book.entries[id_].name}”" for id_ in label) or "with no class"
        return self._change(f"label row {number} {names}", book, {row: label})

    def copy(self, labels: Mapping[int, list[str]], source: str) -> Change:
        """By their names."""
        book = Codebook(self.codebook.entries)
        ids = {row: [book.add(name, "label") for name in names] for row, names in labels.items()}
        return self._change(f"copy the labels from {source}", book, ids)

    def add(self, classes: Iterable[Class], summary: str) -> Change:
        """A class that is there already keeps its key, and its description unless it gets another."""
        book = Codebook(self.codebook.entries)
        for own in sorted(classes, key=lambda own: not own.key):
            id_ = book.add(self._checked(own.name), "codebook", own.key)
            description = own.description or book.entries[id_].description
            book.entries[id_] = book.entries[id_]._replace(origin="codebook", description=description)
        return self._change(summary, book)

    def edit(self, reference: Reference, name: str | None, description: str | None, key: str | None) -> Change:
        """What is `None` stays."""
        id_ = self.find(reference)
        old = self.classes[id_]
        name = old.name if name is None else self._checked(name)
        same = self.classes.get(self.codebook.named(name) or id_, old)
        if same != old:
            raise ValueError(f"There is a class “{same.name}” already. To make one of the two, merge them.")
        if key and key != old.key and any(other.key == key for other in self.classes.values()):
            raise ValueError(f"Another class has the key {key}.")
        origin = "label" if old.origin == "file" else old.origin
        description = old.description if description is None else description
        new = Class(name, origin, old.key if key is None else key, description)
        summary = f"change the class “{name}”" if name == old.name else f"rename “{old.name}” to “{name}”"
        return Change(summary, self.sheet.title, {}, {id_: new})

    def remove(self, reference: Reference, into: Reference | None) -> Change | None:
        """Its labels go `into` another class, or else are taken away."""
        id_, heir = self.find(reference), None if into is None else self.find(into)
        if id_ == heir:
            return None
        old = self.classes[id_]
        summary = f"merge “{old.name}” into “{self.classes[heir].name}”" if heir else f"delete the class “{old.name}”"
        return Change(summary, self.sheet.title, {}, {id_: old._replace(origin="label", gone=True, into=heir)})

    def check_several(self, several: bool) -> None:
        for own in self.classes.values() if several else ():
            _check_separable(own.name)
        row = next((row for row, label in self.by_row.items() if len(label) != 1), None)
        if row is not None and not several:
            raise ValueError(f"Row {self.sheet.number(row)} has several labels, or “none of these”. Give it one first.")

    def _checked(self, name: str) -> str:
        if not spelling_key(name):
            raise ValueError("A class needs a name.")
        if not self.codebook.named(name):
            check_limit("The label", len(name), LABEL_CHARACTERS, "characters")
            if self.several:
                _check_separable(name)
        return " ".join(name.split())

    def _change(self, summary: str, book: Codebook, labels: Mapping[int, Label] = {}) -> Change:
        check_limit("With that, the table", len(book.classes), self._most_classes, "classes")
        classes = {id_: it for id_, it in book.entries.items() if it != self.codebook.entries.get(id_)}
        by_place = {self.sheet.texts.places[row]: (self.sheet.joined_text(row), it) for row, it in labels.items()}
        return Change(summary, self.sheet.title, by_place, classes)

    def _task(self, settings: Settings) -> Task:
        """A name alone is guessed only if it was given as a class, and so is no slip."""
        taught = {
            id_: own
            for id_, own in self.classes.items()
            if self.sizes[id_] or own.description or (own.origin == "codebook" and not own.name.isdecimal())
        }
        sheet, names = self.sheet, [own.name for own in taught.values()]
        typed = dict(zip(taught, sheet.typed(names), strict=True))
        labels = {row: [typed[it] for it in ids] if self.several else typed[ids[0]] for row, ids in self.by_row.items()}
        named = NamedClasses(names, {own.name: own.description for own in taught.values() if own.description})
        shown = frozenset(sheet.texts.rows([*settings.shown.get(sheet.title, []), *sheet.random_places]))
        job = Job(sheet.corrections, sheet.texts, labels, named=named, prior=settings.class_prior, shown=shown)
        return Task(job, dict(zip(map(spelling_key, names), taught, strict=True)))


def _check_separable(name: str) -> None:
    if SEPARATOR in name:
        raise ValueError(f"“{SEPARATOR}” stands between a row's labels, so a class cannot be called “{name}”.")
