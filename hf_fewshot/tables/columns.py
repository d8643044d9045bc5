"""Find the columns that hold the texts and the labels: as the user names them, by their names, or by their content."""

import re
from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

from ..notes import InputError
from .table import Column, Table

# For each role, the name that wins over all others, and then the names that are as likely as each other.
NAMES = {
    "text": (
        *("text", "texts", "message", "body", "content", "sentence", "comment", "review", "description", "utterance"),
        *("query", "question", "tweet", "feedback", "document", "sentence1", "premise"),
        *("messages", "comments", "reviews"),
    ),
    "pair": ("textpair", "sentence2", "hypothesis"),
    "label": ("label", "labels", "category", "class", "intent", "topic", "tag", "target", "sentiment"),
}
_DATE = re.compile(r"\d[-/.:]\d+[-/.:]\d")
# A run of letters, or two signs of a script that has no spaces.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|[^\W\d]+")


class Columns(NamedTuple):
    """What the user said about a table. What is left out is found."""

    text: tuple[str, ...] = ()  # several are joined
    pair: str | None = None
    label: str | None = None
    header: bool | None = None  # whether there is one, where no name tells
    encoding: str | None = None  # in place of a guess
    separator: str | None = None  # between a cell's labels, if a text may have several

    @property
    def names(self) -> list[str]:
        return [*self.text, *filter(None, (self.pair, self.label))]

    def within(self, table: Table, other: Table) -> "Columns":
        """These names without those that only `other` has, so that two files may name a column differently."""

        def applies(name: str | None) -> bool:
            return name is not None and (bool(matches(table.header, name)) or not matches(other.header, name))

        pair, label = (name if applies(name) else None for name in (self.pair, self.label))
        return self._replace(text=tuple(filter(applies, self.text)), pair=pair, label=label)

    def has_label_column(self, table: Table) -> bool:
        """Whether one is named, or has a usual name and something in it."""
        return bool(self.label) or any(table.columns[index].filled for index in matches(table.header, *NAMES["label"]))

    def choose(self, table: Table, labelled: bool, partly: bool = False) -> "Choice":
        """With `partly`, some of the texts are known to have no label."""
        given: dict[str, Sequence[str | None]] = {"text": self.text, "pair": [self.pair], "label": [self.label]}
        if not labelled:
            given["label"] = [self.label] if self.label and matches(table.header, self.label) else []
        found = {role: [_position(table, name) for name in names if name is not None] for role, names in given.items()}
        taken = [index for positions in found.values() for index in positions]
        if len(set(taken)) < len(taken):
            raise ValueError(f"{table.name}: one column cannot have two roles, as in {_listed(self.names)}.")

        def free() -> list[int]:
            return [index for index in range(len(table.columns)) if not any(index in own for own in found.values())]

        def flat() -> list[int]:
            return [index for index in free() if not table.columns[index].types & {list, dict}]

        for role in ("pair", "label", "text"):
            found[role] = found[role] or _by_name(table, role, free())
        found["text"] = _likely_texts(table, found["text"], flat()) if not self.text else found["text"]
        if labelled and not found["label"]:
            found["label"] = _likely_labels(
                table, flat(), max((table.columns[i].filled for i in found["text"]), default=0), partly
            )
        for role in ("text", "pair", *["label"] * labelled):
            if len(found[role]) > 1 and not (role == "text" and self.text):
                doubt = f"In {table.name} the {role} column could be any of {_described(table, found[role])}."
                raise InputError(f"several {role} columns", doubt, f"Choose one with --{role}-column.")
            if not found[role] and role != "pair":
                doubt = (
                    f"Cannot tell which column of {table.name} has the {role}s: its header is {_listed(table.header)}."
                )
                raise InputError(f"no {role} column", doubt, f"Name it with --{role}-column.")
        return Choice(found["text"], next(iter(found["pair"]), None), found["label"][0] if labelled else None)


