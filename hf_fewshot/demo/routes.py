"""The page's routes. They are for the page alone, and may change with it.

Each needs a key in a header, which another site can neither know nor make a browser send.
"""

import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

import fastapi
from fastapi import APIRouter, Body, Depends, Header, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from ..tables.labels import all_labels, spelling_key
from . import downloads
from .codebook import Class, read_codebook
from .labels import Labels, Reference
from .listing import Query, find_rows
from .messages import noting, worded
from .uploads import DESCRIPTION_CHARACTERS, TABLES, Reading, check_limit, choices, stem
from .view import view
from .visitors import GUEST_HOURS, Visitor, Visitors
from .work import Work
from .workfile import Change

SAMPLE = Path(__file__).with_name("sample.csv")
_KEY = "^[0-9a-f]{32}$"

routes = APIRouter(prefix="/api")


class _Json(JSONResponse):
    """In ASCII, since a file's names and notes can hold lone surrogates."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False).encode()


async def refusal(_: Request, error: Exception) -> Response:
    """The browser tries a change again after a status of 500 or more, and drops it after any other."""
    if isinstance(error, FileNotFoundError):
        return _Json({"detail": "This file is not here any more."}, 404)
    if isinstance(error, OSError):
        return _Json({"detail": f"The server cannot use its disk: {error.strerror or error}."}, 503)
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        return _Json({"detail": f"{fault['loc'][-1]}: {fault['msg']}."}, 422)
    return _Json({"detail": worded(error)}, 400)


def _visitors(request: Request) -> Visitors:
    return request.app.state.visitors


Everyone = Annotated[Visitors, Depends(_visitors)]


def _visitor(visitors: Everyone, x_key: Annotated[str, Header(pattern=_KEY)]) -> Visitor:
    return visitors.find(x_key)


Caller = Annotated[Visitor, Depends(_visitor)]
FileId = Annotated[str, fastapi.Path(pattern="^[0-9a-f]{16}$")]


def _work(visitors: Everyone, visitor: Caller, file: FileId) -> Work:
    return visitors.open(visitor, file)


Open = Annotated[Work, Depends(_work)]
Tab = Annotated[str, Field(max_length=100)]
FileName = Annotated[str, fastapi.Query(max_length=255)]


class Shown(BaseModel):
    places: list[int] = Field([], max_length=200)  # of the rows on the page
    viewer: Tab = ""  # whose steps to undo are shown


class Edit(Shown):
    token: str = Field(max_length=100)
    action: Literal["label", "add", "rename", "merge", "delete", "undo", "redo"]
    sheet: str = ""
    place: int = 0
    tab: Tab = ""  # that made the change
    old: Reference = ""  # the class that is changed
    label: Reference | list[Reference] | None = None  # A blank takes a row's away.
    description: str | None = Field(None, max_length=DESCRIPTION_CHARACTERS)
    key: str | None = Field(None, pattern="^[0-9]?$")
    shown: list[int] = Field([], max_length=200)  # the places of the random rows that were reached

    def change(self, labels: Labels) -> Change | None:
        label = self.label
        if self.action == "label":
            is_blank = label is None or (isinstance(label, str) and not spelling_key(label))
            return labels.set(labels.sheet.row(self.place), None if is_blank else all_labels([label]))
        if self.action in ("merge", "delete"):
            return labels.remove(self.old, all_labels([label or ""])[0] if self.action == "merge" else None)
        name = label if isinstance(label, str) else None
        if self.action == "add":
            return labels.add([Class(name or "", description=self.description or "")], f"add the class “{name}”")
        return labels.edit(self.old, name, self.description, self.key)


class NewSettings(BaseModel):
    paused: bool = False
    class_prior: Literal["examples"] | None = None
    several: bool | None = None
    vouched: bool = False


@routes.get("/home")
def home(visitors: Everyone, visitor: Caller) -> Response:
    terms = {"folder": str(visitors.folder)} if visitor.is_owner else {"hours": GUEST_HOURS}
    known = {"files": visitor.files(), "limits": visitor.limits._asdict(), "hasOwner": bool(visitors.owner_key)}
    return _Json(known | terms)


@routes.post("/claim")
def claim(visitors: Everyone, visitor: Caller, guest: Annotated[str, Body(embed=True, pattern=_KEY)]) -> None:
    """A browser takes a key from an address only if it is the owner's."""
    if not visitor.is_owner:
        raise ValueError("The key in this address is not this server's. Open the one that the command printed.")
    visitors.hand_over(visitors.find(guest), visitor)


@routes.post("/files")
async def upload(visitors: Everyone, visitor: Caller, name: FileName, request: Request) -> dict[str, str]:
    content = bytearray()
    async for part in request.stream():
        content += part
        check_limit(name, len(content) / 1e6, visitor.limits.megabytes, "MB")
    return {"id": await run_in_threadpool(visitors.add, visitor, name, bytes(content))}


