"""The downloads. The table, the report and the classifier all come from the one fit whose guesses the page shows."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..evaluation.grouping import Grouping
from ..evaluation.rendering import save_page
from ..jobs.guesses import Guesses
from ..notes import listening, notify
from ..tables.answers import with_answers
from ..tables.cells import cell_text
from ..tables.labels import all_labels, spelling_key
from ..tables.record import with_checksums
from ..tables.table import Column, Row, Table, cell_types, gather, with_cells
from ..tables.writing import Style, announce, write_table
from .codebook import SEPARATOR, with_codebook
from .labels import Labels
from .pile import in_turn
from .uploads import TABLES, stem
from .work import Work

_FORMATS = ("xlsx", "csv", "tsv", "jsonl", "parquet")
_BY_ENDING = {"json": "jsonl", "jsonl": "jsonl", "ndjson": "jsonl", "parquet": "parquet"}


def formats(work: Work) -> list[str]:
    """The first is the input's own, or the nearest that can be written."""
    table, ending = work.sheet.table, work.name[len(stem(work.name)) + 1 :].lower().removesuffix(".gz")
    if table.workbook:
        own = table.workbook.ending[1:] or "xlsx"
    elif table.delimiter:
        own = "tsv" if table.delimiter == "\t" else "csv"
    else:
        own = _BY_ENDING.get(ending, "csv")
    return list(dict.fromkeys([own, *_FORMATS]))


def write_labelled(work: Work, folder: Path, ending: str, with_guesses: bool) -> Path:
    """The table with `prediction` and `confidence`. A row that has a label gets that one, with no confidence."""
    if ending not in formats(work):
        raise ValueError(f"Choose a format: {', '.join(formats(work))}.")
    table = _labelled(work.labels, _guesses(work) if with_guesses else None)
    table = replace(table, delimiter=";" if table.delimiter == ";" else ",")  # Excel splits a .csv at no other.
    path, style = folder / f"labelled.{ending}", Style(for_excel=ending == "csv")
    with TABLES:
        announce(table, path, style)
        write_table(table, path, style)
        for title in (title for title in work.file.labelled_sheets() if title != work.sheet.title):
            if table.workbook and table.workbook.ending == path.suffix:
                _add_sheet(work, title, path)
            else:
                cause = f"This download has one sheet, and so not your labels in “{title}”."
                notify("other sheets", cause, "Choose that under Reading options, and download it too.")
    return path


def write_report(work: Work, folder: Path, by: str | None) -> Path:
    guesses, path = _guesses(work), folder / "report.html"
    grouping = None if by is None else Grouping.of(by, work.sheet.texts.cells(by))
    save_page(in_turn(guesses.report, work.pile.learner.model, grouping).html(), path)
    return path


def write_codebook(work: Work, folder: Path) -> Path:
    """The commands read it too, as `--descriptions`."""
    columns, path = [Column("label"), Column("description"), Column("key")], folder / "codebook.csv"
    rows = (Row(0, [own.name, own.description, own.key]) for own in work.labels.classes.values())
    write_table(gather(path.name, columns, rows), path, Style(for_excel=True))
    return path


def write_classifier(work: Work, folder: Path, include_examples: bool) -> Path:
    classifier = _guesses(work).classifier
    in_turn(lambda: classifier.save_pretrained(folder / "classifier", include_examples=include_examples))
    return Path(shutil.make_archive(str(folder / "classifier"), "zip", folder, "classifier"))


def _guesses(work: Work) -> Guesses:
    if not work.labels.task.can_guess:
        raise ValueError("There are no guesses yet. Label some rows first: it takes at least two classes.")
    forecast = work.pile.current_forecast
    if forecast is None:
        raise ValueError("The guesses are not up to date with the labels yet. Try again when they are.")
    return forecast.guesses


def _add_sheet(work: Work, title: str, path: Path) -> None:
    """Its labels go into the copy of the workbook. Only the sheet that is shown has guesses."""
    with listening(lambda _: None):
        table = _labelled(work.labels_of(title), None)
    write_table(replace(table, workbook=table.workbook and table.workbook._replace(content=path.read_bytes())), path)


def _labelled(labels: Labels, guesses: Guesses | None) -> Table:
    table = with_answers([guesses.answers() if guesses else labels.task.job.answers()], SEPARATOR)
    table = _with_label_column(table, labels)
    return with_checksums(with_codebook(table, labels.sheet.texts.places, labels.classes.values(), labels.several))


def _with_label_column(table: Table, labels: Labels) -> Table:
    """The file's own labels as they are now, so that none contradicts the page. Its blank cells stay blank."""
    job, sheet = labels.task.job, labels.sheet
    old = job.texts.by_row(job.corrections.in_column) if job.corrections.column_counts else {}
    changed = {row: job.labels.get(row) for row in old if _spellings(old[row]) != _spellings(job.labels.get(row))}
    if not changed:
        return table
    (field,) = job.corrections.column
    are_codes = any(isinstance(it, list) and int in map(type, it) for it in job.corrections.in_column.values())
    if field.path or field.class_names or are_codes:
        notify("label column", f"{field.name!r} stays as it was. The labels that you see are in 'prediction'.")
        return table

    def cell(label: Any) -> Any:
        if list in field.types:
            return label if label is None else all_labels([label])
        return SEPARATOR.join(map(cell_text, label)) if isinstance(label, list) else label

    cells = {job.texts.places[row]: cell(label) for row, label in changed.items()}
    columns = list(table.columns)
    position = sheet.output.own_row(Row(0, list(range(len(columns))))).cells[field.position]
    types = columns[position].types | cell_types(cells.values())
    columns[position] = replace(columns[position], types=types, arrow_field=None, added=True)

    def relabelled(row: Row) -> list[Any]:
        return [*row.cells[:position], cells.get(row.place, row.cells[position]), *row.cells[position + 1 :]]

    return with_cells(table, columns, relabelled)


def _spellings(label: Any) -> set[str]:
    return set() if label is None else set(map(spelling_key, all_labels([label])))