class Choice(NamedTuple):
    """The positions of the columns."""

    text: list[int]
    pair: int | None
    label: int | None

    def describe(self, table: Table) -> str:
        roles: dict[str, Sequence[int | None]] = {"text": self.text, "pair": [self.pair], "label": [self.label]}
        names = {role: [repr(table.header[i][:80]) for i in own if i is not None] for role, own in roles.items()}
        return ", ".join(f"{role} column {' + '.join(own)}" for role, own in names.items() if own)


def matches(header: Sequence[str], *names: str) -> list[int]:
    wanted = set(map(_plain, names))
    return [index for index, name in enumerate(header) if len(name) < 1000 and _plain(name) in wanted]


def word_count(text: str) -> int:
    """Addresses and codes, which have no spaces, count as one."""
    return len(_WORD.findall(text)) if " " in text or not text.isascii() else int(bool(_WORD.search(text)))


def _position(table: Table, name: str) -> int:
    found = [index for index, own in enumerate(table.header) if own == name] or matches(table.header, name)
    if not found:
        raise ValueError(f"{table.name} has no column {name!r}. Its columns are {_listed(table.header)}.")
    if len(found) > 1:
        raise ValueError(f"{table.name} has {len(found)} columns called {name!r}. Rename all but one.")
    return found[0]


def _by_name(table: Table, role: str, free: list[int]) -> list[int]:
    found = [index for index in matches(table.header, *NAMES[role]) if index in free]
    found = [index for index in found if _plain(table.header[index]) == NAMES[role][0]] or found
    return [index for index in found if table.columns[index].filled] or found


def _likely_texts(table: Table, named: list[int], others: list[int]) -> list[int]:
    """A name such as `question` or `comment` is not trusted if most sentences are in another column."""
    if any(_plain(table.header[index]) == "text" for index in named):
        return named
    own = max((table.columns[index].filled for index in named if _is_prose(table.columns[index])), default=0)
    prose = [index for index in others if _is_prose(table.columns[index]) and table.columns[index].filled > 2 * own]
    return named + prose or [index for index in others if _has_words(table.columns[index]) or len(table.columns) == 1]


def _likely_labels(table: Table, others: list[int], texts: int, partly: bool) -> list[int]:
    """Labels recur, unless there is one example a class. Then they are words, in the one other column."""
    columns = {index: column for index in others if len(set((column := table.columns[index]).sample)) > 1}
    columns = {index: column for index, column in columns.items() if not all(map(_DATE.search, column.sample))}
    if partly:
        unfinished = {index: column for index, column in columns.items() if column.filled < texts}
        return [index for index, it in unfinished.items() if _recurs(it) or (_has_words(it) and not _is_prose(it))]
    recurring = [index for index, column in columns.items() if _recurs(column)]
    return recurring or [index for index, column in columns.items() if len(columns) == 1 and _has_words(column)]


def _is_prose(column: Column) -> bool:
    return bool(column.sample) and median(map(word_count, column.sample)) >= 3 and not _recurs(column)


def _has_words(column: Column) -> bool:
    """As opposed to numbers, dates and ids."""
    return 2 * sum(not re.search(r"\d", text) or word_count(text) > 1 for text in column.sample) > len(column.sample)


def _recurs(column: Column) -> bool:
    return len(set(column.sample)) <= 0.75 * len(column.sample)


def _plain(name: str) -> str:
    return re.sub(r"[\s_\u200b\ufeff-]", "", name).casefold()


def _listed(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(repr(name[:40]) for name in names[:30]) + (", ..." if len(names) > 30 else "")


def _described(table: Table, positions: list[int]) -> str:
    """With a cell of each, since a name alone may say little."""
    columns = [table.columns[index] for index in positions[:30]]
    return ", ".join(
        repr(it.name[:40]) + "".join(f" (as in {cell[:30]!r})" for cell in it.sample[:1]) for it in columns
    )