@routes.post("/sample")
def sample(visitors: Everyone, visitor: Caller) -> dict[str, str]:
    return {"id": visitors.add(visitor, SAMPLE.name, SAMPLE.read_bytes())}


@routes.post("/files/{file}/delete")
def delete(visitors: Everyone, visitor: Caller, file: FileId) -> None:
    visitors.delete(visitor, file)


@routes.post("/files/{file}/view")
def show(work: Open, shown: Shown) -> Response:
    with work.current():
        return _Json(view(work, shown.places, shown.viewer))


@routes.post("/files/{file}/rows")
def rows(work: Open, query: Query) -> Response:
    """All that are found. The browser keeps their places, so none moves as it is labelled."""
    with work.current():
        labels, pile = work.labels, work.pile
    return _Json(find_rows(labels, pile, query))


@routes.post("/files/{file}/place")
def place(work: Open, number: Annotated[int, Body(embed=True)]) -> int:
    """That of the row with this number."""
    with work.current():
        for place in work.sheet.texts.places:
            if work.sheet.table.row_number(place) == number:
                return place
    raise ValueError(f"There is no row {number} with a text.")


@routes.post("/files/{file}/edit")
def edit(work: Open, asked: Edit) -> Response:
    with work.current():
        if not work.file.has_done(asked.token):  # A browser sends a change until it hears that it is done.
            if asked.sheet != work.sheet.title:
                raise ValueError("Another sheet of this file has been chosen since.")
            if asked.action in ("undo", "redo"):
                work.file.step(asked.sheet, asked.tab, asked.action, asked.token)
            elif change := asked.change(work.labels):
                work.note_rows("shown", work.sheet.texts.rows(asked.shown))
                work.file.apply(change, asked.tab, asked.token)
            work.refresh()
        return _Json(view(work, asked.places, asked.viewer))


@routes.post("/files/{file}/classes")
def load_codebook(
    work: Open,
    name: FileName,
    content: Annotated[bytes, Body()] = b"",
    tab: Annotated[str, fastapi.Query(max_length=100)] = "",
) -> None:
    with TABLES, noting([]):
        classes = read_codebook(name, content, work.limits)
    with work.current():
        work.file.apply(work.labels.add(classes, f"load the codebook {name}"), tab)


@routes.post("/files/{file}/settings")
def change_settings(work: Open, settings: NewSettings) -> None:
    with work.current():
        if settings.several is None:
            work.set(**settings.model_dump(exclude_unset=True))
        else:
            work.allow_several(settings.several)


@routes.post("/files/{file}/copy")
def copy_labels(work: Open, tab: Annotated[Tab, Body(embed=True)] = "") -> None:
    with work.current():
        offer = work.offer()
        if offer:
            work.file.apply(work.labels.copy(*offer), tab)
            work.refresh()


@routes.post("/files/{file}/decline")
def decline_labels(work: Open) -> None:
    with work.current():
        offer = work.offer()
        work.note_rows("declined", list(offer.labels) if offer else [])


@routes.post("/files/{file}/choices")
def reading_choices(work: Open, reading: Reading) -> Response:
    with TABLES:
        return _Json(choices(work.name, work.file.content, reading, work.limits))


@routes.post("/files/{file}/read")
def read(work: Open, reading: Reading) -> None:
    with work.current():
        work.read(reading)


@routes.post("/files/{file}/table")
def table(work: Open, ending: Annotated[str, Body()], guesses: Annotated[bool, Body()] = True) -> Response:
    return _download(work, lambda folder: downloads.write_labelled(work, folder, ending, guesses))


@routes.post("/files/{file}/report")
def report(work: Open, by: Annotated[str | None, Body(embed=True)] = None) -> Response:
    return _download(work, lambda folder: downloads.write_report(work, folder, by))


@routes.post("/files/{file}/codebook")
def codebook(work: Open) -> Response:
    return _download(work, lambda folder: downloads.write_codebook(work, folder))


@routes.post("/files/{file}/classifier")
def classifier(work: Open, examples: Annotated[bool, Body(embed=True)] = False) -> Response:
    return _download(work, lambda folder: downloads.write_classifier(work, folder, examples))


def _download(work: Work, write: Callable[[Path], Path]) -> Response:
    """No copy stays on the server. A header has the file's name, and notes on what it does not keep."""
    notes: list[str] = []
    with work.current(), TemporaryDirectory() as folder, noting(notes):
        path = write(Path(folder))
        about = json.dumps({"name": f"{stem(work.name)}-{path.name}", "notes": [note[:500] for note in notes[:5]]})
        return Response(path.read_bytes(), media_type="application/octet-stream", headers={"X-Download": about})
