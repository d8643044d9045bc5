"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from statistics import median
from typing import Any, TextIO

from ... import limits
from ...notes import notify
from ..cells import ABSENT, Number, to_json
from ..columns import NAMES, Columns, matches, word_count
from ..decoding import TextFile
from ..fields import DEEPEST
from ..grid import grid_table
from ..header import SAMPLE_ROWS
from ..table import SAMPLE_CHARACTERS, Column, Row, Table, distinct_names, gather

_WRAPPERS = {"data", "items", "records", "results", "rows"}  # beside which a service may put a `message` of its own
_SPACE = re.compile(r"\s*")
_SHAPE = 'expected an object, such as {"text": "..."}'


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {next(key for key in record if keys.count(key) > 1)!r} is in one object twice")
    return record


# Not strict, so that a tab or a line break that was typed into a string is taken as it is.
_DECODER = json.JSONDecoder(parse_float=Number, object_pairs_hook=_object, strict=False)


def read_json(file: TextFile, columns: Columns, lines_expected: bool) -> Table:
    """Either kind, whatever the file's name says. Only JSON Lines is read a line at a time."""
    start = list(islice(filter(str.strip, file.lines(limits.DOCUMENT_CHARACTERS)), 2))
    if not start:
        raise ValueError(f"{file.name} is empty.")
    first = start[0].strip()
    whole = first[0] + first[-1] in ("{}", "[]") and not start[-1].lstrip().startswith((",", "]"))
    if (whole and len(start) > 1) or (lines_expected and first[0] != "[" and first != "{"):
        return _table(file.name, _lines(file), columns, "line")
    text, values, end = file.read(limits.DOCUMENT_CHARACTERS), [], 0
    while (end := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        with _parsing(file.name):
            value, end = _DECODER.raw_decode(text, end)
        values.append(value)
    items = _items(file.name, values[0]) if len(values) == 1 else values
    return _table(file.name, enumerate(items, 1), columns, "item")


def _lines(file: TextFile) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            with _parsing(file.name, number):
                value = _DECODER.decode(line.strip())
            yield number, value


@contextmanager
def _parsing(name: str, line: int | None = None) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        line = line or getattr(error, "lineno", None)
        where = f"{name}, line {line}" if line else name
        raise ValueError(f"{where}: not valid JSON ({getattr(error, 'msg', error)}).") from None


def _items(name: str, document: Any) -> list[Any]:
    """The records, in the shapes that people, web services and pandas give them."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    single = [key for key, value in document.items() if isinstance(value, str)]
    is_wrapper = document.keys() & _WRAPPERS or _most_texts(document) > 1
    if matches(single, "text") or (matches(single, *NAMES["text"]) and not is_wrapper):
        return [document]
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        keys = distinct_names(list(map(str, document["columns"])))
        return [dict(zip(keys, row, strict=False)) if isinstance(row, list) else row for row in document["data"]]
    lists = [key for key, value in document.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    objects = {key: set(value) for key, value in document.items() if isinstance(value, dict)}
    are_records = len(objects) == len(document) > 1 and set.intersection(*objects.values())
    inner = [key for key in (*lists, *objects) if not are_records and _most_texts(document[key])] or lists
    if len(inner) > 1:
        raise ValueError(f"{name} has several lists of records: {', '.join(map(repr, inner))}. Save one on its own.")
    if inner:
        return _items(name, document[inner[0]])
    if columns := {key: value for key, value in document.items() if isinstance(value, list)}:
        if _are_classes(columns):
            notify("layout", f"{name}: each key is read as a label, with its list as the texts.")
            return [{"text": text, "label": label} for label, texts in columns.items() for text in texts]
        if len(set(map(len, columns.values()))) > 1:
            raise ValueError(f"{name}: its lists differ in length, so they cannot be columns.")
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    values = list(document.values())
    if values and all(isinstance(value, dict) for value in values):
        if not all(key.isdigit() for key in values[0]):
            return [{"key": key} | record if "key" not in record else record for key, record in document.items()]
        rows = dict.fromkeys(key for column in values for key in column)
        return [{key: column.get(row, ABSENT) for key, column in document.items()} for row in rows]
    return [document]


def _most_texts(value: Any, depth: int = DEEPEST) -> int:
    """The length of the longest list with sentences in it, however deep it lies in objects."""
    if isinstance(value, dict) and depth:
        return max((_most_texts(item, depth - 1) for item in value.values()), default=0)
    return len(value) if isinstance(value, list) and _has_sentence(value[:SAMPLE_ROWS]) else 0


def _has_sentence(value: Any, depth: int = DEEPEST) -> bool:
    if isinstance(value, dict | list) and depth:
        return any(_has_sentence(item, depth - 1) for item in (value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and word_count(value[:SAMPLE_CHARACTERS]) > 2


def _are_classes(lists: dict[str, list[Any]]) -> bool:
    """As opposed to columns, which are equally long, and of which some have a known name or hold no texts."""
    if len(lists) < 2 or not all(isinstance(text, str) for texts in lists.values() for text in texts):
        return False
    if len(set(map(len, lists.values()))) > 1:
        return not matches(list(lists), "text", "texts")
    wordy = all(texts and median(map(word_count, texts[:100])) > 1 for texts in lists.values())
    return wordy and not matches(list(lists), *NAMES["text"], *NAMES["pair"], "label", "labels")


def _table(name: str, records: Iterator[tuple[int, Any]], wanted: Columns, unit: str) -> Table:
    """The records are objects or strings, or else all lists, which are read as the rows of a sheet."""
    sample, columns = list(islice(records, SAMPLE_ROWS)), list[Column]()

    def checked(kinds: Any) -> Iterator[Row]:
        for place, record in chain(sample, records):
            if not isinstance(record, kinds):
                raise ValueError(f"{name}, {unit} {place}: {_SHAPE if kinds is not list else 'expected a list'}.")
            yield Row(place, record)

    def rows() -> Iterator[Row]:
        keys: dict[str, None] = {}
        for place, given in checked(dict | str | None):
            record = given if isinstance(given, dict) else {"text": given}
            columns.extend(Column(key) for key in record if key not in keys)
            keys.update(dict.fromkeys(record))
            yield Row(place, [record.get(key, ABSENT) for key in keys])

    if sample and isinstance(sample[0][1], list):
        first = [Row(place, record) for place, record in sample if isinstance(record, list)]
        return grid_table(name, first, wanted, checked(list), unit)
    table = gather(name, columns, rows(), unit)
    if not columns:
        raise ValueError(f"{name} is empty: {_SHAPE}.")
    return table


def write_json_lines(table: Table, file: TextIO) -> None:
    keys = distinct_names(table.header)
    for _, cells in table.rows():
        print(to_json({key: cell for key, cell in zip(keys, cells, strict=True) if cell is not ABSENT}), file=file)
