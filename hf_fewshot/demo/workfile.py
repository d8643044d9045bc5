"""The saved work on one file: a SQLite database with the file itself, the classes, the labels and their history.

It is a saved format. A change to it raises `VERSION`, migrates older files, and adds one to `tests/demo/saved/`.
"""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, fields
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from urllib.parse import quote

from ..hub.staging import staged_file
from .codebook import Class, Codebook, Label
from .migrations import MIGRATIONS

VERSION = 2
_HISTORY, _REQUESTS = 200, 10_000  # the last ones, which are kept
_STEPS, _EFFECT_CHARACTERS = 50, 2000  # that a browser is told of, so that it can show an undo by itself
_SCHEMA = f"""
PRAGMA user_version = {VERSION};
CREATE TABLE source (name TEXT NOT NULL, content BLOB NOT NULL);
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);  -- values are JSON
-- A place is a row's line, row or item in the file. A label is JSON: a list of the ids of classes, or null to take the
-- file's own away. NULL leaves that.
CREATE TABLE labels (sheet TEXT, place INTEGER, text TEXT NOT NULL, label TEXT, PRIMARY KEY (sheet, place));
-- An entry is JSON of [name, origin, key, description, gone, into], or NULL where making the class was undone.
CREATE TABLE classes (sheet TEXT, id TEXT, entry TEXT, PRIMARY KEY (sheet, id));
-- An effect is JSON: for each of those two tables, a list of [place or id, before, after]. Any tab may undo that of ''.
CREATE TABLE history (id INTEGER PRIMARY KEY, summary TEXT, effect TEXT, undone INTEGER, sheet TEXT, tab TEXT);
CREATE TABLE requests (token TEXT UNIQUE);  -- those that are done, since a browser sends one until it hears so
"""
_CELLS = {"labels": ("place", "label"), "classes": ("id", "entry")}  # the columns that name and hold what can change
_NEXT = {
    "undo": "FROM history WHERE sheet = ? AND tab IN (?, '') AND NOT undone ORDER BY id DESC",
    "redo": "FROM history WHERE sheet = ? AND tab IN (?, '') AND undone ORDER BY id",
}


@dataclass
class Settings:
    """As the table `settings` has them, but for "own_labels", which is large. A default is that of older work."""

    revision: int = 0
    reading: dict[str, Any] = field(default_factory=dict)  # the fields of a `Reading`
    vouched: bool | None = True  # whether predictions with no record are ours; `None` until the visitor says
    paused: bool = False
    class_prior: str | None = None
    offer: dict[str, Any] | None = None  # of labels from another file, which only older work stores

    # These are by sheet.
    readings: dict[str, dict[str, Any]] = field(default_factory=dict)  # its last one
    several: dict[str, bool] = field(default_factory=dict)  # whether a row may have several labels
    shown: dict[str, list[int]] = field(default_factory=dict)  # the places that were reached as random rows
    declined: dict[str, list[int]] = field(default_factory=dict)  # the places that get no offer
    labelled: dict[str, int] = field(default_factory=dict, compare=False)  # how many rows are


class Change(NamedTuple):
    summary: str
    sheet: str
    labels: Mapping[int, tuple[str, Label]]  # a text and its label, by place
    classes: Mapping[str, Class]  # by id


class Step(NamedTuple):
    """A change in the history. Each item is a place or an id, with its JSON before and after, or `None` for none."""

    summary: str
    labels: list[tuple[int, str | None, str | None]]
    classes: list[tuple[str, str | None, str | None]]


