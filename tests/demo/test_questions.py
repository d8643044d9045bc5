"""The page asks where the command stops."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from ..tables.tables import CASES
from .test_work import SAVED

SIGNS = b"text,label\nfig,yes\nbus,no\nfog,N/A\nNA,\n"

pytestmark = pytest.mark.usefixtures("no_guesses")


def answer(client, name):
    view = client.view()
    assert view["classes"] == []
    client.ask("read", **view["reading"] | dict(view["question"]["answers"])[name])
    assert client.view()["question"] is None


@pytest.mark.parametrize(("name", "more"), [("It means no label", []), ("It is a class", ["N/A"])])
def test_a_sign_that_could_be_a_class(owner, name, more):
    answer(owner.load("signs.csv", SIGNS), name)
    assert list(owner.labels().values()) == ["yes", "no", *more]


@pytest.mark.parametrize(("name", "has_labels"), [("Use “tags”", True), ("None", False)])
def test_two_columns_that_could_be_the_labels(owner, name, has_labels):
    answer(owner.load("tickets.json", (CASES / "zendesk_tickets.json").read_bytes()), name)
    assert bool(owner.labels()) == has_labels


def test_work_from_before_signs_were_read_keeps_its_rows_and_labels(owner, folder):
    owner.file, folder = "0123456789abcdef", folder / "owner"
    folder.mkdir(parents=True, exist_ok=True)
    reading = {"text": "text", "label": "label", "sheet": None, "encoding": None, "header": False}
    with closing(sqlite3.connect(shutil.copy(SAVED / "v1.work", folder / f"{owner.file}.work"))) as database, database:
        database.executescript("DELETE FROM labels; DELETE FROM history")
        database.execute("UPDATE source SET content = ?", [SIGNS])
        database.execute("UPDATE settings SET value = ? WHERE name = 'reading'", [json.dumps(reading)])
    assert (owner.view()["size"], owner.labels()) == (4, {2: "yes", 3: "no", 4: "N/A"})


def test_a_forms_ticked_boxes_are_several_labels(owner):
    answer(owner.load("form.xlsx", (CASES / "msforms_checkbox.xlsx").read_bytes()), "Use it as labels")
    assert owner.view()["several"]
    assert any(";" in label for label in owner.labels().values())
    assert not any(";" in name for name, _ in owner.classes())
