"""What the browser is told about an open file. It goes as JSON, and the page shows every string of it as text."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from ..evaluation.sampling import FEWEST
from ..tables.cells import shortened
from .codebook import Class, Label
from .downloads import formats
from .labels import Labels
from .listing import CELL_WIDTH
from .pile import Estimates, Forecast
from .uploads import Reading
from .work import Work
from .workfile import Step

_SHOWN_CHARACTERS, _NOTES = 5000, 8
_LIKELIEST = 6  # the classes that are shown for each row

Json = dict[str, Any]


def view(work: Work, places: Iterable[int], tab: str) -> Json:
    """Guesses and figures are those of the last labels that were learned, until the stage is "ready"."""
    settings = work.settings
    known = {"name": work.name, "revision": settings.revision, "reading": asdict(Reading(**settings.reading))}
    if work.problem:
        return known | {"problem": work.problem}
    sheet, labels, pile, offer = work.sheet, work.labels, work.pile, work.offer()
    progress = pile.progress  # It is read first, so that what follows is no older than it says.
    is_stuck = progress.stage in ("failed", "paused")  # Figures of older labels would then stay.
    forecast, estimates = (None, None) if is_stuck or not pile.forecast else (pile.forecast, pile.estimates)
    steps = {it: work.file.steps(sheet.title, tab, it) for it in ("undo", "redo")}
    return known | {
        "sheet": sheet.title,
        "size": work.size,
        "labelled": len(labels.by_row),
        "several": labels.several,
        "classes": _classes(labels, forecast, estimates),
        "canGuess": labels.task.can_guess,
        "figures": estimates and _figures(estimates),
        "classPrior": settings.class_prior,
        "progress": progress._asdict(),
        "basis": pile.basis,
        "steps": {direction: [_effect(labels, step) for step in own] for direction, own in steps.items()},
        "token": work.file.last_token(),
        "question": sheet.question and sheet.question._asdict(),
        "offer": offer and {"name": offer.source, "rows": len(offer.labels)},
        "unscored": sheet.unscored if settings.vouched is None else 0,
        "notes": [shortened(note, 2000) for note in [*work.notes[:_NOTES], *pile.notes[:_NOTES]]],
        "formats": formats(work),
        "columns": sheet.columns,
        "shown": list(sheet.filters.items()),
        "rows": [_row(work, row) for row in sheet.texts.rows(places)],
    }


def _classes(labels: Labels, forecast: Forecast | None, estimates: Estimates | None) -> list[Json]:
    """Each has its estimated `share` or, with no random rows, the number of `rows` that got it."""
    shares = {id_: share._asdict() for id_, share in estimates.shares.items()} if estimates else {}
    counts = forecast.task.by_id(forecast.guesses.counts) if forecast and not shares else None
    classes = []
    for id_, own in labels.classes.items():
        figures = {"examples": labels.sizes[id_], "rows": counts and counts.get(id_, 0), "share": shares.get(id_)}
        classes.append({"id": id_, **own._asdict(), **figures})
    return classes


def _figures(estimates: Estimates) -> Json:
    found = estimates.agreement
    return {
        "checked": found.size if found else 0,
        "skipped": estimates.skipped,
        "needed": FEWEST,
        "accuracy": found and found.accuracy._asdict(),
        "kappa": found and found.kappa and found.kappa._asdict(),
    }


def _effect(labels: Labels, step: Step) -> Json:
    """As `static/pending.js` has one."""

    def label(place: int, cell: str | None) -> Label:
        row = labels.sheet.texts.row(place)
        in_file = None if row is None else labels.sheet.labels.get(row)
        given = json.loads(cell) if cell else in_file
        return given and [labels.codebook.find(it) or it for it in given]

    def entry(cell: str | None) -> Json | None:
        return Class(*json.loads(cell))._asdict() if cell else None

    return {
        "summary": step.summary,
        "labels": [(place, label(place, before), label(place, after)) for place, before, after in step.labels],
        "classes": [(id_, entry(before), entry(after)) for id_, before, after in step.classes],
    }


def _row(work: Work, row: int) -> Json:
    pile, sheet, label = work.pile, work.sheet, work.labels.by_row.get(row)
    forecast, group, text = pile.forecast, pile.batch.get(row), sheet.texts.all[row]
    guessed = forecast if label is None else None
    return {
        "place": sheet.texts.places[row],
        "number": sheet.number(row),
        "texts": [shortened(part, _SHOWN_CHARACTERS) for part in ([text] if isinstance(text, str) else text)],
        "cells": [(column, shortened(cells[row], CELL_WIDTH)) for column, cells in sheet.cells.items()],
        "label": label,
        "guess": guessed and guessed.task.ids_of(guessed.guesses.labels.item(row)),
        "confidence": guessed and guessed.guesses.confidence.item(row),
        "likeliest": list(forecast.task.by_id(forecast.guesses.likeliest(row, _LIKELIEST))) if forecast else [],
        "looksLike": pile.suspects.get(row),
        "group": group and {"size": group.size, "words": group.words},
    }
