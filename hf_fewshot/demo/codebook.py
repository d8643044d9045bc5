"""A sheet's classes, with their descriptions and keys.

A label refers to a class by its id, which is the name that it first had. So renaming, merging or deleting a class
changes one entry, and a label that arrives late, from another tab or after a cut network, still finds it.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import count
from typing import Any, Literal, NamedTuple

from ..notes import notify
from ..tables.cells import cell_text
from ..tables.columns import matches
from ..tables.labels import spelling_key
from ..tables.record import Record, holds_records, read_record, record_text
from ..tables.table import Row, Table, with_cells
from .uploads import DESCRIPTION_CHARACTERS, Limits, Reading, check_limit, read_upload, whole

KEYS = "1234567890"
SEPARATOR = ";"  # between the labels of a row, in a download

_MARKS = "keys", "classes", "several"
_RECORD_CHARACTERS = 5000  # of the codebook go into one row's record, since a workbook's cell has a limit

Origin = Literal["file", "label", "codebook"]
Label = list[str] | None  # the ids of a row's classes, of which it may have none; or no label


class Class(NamedTuple):
    name: str
    origin: Origin = "label"
    key: str = ""
    description: str = ""
    gone: bool = False
    into: str | None = None  # the id of the class that it was merged into


class Codebook:
    def __init__(self, entries: Mapping[str, Class]) -> None:
        self.entries: dict[str, Class] = {}
        self._by_name: dict[str, str] = {}  # the ids of the present classes, by `spelling_key`
        self._by_first_name: dict[str, str] = {}
        self._keys: set[str] = set()
        for id_, entry in entries.items():
            self._put(id_, entry)

    @property
    def classes(self) -> dict[str, Class]:
        """The present ones, by their keys and then as they came."""
        present = ((id_, entry) for id_, entry in self.entries.items() if not entry.gone)
        return dict(sorted(present, key=lambda item: KEYS.index(item[1].key) if item[1].key else len(KEYS)))

    def named(self, name: str) -> str | None:
        return self._by_name.get(spelling_key(name))

    def find(self, first_name: str) -> str | None:
        """The id of the present class for an id, or for a label in the file. `None` if that was deleted."""
        id_ = first_name if first_name in self.entries else self._by_first_name.get(spelling_key(first_name))
        entry = self.entries.get(id_) if id_ else None
        if entry and entry.gone:
            return entry.into and self.find(entry.into)
        return id_

    def resolved(self, label: Label) -> Label:
        """With the ids of the present classes. It is no label if all of its own were deleted."""
        if not label:
            return label
        return list(dict.fromkeys(filter(None, map(self.find, label)))) or None

    def add(self, name: str, origin: Origin, key: str = "") -> str:
        """The id of the class with this name, which is made if there is none."""
        known = self.named(name)
        if known:
            return known
        ids = (name if number == 1 else f"{name} ({number})" for number in count(1))
        id_ = next(it for it in ids if spelling_key(it) not in self._by_first_name)
        self._put(id_, Class(name, origin, key if key and key not in self._keys else self._free_key(name)))
        return id_

    def covering(
        self, used: Iterable[str], in_file: Collection[str] = (), recorded: Collection[Class] = ()
    ) -> "Codebook":
        """With the classes that are `used` or `recorded`, and without those of a column that is no longer read."""
        used = sorted(used, key=lambda name: (not name[0].isdigit(), name))  # A digit gets its own key.
        wanted = [*recorded, *(Class(name, "file") for name in used)]
        known = {spelling_key(name) for name in [*in_file, *(own.name for own in wanted)]}
        known |= {spelling_key(entry.into) for entry in self.entries.values() if entry.into}
        kept = {id_: it for id_, it in self.entries.items() if it.origin != "file" or spelling_key(id_) in known}
        book = Codebook(kept)
        for own in wanted:
            if spelling_key(own.name) not in book._by_first_name:
                book._put(own.name, own._replace(key=own.key or book._free_key(own.name)))
        return book

    def _put(self, id_: str, entry: Class) -> None:
        """Undoing in one tab can bring back a name or a key that another has given away since."""
        same = self.named(entry.name)
        if same and not entry.gone:
            entry = entry._replace(gone=True, into=same)
        if not entry.gone:
            entry = entry._replace(key="") if entry.key in self._keys else entry
            self._by_name[spelling_key(entry.name)] = id_
            self._keys.add(entry.key)
        self._by_first_name.setdefault(spelling_key(id_), id_)
        self.entries[id_] = entry

    def _free_key(self, name: str) -> str:
        """A name that starts with a number has that for its key or none, so that key 3 never gives the class 1."""
        keys = re.findall(r"^[0-9](?![0-9])", name) if name[0] in KEYS else KEYS[:-1]
        return next((key for key in keys if key not in self._keys), "")


def read_codebook(name: str, content: bytes, limits: Limits) -> list[Class]:
    """From a table with a row for each class."""
    table = read_upload(name, content, Reading(header=True), limits)
    wanted = (("label", "class", "code", "name", "category"), ("description", "definition"), ("key",))
    positions = [next((at for it in names for at in matches(table.header, it)), None) for names in wanted]
    if positions[0] is None:
        raise ValueError(f"{name} needs a header with the column “label”, and may have “description” and “key”.")
    check_limit(name, table.size, limits.classes, "classes")
    classes = []
    for row in table.rows():
        label, description, key = ("" if at is None else whole(cell_text(row.cells[at])).strip() for at in positions)
        check_limit(table.where(row), len(description), DESCRIPTION_CHARACTERS, "characters")
        if description and not label:
            raise ValueError(f"{table.where(row)}: this description has no label.")
        if label:
            classes.append(Class(label, "codebook", key if key in set(KEYS) else "", description))
    return classes


def with_codebook(table: Table, places: list[int], classes: Collection[Class], several: bool) -> Table:
    """A download, whose records at the first of these `places` have three more marks. They are a saved format.

    keys     JSON of the classes' names, in the order of `KEYS`
    classes  JSON of the descriptions, by name, of the classes that need no example
    several  is there if a row may have several labels
    """
    described, size = defaultdict[int, dict[str, str]](dict), 0
    for own in (own for own in classes if own.description or own.origin == "codebook"):
        described[size // _RECORD_CHARACTERS][own.name] = own.description
        size += len(_json([own.name, own.description]))
    if len(described) > len(places):
        notify("codebook", "This table has too few rows to keep all the descriptions.", "Download the codebook too.")
    marks = {place: {"classes": _json(own)} for place, own in zip(places, described.values(), strict=False)}
    names, first = {own.key: own.name for own in classes}, marks.setdefault(places[0], {})
    first["keys"] = _json([names.get(key, "") for key in KEYS])
    if several:
        first["several"] = "yes"

    at = _record_positions(table)[-1]

    def marked(row: Row) -> list[Any]:
        record = {mark: it for mark, it in read_record(row.cells[at]).items() if mark not in _MARKS}
        return [*row.cells[:at], record_text(record | marks.get(row.place, {})), *row.cells[at + 1 :]]

    return with_cells(table, table.columns, marked)


def recorded_codebook(table: Table, limits: Limits) -> tuple[list[Class], bool]:
    """What `with_codebook` put into a table, as far as a spreadsheet has left it whole."""
    columns = ((str(row.cells[at]) for row in table.rows()) for at in _record_positions(table)[::-1])
    marked = ([read_record(it) for it in cells if "&keys=" in it or "&classes=" in it] for cells in columns)
    records: list[Record] = next(filter(None, marked), [])  # Earlier columns are of other questions.
    first = next((record for record in records if "keys" in record), {})
    classes: dict[str, Class] = {}
    with suppress(ValueError, TypeError, RecursionError):
        names = [whole(name) for name in map(str.strip, json.loads(first.get("keys", "")))]
        classes = {name: Class(name, "file", key) for key, name in zip(KEYS, names, strict=True)}
    for record in records:
        with suppress(ValueError, AttributeError, RecursionError):
            for name, text in json.loads(record.get("classes", "")).items():
                own = classes.get(whole(name), Class(whole(name)))
                classes[own.name] = own._replace(origin="codebook", description=whole(text)[:DESCRIPTION_CHARACTERS])
    named = [own for own in classes.values() if spelling_key(own.name)]
    check_limit(table.name, len(named), limits.classes, "classes")
    return named, "several" in first


def _record_positions(table: Table) -> list[int]:
    return [position for position, column in enumerate(table.columns) if holds_records(column)]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
