"""Find the columns that hold the texts and the labels: as the user names them, by their names, or by their content."""

import re
from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

from ..notes import InputError
from .fields import Field, find_fields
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
_GUESSES = {"suggestion", "suggestions", "prediction", "predictions"}  # where annotation tools keep a model's
_DATE = re.compile(r"\d[-/.:]\d+[-/.:]\d")
# A run of letters, or two signs of a script that has no spaces.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|[^\W\d]+")


class Columns(NamedTuple):
    """What the user said about a table. What is left out is found."""

    text: tuple[str, ...] = ()  # several are joined
    pair: str | None = None
    label: tuple[str, ...] = ()  # several hold a label each, or are a class each
    header: bool | None = None  # whether there is one
    encoding: str | None = None  # in place of a guess
    separator: str | None = None  # between a cell's labels, if a text may have several
    header_row: int | None = None  # the line or row that has the names
    header_rows: int | None = None  # how many the header has, with that one
    missing: Sequence[str] | None = None  # what stands for no label, beside a blank
    verbatim: bool = False  # whether no cell is taken for a sign of nothing, or for several labels

    @property
    def names(self) -> list[str]:
        return [*self.text, *filter(None, [self.pair]), *self.label]

    def within(self, table: Table, other: Table) -> "Columns":
        """These names without those that only `other` has, so that two files may name a column differently."""

        def has(own: Table, name: str, role: str) -> bool:
            if matches(own.header, name, name.partition(".")[0]):
                return True
            return name.isdecimal() and int(name) <= len(own.columns) and not matches(own.header, NAMES[role][0])

        def applying(role: str, *names: str) -> tuple[str, ...]:
            return tuple(name for name in names if has(table, name, role) or not has(other, name, role))

        pair = self.pair if self.pair and applying("pair", self.pair) else None
        return self._replace(text=applying("text", *self.text), pair=pair, label=applying("label", *self.label))

    def has_label_column(self, table: Table) -> bool:
        """Whether one is named, or has a usual name and is partly filled."""
        if self.label:
            return True
        texts = max(field.filled for field in self.choose(table, labelled=False).text)
        columns = [field for field in find_fields(table) if not field.path]
        named = (field.as_labels(texts, True, self.missing) for field in _called(columns, *NAMES["label"]))
        return any(0 < column.filled < texts or list in column.types for column in named)

    def choose(self, table: Table, labelled: bool, partly: bool = False) -> "Choice":
        """With `partly`, some of the texts are known to have no label."""
        fields = find_fields(table)
        labels = [name for name in self.label if labelled or len(matches(table.header, name)) == 1]
        given = (self.text, filter(None, [self.pair]), labels)
        text, pair, label = ([named_field(table, fields, name) for name in names] for names in given)
        if len({*text, *pair, *label}) < len([*text, *pair, *label]):
            raise ValueError(f"{table.name}: one column cannot have two roles, as in {_listed(self.names)}.")
        parents = {field.position for field in fields if field.path}
        leaves = [it for it in fields if it.path or it.position not in parents or it.types - {dict, list}]

        def free() -> list[Field]:
            return [field for field in leaves if field not in (*text, *pair, *label)]

        pair = pair or _by_name("pair", _top(free()))
        label = label or _by_name("label", _top(free()))
        text = text or _find_texts(free(), len(fields) == 1)
        if labelled:
            texts, missing = max((field.filled for field in text), default=0), () if self.verbatim else self.missing
            named = [field.as_labels(texts, partly, missing) for field in label]
            others = [] if self.label else [field.as_labels(texts, partly, missing) for field in free()]
            label = named if self.label else _with_names(_find_labels(named, others, texts, partly), others)
        choice = Choice(text, pair, label if labelled else [])
        for role, found in choice._asdict().items():
            if not getattr(self, role):
                _check_found(table, role, found, leaves, is_needed=role == "text" or (role == "label" and labelled))
        return choice


class Choice(NamedTuple):
    text: list[Field]
    pair: list[Field]  # one at most
    label: list[Field]

    def __str__(self) -> str:
        names = {role: [repr(field.name[:80]) for field in fields] for role, fields in self._asdict().items()}
        return ", ".join(f"{role} column {' + '.join(own)}" for role, own in names.items() if own)


def matches(header: Sequence[str], *names: str) -> list[int]:
    wanted = set(map(_plain, names))
    return [index for index, name in enumerate(header) if len(name) < 1000 and _plain(name) in wanted]


def word_count(text: str) -> int:
    """Addresses and codes, which have no spaces, count as one."""
    return len(_WORD.findall(text)) if " " in text or not text.isascii() else int(bool(_WORD.search(text)))


def named_field(table: Table, fields: list[Field], name: str) -> Field:
    """By its name, or else by its number."""
    found = [field for field in fields if field.name == name]
    found = found or [fields[index] for index in matches([field.name for field in fields], name)]
    found = found or [field for field in fields if not field.path and str(field.number) == name.strip()]
    if not found:
        raise ValueError(f"{table.name} has no column {name!r}. Its columns are {_listed(it.name for it in fields)}.")
    if len(found) > 1:
        numbers = " or ".join(str(field.number) for field in found)
        raise ValueError(f"{table.name} has {len(found)} columns called {name!r}. Give its number instead: {numbers}.")
    inner = [field.name for field in fields if field.name.startswith(f"{found[0].name}.")]
    if found[0].types == {dict} and inner:
        raise ValueError(f"In {table.name}, {name!r} holds objects. Name one of their fields: {_listed(inner)}.")
    return found[0]


