"""Read CSV, TSV and JSON Lines, gzipped or not."""

import io
import json
from pathlib import Path
from typing import Any

from .columns import Columns
from .decoding import is_gzipped, read_text
from .delimited import read_delimited
from .table import ABSENT, Number, Table, file_format


def read_table(path: Path, columns: Columns) -> Table:
    """Read a file. The names of the wanted `columns` settle its delimiter and header where those are in doubt."""
    kind = file_format(path.with_suffix("") if is_gzipped(path) else path)
    text = read_text(path)
    table = read_json_lines(path, text) if kind == "jsonl" else read_delimited(path, text, columns)
    if not table.columns:
        raise ValueError(f"{path} is empty.")
    return table


def read_json_lines(path: Path, text: str) -> Table:
    records: dict[int, dict[str, Any]] = {}
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        try:
            records[number] = json.loads(line, parse_float=Number)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", error)
            raise ValueError(
                f"{path}, line {number}: not valid JSON ({reason}). Put one object on each line."
            ) from None
        if not isinstance(records[number], dict):
            raise ValueError(f'{path}, line {number}: expected one object, such as {{"text": "..."}}.')
    columns = list(dict.fromkeys(key for record in records.values() for key in record))
    rows = [[record.get(column, ABSENT) for column in columns] for record in records.values()]
    return Table(path, columns, rows, list(records))
