"""Which rows a visitor is looking for, and in what order."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ..tables.cells import shortened
from .labels import Known, Labels
from .pile import Pile

CELL_WIDTH = 300  # of a cell that is shown beside a text
_PROPOSED = 400  # rows have random ones among them. Each further page is asked for anew.


@dataclass(frozen=True)
class Query:
    search: str = ""
    by: Literal["words", "meaning"] = "words"
    like: int | None = None  # the place of a row, for more like it
    more: str | None = None  # the id of a class, for more like its examples
    show: Literal["all", "unlabelled", "labelled", "suspects"] = "all"
    label: str | None = None  # the id of a class that is given or guessed
    least: float | None = None  # confidence
    below: float | None = None
    cells: dict[str, str] = field(default_factory=dict)  # what the columns that are shown must hold
    order: Literal["suggested", "confident", "file", "random"] = "suggested"


def find_rows(labels: Labels, pile: Pile, query: Query) -> dict[str, Any]:
    """Their `places`, the `basis` of their order, and the places of those that were mixed in as `random` ones."""
    job, forecast, basis = labels.task.job, pile.forecast, pile.basis
    confidence = np.where(job.unlabelled, forecast.guesses.confidence if forecast else np.nan, np.nan)
    kept, likeness = _kept(labels, pile, query, confidence), _likeness(labels, pile, query)
    first, random = [], []
    if likeness is not None:
        first = np.argsort(-likeness, kind="stable").tolist()
    elif query.order == "random":
        basis, first = "random", [*sorted(job.shown.difference(job.known)), *job.next_random(len(kept))]
        kept &= np.isin(np.arange(len(kept)), first)
    elif query.order == "confident":
        first = np.argsort(-confidence, kind="stable").tolist()
    elif query.order == "suggested" and forecast:
        doubtful = [row for row in forecast.guesses.doubtful.tolist() if row not in job.labels]
        is_whole = kept[job.unlabelled].all()
        proposals = job.next_rows(doubtful, min(_PROPOSED, len(doubtful))) if is_whole else []
        random = [job.texts.places[row] for row, is_random in proposals if is_random]
        first = [*(row for row, _ in proposals), *doubtful, *np.flatnonzero(job.unlabelled).tolist()]
    elif query.order == "suggested":
        first = list(pile.batch)
    places = [job.texts.places[row] for row in dict.fromkeys([*first, *range(len(kept))]) if kept[row]]
    return {"basis": basis, "places": places, "random": random}


def _kept(labels: Labels, pile: Pile, query: Query, confidence: np.ndarray) -> np.ndarray:
    """Whether each row passes the filters."""
    sheet, forecast, unlabelled = labels.sheet, pile.forecast, labels.task.job.unlabelled
    rows = np.arange(len(unlabelled))
    kept = sheet.matching(query.search if query.by == "words" else "")
    if query.show != "all":
        kept &= unlabelled if query.show == "unlabelled" else ~unlabelled
    if query.show == "suspects":
        kept &= np.isin(rows, list(pile.suspects))
    if query.label is not None:
        id_ = labels.find(Known(query.label))
        guessed = forecast.guessed_as(id_) & unlabelled if forecast else False
        kept &= np.isin(rows, labels.rows_of(id_)) | guessed
    if query.least is not None:
        kept &= confidence >= query.least
    if query.below is not None:
        kept &= confidence < query.below
    for column in query.cells.keys() & sheet.cells.keys():
        kept &= [shortened(cell, CELL_WIDTH) == query.cells[column] for cell in sheet.cells[column]]
    return kept


def _likeness(labels: Labels, pile: Pile, query: Query) -> np.ndarray | None:
    """Each row's, if the query is for rows like something."""
    if query.by == "meaning" and query.search.strip():
        return pile.likeness(query=query.search)
    if query.like is not None:
        row = labels.sheet.row(query.like)
        likeness = pile.likeness([row])
        likeness[row] = np.inf
        return likeness
    if query.more is not None:
        id_ = labels.find(Known(query.more))
        own, examples = labels.classes[id_], labels.rows_of(id_)
        others = [row for row, label in labels.by_row.items() if id_ not in label]
        return pile.likeness(examples, others, query="" if examples else own.description or own.name)
    return None
