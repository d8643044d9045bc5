"""Parquet files, and datasets on the Hub."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import accumulate
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ... import limits
from ...notes import InputError
from ..cells import cell_text, cell_value
from ..table import Column, Row, Table, distinct_names, gather

_BATCH_ROWS = 64  # Few, since cells may be long.
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_TYPES = {
    frozenset(types): arrow_type
    for *types, arrow_type in [
        (bool, pa.bool_()),
        (int, pa.int64()),
        (float, pa.float64()),
        (int, float, pa.float64()),
        (date, pa.date32()),
        (datetime, pa.timestamp("us")),
        (time, pa.time64("us")),
        (timedelta, pa.duration("us")),
    ]
}


def read_parquet(name: str, file: IO[bytes]) -> Table:
    try:
        if any(size > limits.UNPACKED_BYTES for size in unpacked_sizes(file)):
            raise ValueError(f"{name} unpacks to more than {limits.UNPACKED_BYTES:,} bytes, which is the limit.")
        parquet = pq.ParquetFile(file)
        return _table(name, parquet.schema_arrow, parquet.iter_batches(_BATCH_ROWS))
    except (pa.ArrowException, UnicodeDecodeError, OverflowError, OSError) as error:
        if getattr(error, "errno", None):  # The disk's fault, and not the file's.
            raise
        raise ValueError(f"{name} is damaged, or is not a Parquet file: {error}") from error


def unpacked_sizes(file: IO[bytes]) -> Iterator[int]:
    """Ever better lower bounds on the bytes of a file's values. A text that repeats is not copied to count it."""
    metadata = pq.read_metadata(file)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    yield sum(chunk.total_uncompressed_size for chunk in chunks)
    widths = {column.path: column.length or 4 for column in metadata.schema}
    yield (fixed := sum(chunk.num_values * widths[chunk.path_in_schema] for chunk in chunks))
    texts = {chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
    texts -= {chunk.path_in_schema for chunk in chunks if any("DELTA" in name for name in chunk.encodings)}
    batches = pq.ParquetFile(file, read_dictionary=list(texts)).iter_batches(4 * _BATCH_ROWS)
    yield from accumulate((sum(map(_text_bytes, batch.columns)) for batch in batches), initial=fixed)


def _text_bytes(array: Any) -> int:
    if pa.types.is_dictionary(array.type) and array.type.value_type in _TEXT_TYPES:
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_text_bytes, array.flatten()))
    if pa.types.is_nested(array.type):
        return _text_bytes(array.values)
    return array.nbytes if array.type in _TEXT_TYPES else 0


def load_splits(name: str) -> dict[str, Any]:
    """The splits of `owner/name` or `owner/name:subset`."""
    import datasets

    try:
        return datasets.load_dataset(*name.split(":", 1))
    except (OSError, RuntimeError, ValueError) as error:
        raise ValueError(
            f"'{name}' is not a file, and cannot be loaded as a dataset from the Hugging Face Hub: {error}"
        ) from error


def read_dataset(name: str, splits: dict[str, Any], split: str | None, usual_split: str) -> Table:
    """Without a `split`: the only one, or else the usual one."""
    chosen = split or (next(iter(splits)) if len(splits) == 1 else usual_split)
    if chosen not in splits:
        cause = f"'{name}' has no split {chosen!r}, only {', '.join(map(repr, splits))}."
        raise InputError("split", cause, "Choose one with --split.")
    data = splits[chosen].with_format("arrow")
    return _table(f"{name} [{chosen}]", data.features.arrow_schema, data.iter(_BATCH_ROWS))


def _table(name: str, schema: pa.Schema, batches: Iterable[Any]) -> Table:
    class_names, metadata = _class_names(schema), dict(schema.metadata or {})
    columns = [Column(field.name, field, class_names.get(field.name)) for field in schema]
    ids: list[range] = []
    with suppress(KeyError, TypeError, ValueError):  # pandas keeps evenly spaced ids as a rule, and not as a column.
        (index,) = (pandas := json.loads(metadata[b"pandas"]))["index_columns"]
        if index["name"] is not None or (index["start"], index["step"]) != (0, 1):
            ids.append(range(index["start"], index["stop"], index["step"]))
            columns.insert(0, Column(str(index["name"] or "index")))
            metadata[b"pandas"] = json.dumps(pandas | {"index_columns": []}).encode()

    def rows() -> Iterator[Row]:
        cells = (row for batch in batches for row in zip(*(it.to_pylist() for it in batch.columns), strict=True))
        for number, row in enumerate(cells):
            yield Row(number + 1, [*(own.start + number * own.step for own in ids), *row])

    return replace(gather(name, columns, rows(), "row"), arrow_metadata=metadata)


def _class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """`datasets` keeps those of each column of `ClassLabel`s, or of lists of them, with the schema."""
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        features = {key: it[0] if isinstance(it, list) else it.get("feature", it) for key, it in features.items()}
        labels = {key: it for key, it in features.items() if isinstance(it, dict) and it.get("_type") == "ClassLabel"}
        return {key: list(map(str, feature["names"])) for key, feature in labels.items()}
    return {}


def write_parquet(table: Table, path: Path) -> None:
    """A column keeps its type if its values have one, and is otherwise text."""
    fields = [
        (column.arrow_field or pa.field("", _TYPES.get(frozenset(column.types), pa.string()))).with_name(name)
        for name, column in zip(distinct_names(table.header), table.columns, strict=True)
    ]
    schema = pa.schema(fields, table.arrow_metadata)
    with pq.ParquetWriter(path, schema) as writer:
        for chunk in table.chunks():
            columns = zip(*(row.cells for row in chunk), strict=True)
            writer.write_batch(pa.record_batch(list(map(_array, columns, schema.types)), schema=schema))


def _array(cells: Iterable[Any], arrow_type: Any) -> Any:
    if arrow_type != pa.string():
        return pa.array(map(cell_value, cells), arrow_type)
    # A lone surrogate, which JSON can hold and UTF-8 cannot, goes out as its JSON escape.
    texts = (None if cell_value(cell) is None else cell_text(cell).encode(errors="backslashreplace") for cell in cells)
    return pa.array(list(texts), arrow_type)
