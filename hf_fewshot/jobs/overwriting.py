"""Refuse, before any work, to replace what a person may have typed."""

import json
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

from ..core.texts import Text
from ..evaluation.rendering import is_report
from ..hub.filenames import EXAMPLES_FILE
from ..hub.staging import whole_checkpoint
from ..notes import listening
from ..tables.cells import cell_text
from ..tables.columns import Columns
from ..tables.outputs import Output, read_output
from ..tables.record import RECORD, Record, changed_rows, holds_records, read_record, text_checksum
from ..tables.table import Table
from .job import Job


def check_table_replaceable(path: Path | None, source: Output, jobs: Sequence[Job] = ()) -> None:
    """It must be an output of ours that nobody has changed, with no corrections but those of the `source`."""
    if path is None or not path.is_file() or not path.stat().st_size:
        return
    kept = {text_checksum(text) for job in jobs for text in job.corrections.texts.values()}
    kept |= {text_checksum(text) for job in jobs for text in job.texts.at(job.labels)}
    kept |= {record["text"] for record in _corrected(source)}
    outputs = list(_outputs_in(path, source.whole))
    if not outputs:
        raise _refusal(path, "has no record that hf-fewshot wrote it, and may hold someone's work")
    for output in outputs:
        changed = next(changed_rows(output.whole), None)
        if changed:
            raise _refusal(path, f"was changed since it was written, first in {output.whole.unit} {changed.place}")
        if any(record["text"] not in kept for record in _corrected(output)):
            raise _refusal(path, f"holds corrections that {source.whole.name} lacks")


def check_report_replaceable(path: Path) -> None:
    if path.is_file() and path.stat().st_size and not is_report(path.read_bytes()):
        raise _refusal(path, "is not a report of hf-fewshot, and may hold someone's work")


def check_examples_replaceable(folder: Path, kept: Iterable[tuple[Text, Any]], advice: str = "") -> None:
    """The classifier in `folder` must have no saved examples but those that will be `kept` in it."""
    lost = set(map(_example_key, saved_examples(folder))) - set(map(_example_key, kept))
    if lost:
        raise _refusal(folder, f"has a classifier with saved examples that would be deleted: {len(lost)}", advice)


def saved_examples(folder: Path) -> Iterator[tuple[Text, Any]]:
    """A damaged line counts as one that is nowhere else."""
    path = whole_checkpoint(folder.expanduser()) / EXAMPLES_FILE
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        try:
            row = json.loads(line)
            if "description" not in row:
                yield (row["text"], row["text_pair"]) if "text_pair" in row else row["text"], row["label"]
        except (ValueError, KeyError, TypeError):
            yield repr(line), None


def _example_key(example: tuple[Text, Any]) -> tuple[str, frozenset[str]]:
    text, label = example
    return cell_text(text), frozenset(map(cell_text, label if isinstance(label, list) else [label]))


def _refusal(path: Path, cause: str, advice: str = "") -> ValueError:
    return ValueError(f"{path} {cause}. {advice}Choose another name, or give --overwrite to replace it.")


def _corrected(output: Output) -> Iterator[Record]:
    positions = [block.positions[RECORD] for block in output.blocks if block.has_record]
    records = (read_record(row.cells[at]) for row in (output.whole.rows() if positions else ()) for at in positions)
    return (record for record in records if record.get("typed") and "text" in record)


def _outputs_in(path: Path, source: Table) -> Iterator[Output]:
    """The tables of this file that have records. A workbook's other sheets must have come from the `source`."""
    sheets = _sheets(path.read_bytes()) if path.suffix.lower() in (".xlsx", ".xlsm") else {}
    given = _sheets(source.workbook.content) if source.workbook else {}
    for title in sheets or [None]:
        is_copy = title in given and sheets[title] == given[title]
        if is_copy and source.workbook and title != source.workbook.title:
            continue
        output = _recorded(path, title)
        if output:
            yield output
        elif len(sheets) > 1 and title not in given and sheets[title]:
            raise _refusal(path, f"has a sheet {title!r}, which {source.name} lacks")


def _recorded(path: Path, sheet: str | None) -> Output | None:
    try:
        with listening(lambda _: None):
            output = read_output(path, Columns(), sheet)
    except ValueError:
        return None
    return output if any(map(holds_records, output.whole.columns)) else None


def _sheets(content: bytes) -> dict[str | None, list[list[Any]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(BytesIO(content))
        return {title: book.get_sheet_by_name(title).to_python() for title in book.sheet_names}
    except CalamineError:
        return {}
