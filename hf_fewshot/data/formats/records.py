"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TextIO

from ... import limits
from ..cells import ABSENT, Number, to_json
from ..decoding import TextFile
from ..table import Column, Row, Table, distinct_names, gather

_SPACE = re.compile(r"\s*")
_SHAPE = 'expected an object, such as {"text": "..."}'


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {next(key for key in record if keys.count(key) > 1)!r} is in one object twice")
    return record


# Not strict, so that a tab or a line break that was typed into a string is taken as it is.
_DECODER = json.JSONDecoder(parse_float=Number, object_pairs_hook=_object, strict=False)


def read_json(file: TextFile, lines_expected: bool) -> Table:
    """Either kind, whatever the file's name says. Only JSON Lines is read a line at a time."""
    start = list(islice(filter(str.strip, file.lines(limits.DOCUMENT_CHARACTERS)), 2))
    if not start:
        raise ValueError(f"{file.name} is empty.")
    first = start[0].strip()
    if len(start) > 1 and first[0] != "[" and (first[-1] == "}" or (lines_expected and first != "{")):
        return _table(file.name, _lines(file), "line")
    text, values, end = file.read(limits.DOCUMENT_CHARACTERS), [], 0
    while (end := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        with _parsing(file.name):
            value, end = _DECODER.raw_decode(text, end)
        values.append(value)
    return _table(file.name, enumerate(_items(file.name, values[0]) if len(values) == 1 else values, 1), "item")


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
        where = f"{name}, line {line}" if (line := line or getattr(error, "lineno", None)) else name
        raise ValueError(f"{where}: not valid JSON ({getattr(error, 'msg', error)}).") from None


def _items(name: str, document: Any) -> list[Any]:
    """The records, in the shapes that people, web services and pandas give them."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if "text" in document and not isinstance(document["text"], list | dict):
        return [document]
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    lists = [key for key, value in document.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(lists) > 1:
        raise ValueError(f"{name} has several lists of records: {', '.join(map(repr, lists))}. Save one on its own.")
    if lists:
        return document[lists[0]]
    values = list(document.values())
    if values and all(isinstance(value, list) for value in values):
        if not {"text", "texts"} & document.keys() and len(document) > 1:
            return [{"text": text, "label": label} for label, texts in document.items() for text in texts]
        if len(set(map(len, values))) > 1:
            raise ValueError(f"{name}: its lists differ in length, so they cannot be columns.")
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        if not all(key.isdigit() for key in values[0]):
            return [{"key": key} | record if "key" not in record else record for key, record in document.items()]
        rows = dict.fromkeys(key for column in values for key in column)
        return [{key: column.get(row, ABSENT) for key, column in document.items()} for row in rows]
    return [document]


def _table(name: str, records: Iterable[tuple[int, Any]], unit: str) -> Table:
    columns: list[Column] = []

    def rows() -> Iterator[Row]:
        keys: dict[str, None] = {}
        header = None
        for place, record in records:
            if isinstance(record, list) and place == 1 and all(isinstance(key, str) for key in record):
                header = distinct_names(record)
                continue
            if header and isinstance(record, list) and len(record) == len(header):
                record = dict(zip(header, record, strict=True))
            elif record is None or isinstance(record, str):
                record = {"text": record}
            elif not isinstance(record, dict):
                raise ValueError(f"{name}, {unit} {place}: {_SHAPE}.")
            columns.extend(Column(key) for key in record if key not in keys)
            keys.update(dict.fromkeys(record))
            yield Row(place, [record.get(key, ABSENT) for key in keys])

    table = gather(name, columns, rows(), unit)
    if not columns:
        raise ValueError(f"{name} is empty: {_SHAPE}.")
    return table


def write_json_lines(table: Table, file: TextIO) -> None:
    keys = distinct_names(table.header)
    for _, cells in table.rows():
        print(to_json({key: cell for key, cell in zip(keys, cells, strict=True) if cell is not ABSENT}), file=file)