class WorkFile:
    """Each write is one transaction, is on disk when it returns, and raises the setting `revision`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @staticmethod
    def create(path: Path, name: str, content: bytes) -> None:
        with staged_file(path) as staged, closing(sqlite3.connect(staged)) as database, database:
            database.executescript(_SCHEMA)
            database.execute("INSERT INTO source VALUES (?, ?)", (name, content))
            _set(database, revision=0, vouched=None)

    @property
    def name(self) -> str:
        return self._select("SELECT name FROM source")[0][0]

    @property
    def content(self) -> bytes:
        return self._select("SELECT content FROM source")[0][0]

    def settings(self) -> Settings:
        stored = dict(self._select("SELECT name, value FROM settings WHERE name != 'own_labels'"))
        return Settings(**{it.name: json.loads(stored[it.name]) for it in fields(Settings) if it.name in stored})

    def labels(self, sheet: str) -> dict[int, Label]:
        rows = self._select("SELECT place, label FROM labels WHERE sheet = ? AND label IS NOT NULL", sheet)
        return {place: json.loads(label) for place, label in rows}

    def classes(self, sheet: str) -> dict[str, Class]:
        rows = self._select("SELECT id, entry FROM classes WHERE sheet = ? AND entry IS NOT NULL ORDER BY rowid", sheet)
        return {id_: Class(*json.loads(entry)) for id_, entry in rows}

    def labels_by_text(self) -> dict[str, list[str] | None]:
        """The names of the file's own and the visitor's over them, of all sheets. `None` is one that was taken away."""
        rows = [(sheet, *item) for sheet, labels in self._own_labels().items() for item in labels.items()]
        given = self._select("SELECT sheet, text, label FROM labels WHERE label IS NOT NULL ORDER BY label != 'null'")
        rows += [(sheet, text, json.loads(label)) for sheet, text, label in given]
        found: dict[str, list[str] | None] = {}
        for sheet in dict.fromkeys(sheet for sheet, _, _ in rows):
            labels = {text: label for own, text, label in rows if own == sheet}
            book = Codebook(self.classes(sheet)).covering({it for own in labels.values() for it in own or ()})
            ids = {text: book.resolved(label) for text, label in labels.items()}
            found |= {text: label and [book.entries[id_].name for id_ in label] for text, label in ids.items()}
        return found

    def keep_own_labels(self, sheet: str, labels: dict[str, list[str]]) -> None:
        """Those that a sheet came with, by their texts, so that other files can be offered them unread."""
        own = self._own_labels()
        if own.get(sheet, {}) != labels:
            self.set(own_labels=own | {sheet: labels})

    def keep_up(self, sheet: str, book: Codebook, labelled: int, settings: Settings) -> None:
        """Store the classes that the sheet came with, so that their keys stay, and its count for the list of files.

        Neither can be undone. The `settings` that they follow from get the new revision.
        """
        saved = self.classes(sheet)
        dropped = [(sheet, id_) for id_ in saved if id_ not in book.entries]
        added = [(sheet, id_, json.dumps(entry)) for id_, entry in book.entries.items() if id_ not in saved]
        if dropped or added:
            with self._writing() as database:
                database.executemany("DELETE FROM classes WHERE sheet = ? AND id = ?", dropped)
                database.executemany("REPLACE INTO classes VALUES (?, ?, ?)", added)
            settings.revision += 1
        if settings.labelled.get(sheet, 0) != labelled:
            with suppress(OSError), self._connected() as database, database:  # A full disk can still be read.
                _set(database, labelled=settings.labelled | {sheet: labelled})

    def labelled_sheets(self) -> list[str]:
        """Those in which the visitor has changed a label or a class."""
        labels = "SELECT sheet FROM labels WHERE label IS NOT NULL"
        classes = "SELECT sheet FROM classes WHERE json_extract(entry, '$[1]') != 'file'"
        return [sheet for (sheet,) in self._select(f"{labels} UNION {classes}")]

    def steps(self, sheet: str, tab: str, direction: str) -> list[Step]:
        """What that tab can "undo" or "redo", the next one last. A large change has its summary alone."""
        query = f"SELECT summary, CASE WHEN length(effect) < ? THEN effect END {_NEXT[direction]} LIMIT ?"
        rows = self._select(query, _EFFECT_CHARACTERS, sheet, tab, _STEPS)
        return [
            Step(summary, **json.loads(effect)) if effect else Step(summary, [], []) for summary, effect in rows[::-1]
        ]

    def last_token(self) -> str | None:
        return self._select("SELECT (SELECT token FROM requests WHERE token IS NOT NULL ORDER BY rowid DESC)")[0][0]

    def has_done(self, token: str) -> bool:
        return bool(self._select("SELECT 1 FROM requests WHERE token = ?", token))

    def set(self, **settings: Any) -> None:
        with self._writing() as database:
            _set(database, **settings)

    def apply(self, change: Change, tab: str, token: str | None = None) -> None:
        sheet = change.sheet
        values = {"labels": {place: label for place, (_, label) in change.labels.items()}, "classes": change.classes}
        with self._writing(token) as database:
            database.executemany(
                "INSERT INTO labels VALUES (?, ?, ?, NULL) "
                "ON CONFLICT (sheet, place) DO UPDATE SET text = excluded.text",
                [(sheet, place, text) for place, (text, _) in change.labels.items()],
            )
            effect = {table: _cells(database, table, sheet, values[table]) for table in _CELLS}
            _carry_out(database, sheet, effect, "redo")
            # After a change to the classes, redoing another tab's could merge two of them into each other.
            database.execute("DELETE FROM history WHERE undone AND (tab IN (?, '') OR ?)", (tab, bool(change.classes)))
            insert = "INSERT INTO history (summary, effect, sheet, tab, undone) VALUES (?, ?, ?, ?, 0)"
            last = database.execute(insert, (change.summary, json.dumps(effect), sheet, tab)).lastrowid
            database.execute("DELETE FROM history WHERE id <= ? - ?", (last, _HISTORY))

    def step(self, sheet: str, tab: str, direction: str, token: str) -> None:
        """Undo or redo that tab's next change, if there is one."""
        with self._writing(token) as database:
            row = database.execute(f"SELECT id, summary, effect {_NEXT[direction]}", (sheet, tab)).fetchone()
            if row is None:
                return
            number, summary, effect = row
            if _carry_out(database, sheet, json.loads(effect), direction):
                database.execute("UPDATE history SET undone = NOT undone WHERE id = ?", (number,))
                return
            database.execute("DELETE FROM history WHERE id = ?", (number,))
        raise ValueError(f"Cannot {direction} {summary}: it has been changed in another tab since.")

    def _own_labels(self) -> dict[str, dict[str, list[str]]]:
        rows = self._select("SELECT value FROM settings WHERE name = 'own_labels'")
        return json.loads(rows[0][0]) if rows else {}

    def _select(self, query: str, *values: Any) -> list[Any]:
        with self._connected() as database:
            return database.execute(query, values).fetchall()

    @contextmanager
    def _writing(self, token: str | None = None) -> Iterator[sqlite3.Connection]:
        with self._connected() as database, database:
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("BEGIN IMMEDIATE")
            yield database
            last = database.execute("INSERT INTO requests VALUES (?)", (token,)).lastrowid
            database.execute("DELETE FROM requests WHERE rowid <= ? - ?", (last, _REQUESTS))
            database.execute("UPDATE settings SET value = value + 1 WHERE name = 'revision'")

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        """A fault that may pass, such as a full disk, is an `OSError`."""
        try:
            with closing(sqlite3.connect(existing_database(self.path.absolute()), uri=True)) as database:
                while _version(database) in MIGRATIONS:
                    _migrate(database)
                version = _version(database)
                if version != VERSION:
                    cause = "was saved by a later hf-fewshot. Upgrade to open it" if version else "is not a work file"
                    raise ValueError(f"{self.path.name} {cause}.")
                yield database
        except sqlite3.OperationalError as error:
            raise OSError(str(error)) from error
        except sqlite3.DatabaseError as error:
            raise ValueError(f"{self.path.name} is damaged: {error}.") from error


