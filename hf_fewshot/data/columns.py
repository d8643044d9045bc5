"""Find the columns that hold the texts and the labels."""

import re
from typing import NamedTuple

from .table import Table

# For each role, the name that wins over all others, and then the names that are as likely as each other.
_NAMES = {
    "text": (
        *("text", "texts", "message", "body", "content", "sentence", "comment", "review", "description", "utterance"),
        *("query", "question", "tweet", "feedback", "document", "sentence1", "premise"),
    ),
    "pair": ("textpair", "sentence2", "hypothesis"),
    "label": ("label", "labels", "category", "class", "intent", "topic", "tag", "target", "sentiment"),
}


class Columns(NamedTuple):
    """The names that the user gave. `None` leaves a column to be found."""

    text: str | None = None
    pair: str | None = None
    label: str | None = None

    def is_header(self, cells: list[str]) -> bool:
        return bool(_matches(cells, *_NAMES["text"], *filter(None, self)))

    def names_text(self, cells: list[str]) -> bool:
        return self.text is not None and bool(_matches(cells, self.text))

    def within(self, table: Table, other: Table) -> "Columns":
        """These names without those that only `other` has, so that two files may name a column differently."""

        def applies(name: str | None) -> bool:
            return name is not None and (bool(_matches(table.columns, name)) or not _matches(other.columns, name))

        return Columns(*(name if applies(name) else None for name in self))

    def find(self, table: Table, role: str) -> int | None:
        """The position of the "text", "pair" or "label" column, or `None` if there is no sign of one."""
        if (given := getattr(self, role)) is not None:
            exact = [index for index, name in enumerate(table.columns) if name == given]
            found = exact or _matches(table.columns, given)
            if not found:
                raise ValueError(f"{table.path} has no column {given!r}. Its columns are {_listed(table.columns)}.")
        else:
            taken = _matches(table.columns, *filter(None, self))
            candidates = [index for index in _matches(table.columns, *_NAMES[role]) if index not in taken]
            found = [index for index in candidates if _plain(table.columns[index]) == _NAMES[role][0]] or candidates
        if len(found) > 1:
            raise ValueError(
                f"In {table.path} the {role} column could be any of {_listed([table.columns[i] for i in found])}. "
                f"Choose one with --{role}-column, and rename any that have the same name."
            )
        return found[0] if found else None

    def require(self, table: Table, role: str) -> int:
        if (index := self.find(table, role)) is None:
            raise ValueError(
                f"Cannot tell which column of {table.path} has the {role}s: its header is {_listed(table.columns)}. "
                f"Name it with --{role}-column; if that is no header, add one."
            )
        return index


def _matches(columns: list[str], *names: str) -> list[int]:
    wanted = set(map(_plain, names))
    return [index for index, column in enumerate(columns) if _plain(column) in wanted]


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def _listed(columns: list[str]) -> str:
    return ", ".join(repr(column[:40]) for column in columns[:30]) + (", ..." if len(columns) > 30 else "")