def _check_found(table: Table, role: str, found: list[Field], choices: list[Field], is_needed: bool) -> None:
    if len(found) > 1:
        doubt = f"In {table.name} the {role} column could be any of {', '.join(map(_described, found[:30]))}."
        advice = f"Choose one{' or more' * (role == 'label')} with --{role}-column, by name or number."
        raise InputError(f"several {role} columns", doubt, advice)
    if is_needed and not found:
        names = _listed(field.name for field in choices)
        doubt = f"Cannot tell which column of {table.name} has the {role}s: its header is {names}."
        if role == "label" and len(choices) == 1:
            raise ValueError(f"{doubt} Add a column 'label'.")
        raise InputError(f"no {role} column", doubt, f"Name it with --{role}-column.")


def _called(fields: list[Field], *names: str) -> list[Field]:
    return [fields[index] for index in matches([field.key for field in fields], *names)]


def _by_name(role: str, fields: list[Field]) -> list[Field]:
    found = _called(fields, NAMES[role][0]) or _called(fields, *NAMES[role])
    return [field for field in found if field.filled] or found


def _top(fields: list[Field]) -> list[Field]:
    return [field for field in fields if not field.path]


def _name_words(field: Field) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", field.name).casefold()))


def _find_texts(fields: list[Field], alone: bool) -> list[Field]:
    """A name such as `question` or `comment` is not trusted if most sentences are in another column."""
    named = _by_name("text", _top(fields))
    if _called(named, "text"):
        return named
    single = [field for field in fields if not field.types & {list, dict}]
    nested = [field for field in single if field.path]
    named, others = named or _called(nested, "text"), [field for field in _top(single) if field not in named]
    own = max((field.filled for field in named if _is_prose(field)), default=0)
    prose = list(filter(_is_prose, nested))
    return (
        named + [field for field in others if _is_prose(field) and field.filled > 2 * own]
        or _by_name("text", nested)
        or [field for field in prose if _name_words(field).intersection(NAMES["text"])]
        or prose
        or [field for field in others if _has_words(field) or alone]
    )


def _find_labels(named: list[Field], others: list[Field], texts: int, partly: bool) -> list[Field]:
    """The likeliest, flat or nested. A name such as `topic` is not trusted over titles, or with no room for labels."""
    if _called(named, "label", "labels"):
        return named
    others = [field for field in others if not (field.path and _name_words(field) & _GUESSES)]
    likely = _likely_labels(others, texts, partly)
    hinted = [field for field in likely if _name_words(field).intersection(NAMES["label"])]
    if not named:
        nested = [field for field in others if field.path and field.filled]
        annotated = [field for field in likely if field.path and _name_words(field) & {"label", "labels"}]
        return _called(nested, "label", "labels", "choices") or annotated or likely or _by_name("label", nested)
    named = [field for field in named if partly and field.filled < texts] or named
    titles = all(not _recurs(field) and 2 * field.filled > texts for field in named)
    if titles or (partly and all(field.filled >= texts for field in named)):
        return hinted or (likely if titles and partly else []) or named
    return named + [field for field in hinted if _has_words(field)]


def check_labels_recur(table: Table, guess: Field, labels: int, classes: int) -> None:
    """Titles and ids must not pass for labels."""
    if not _called([guess], "label", "labels") and labels >= 30 and classes > 0.8 * labels:
        cause = f"{table.name}: {guess.key!r} has {classes} different values in {labels} rows, unlike labels."
        raise InputError("no label column", cause, "Name this or the right column with --label-column.")


def _likely_labels(fields: list[Field], texts: int, partly: bool) -> list[Field]:
    """Labels recur, unless there is one example a class. Then they are words, in the one other column."""
    fields = [field for field in fields if len(set(field.sample)) > 1 and not all(map(_DATE.search, field.sample))]
    if partly:
        return [it for it in fields if it.filled < texts and (_recurs(it) or (_has_words(it) and not _is_prose(it)))]
    return list(filter(_recurs, fields)) or [field for field in fields if len(fields) == 1 and _has_words(field)]


def _with_names(labels: list[Field], others: list[Field]) -> list[Field]:
    """Where numbers have their classes' names beside them, as in `label_text`, the names are the labels."""
    if not labels or labels[0].class_names or any(re.search(r"[^\W\d]", text) for text in labels[0].sample):
        return labels
    names = _called(others, *(labels[0].name + ending for ending in ("text", "name", "names")))
    names = [field for field in names if field.filled >= labels[0].filled][:1]
    return list(dict.fromkeys([*names, *labels[1:]])) if names else labels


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
    return ", ".join(repr(name[:60]) for name in names[:30]) + (", ..." if len(names) > 30 else "")


def _described(field: Field) -> str:
    """With its number and a cell, since a name alone may say little."""
    details = [] if field.path else [f"number {field.number}"]
    details += [f"as in {text[:30]!r}" for text in field.sample[:1]]
    return f"{field.name[:80]!r} ({', '.join(details)})"