def work_files(folder: Path) -> dict[Path, int]:
    """With the nanosecond at which each was changed, the last first."""
    times = {}
    for path in folder.glob("*.work"):
        with suppress(FileNotFoundError):  # Another tab has just deleted it.
            times[path] = path.stat().st_mtime_ns
    return dict(sorted(times.items(), key=lambda item: -item[1]))


def existing_database(path: PurePath) -> str:
    """The address at which SQLite opens a file and never creates it. It has no host, even for a network path."""
    return f"file:{quote(os.fsencode(path), safe='')}?mode=rw"


def _set(database: sqlite3.Connection, **settings: Any) -> None:
    database.executemany("REPLACE INTO settings VALUES (?, ?)", [(it, json.dumps(settings[it])) for it in settings])


def _version(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]


def _migrate(database: sqlite3.Connection) -> None:
    with database:
        database.execute("BEGIN IMMEDIATE")
        version = _version(database)  # Another thread or server may have been first.
        if version in MIGRATIONS:
            MIGRATIONS[version](database)
            database.execute(f"PRAGMA user_version = {version + 1}")


def _cells(database: sqlite3.Connection, table: str, sheet: str, values: Any) -> list[Any]:
    """One table's part of the effect of setting these `values`, which are by place or by id."""
    name, value = _CELLS[table]
    query = f"SELECT (SELECT {value} FROM {table} WHERE sheet = ? AND {name} = ?)"
    return [(at, database.execute(query, (sheet, at)).fetchone()[0], json.dumps(values[at])) for at in values]


def _carry_out(database: sqlite3.Connection, sheet: str, effect: dict[str, list[Any]], direction: str) -> bool:
    """Forwards or backwards. What another tab has changed since stays. Whether anything else was left is returned."""
    database.executemany(
        "INSERT OR IGNORE INTO classes VALUES (?, ?, NULL)", [(sheet, it[0]) for it in effect["classes"]]
    )
    changed = 0
    for table, (name, value) in _CELLS.items():
        cells = effect[table] if direction == "redo" else [(at, after, before) for at, before, after in effect[table]]
        query = f"UPDATE {table} SET {value} = ? WHERE sheet = ? AND {name} = ? AND {value} IS ?"
        changed += database.executemany(query, [(new, sheet, at, old) for at, old, new in cells]).rowcount
    return changed > 0 or not any(effect.values())
