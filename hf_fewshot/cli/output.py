"""What a command puts out: its table, to a file, a pipe or a terminal, and its notes on the classes."""

import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..jobs.guesses import Guesses
from ..jobs.learner import Lesson
from ..tables.cells import cell_text, shortened
from ..tables.labels import all_labels
from ..tables.record import holds_records, with_checksums
from ..tables.table import Table, selected
from ..tables.writing import Style, write_csv, write_table
from .messages import note, printable

HOW_TO_ESTIMATE = (
    "For estimates with intervals, run `hf-fewshot suggest` on these texts with --random --count 100 -o check.xlsx, "
    "label those rows, and add --sample check.xlsx to this command."
)

_DOUBTFUL = 0.6  # a confidence
_SHOWN_CLASSES, _NAME_WIDTH, _CELL_WIDTH = 20, 40, 200


def put_out(table: Table, output: Path | None, style: Style) -> None:
    """A terminal gets no record."""
    if output is not None:
        write_table(with_checksums(table), output, style)
        note(f"Wrote {table.size} rows to {output}.")
    elif sys.stdout.isatty():
        table = selected(table, [at for at, column in enumerate(table.columns) if not holds_records(column)])
        print_table(table.header, (row.cells for row in table.rows()))
    else:
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")  # type: ignore[union-attr]
        write_csv(with_checksums(table), sys.stdout, style)


def print_table(header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """Markup and escape codes in it do nothing."""
    from rich import box, console, table, text

    grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False)
    for name in header:
        grid.add_column(text.Text(_shown(name, _CELL_WIDTH)), overflow="fold")
    for row in rows:
        grid.add_row(*(text.Text(_shown(cell, _CELL_WIDTH)) for cell in row))
    console.Console().print(grid)


def show_classes(lesson: Lesson, title: str = "Examples by class") -> None:
    """A wrong column or a stray header is seen here at once."""
    counts = Counter(dict.fromkeys(lesson.classes(), 0))
    counts.update(all_labels(lesson.examples.labels))
    shown = [f"{_shown(label)} ({count:,})" for label, count in counts.most_common()]
    hidden = len(shown) - _SHOWN_CLASSES
    if hidden > 0:  # The rarest are the likeliest mistakes, so they are shown too.
        shown[_SHOWN_CLASSES - 5 : -5] = [f"[{hidden:,} more]"]
    note(f"{title}: {', '.join(shown)}.")


def show_blanks(guesses: Guesses) -> None:
    """The rows that got no label."""
    job = guesses.job
    if job.table.size > len(job.texts):
        note(f"{job.table.name}: rows with no text get no prediction: {job.table.size - len(job.texts)}.")
    if guesses.extras.review:
        left = (guesses.doubts[job.unlabelled] != "").sum()
        note(f"Rows left for review{f' of {job.question!r}' if job.question else ''}: {left}.")


def show_counts(guesses: Guesses) -> None:
    """With estimates if there are random rows, unless tuned adapters know those."""
    job, counts = guesses.job, guesses.counts
    confidence = guesses.confidence[job.unlabelled]
    if not len(confidence):
        return
    examples = Counter(all_labels(job.lesson.examples.labels))
    estimates = guesses.coding.counts() if job.drawn and not guesses.classifier.fitted_.encoder.config.tuned else {}
    lines = [[_shown(job.question) or "class", "examples", "rows with this label"]]
    lines[0] += ["estimated", "95% interval"] if estimates else []
    for label, count in counts.most_common(_SHOWN_CLASSES):
        lines.append([_shown(label), f"{examples[label]:,}", f"{count:,}"])
        if estimates:
            estimate, low, high = estimates[label]
            lines[-1] += [f"{estimate:,}", f"{low:,} to {high:,}"]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, *numbers in lines:
        note("   ".join([name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])]))
    if len(counts) > _SHOWN_CLASSES:
        note(f"[{len(counts) - _SHOWN_CLASSES:,} smaller classes]")
    if estimates:
        checked = guesses.coding.checked
        note(f"The estimates rest on {checked:,} random rows. `hf-fewshot report` gives the accuracy too.")
    elif job.drawn:
        note("The adapters were tuned on the random rows, so those give no estimate here. Use `hf-fewshot report`.")
    else:
        note(f"These counts include the classifier's mistakes. {HOW_TO_ESTIMATE}")
    doubtful = (confidence < _DOUBTFUL).sum()
    note(f"Doubtful rows, with a confidence below {_DOUBTFUL}: {doubtful:,} of {len(confidence):,}.")


def _shown(cell: Any, width: int = _NAME_WIDTH) -> str:
    return printable(shortened(cell_text(cell), width))
