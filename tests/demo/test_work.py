"""Labels, classes and files: what is kept, and how it comes back."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote, urlsplit

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hf_fewshot.demo import uploads, visitors
from hf_fewshot.demo.routes import SAMPLE
from hf_fewshot.demo.server import serving
from hf_fewshot.demo.workfile import VERSION, WorkFile, existing_database

from ..tiny import LABELS, QUERIES, TEXTS
from .client import Client, Refused
from .files import as_csv, as_xlsx

OWN = dict(enumerate(LABELS, 2))
SAVED = Path(__file__).with_name("saved")

pytestmark = pytest.mark.usefixtures("no_guesses")


def test_a_label_is_in_the_work_file_when_it_is_confirmed(things, folder):
    assert things.label(11, "orchard", places=[11])["rows"][0]["label"] == ["orchard"]
    with closing(sqlite3.connect(folder / "owner" / f"{things.file}.work")) as database:
        assert database.execute("SELECT text, label FROM labels").fetchall() == [("pear plum", '["orchard"]')]


def test_another_spelling_is_the_same_class_and_a_blank_takes_a_label_away(things):
    things.label(11, " Fruit. ")
    things.label(10, " ")
    assert things.classes() == [("fruit", 5), ("vehicle", 3), ("weather", 1)]
    assert things.find(show="unlabelled", order="file") == [10, 12, 13, 14]


def test_a_request_that_comes_twice_counts_once(things):
    things.label(11, "fruit", token="first")
    things.label(11, "weather")
    things.label(11, "fruit", token="first")
    things.label(12, "vehicle")
    things.label(12, "vehicle")
    for _ in range(2):
        things.edit("undo", token="second")
    assert things.labels() == OWN | {11: "weather"}


def test_classes_are_renamed_merged_and_deleted_and_keep_their_order(things, no_guesses):
    no_guesses.close()
    things.label(11, "berry")
    things.edit("rename", old="fruit", label="FRUIT")
    things.edit("rename", old="vehicle", label="zoom")
    assert things.classes() == [("FRUIT", 4), ("zoom", 3), ("weather", 2), ("berry", 1)]
    with pytest.raises(Refused, match="merge them"):
        things.edit("rename", old="berry", label="fruit")
    things.edit("merge", old="berry", label="FRUIT")
    things.edit("delete", old="zoom")
    assert things.classes() == [("FRUIT", 5), ("weather", 2)]
    assert {id_ for row in things.view("ready")["rows"] for id_ in row["likeliest"]} == {"fruit", "weather"}


def test_a_label_that_comes_late_finds_its_class_and_an_old_name_is_free_again(things):
    things.edit("rename", old="fruit", label="food")
    things.edit("merge", old="weather", label="vehicle")
    for place, label in [(11, {"id": "fruit"}), (12, {"id": "weather"}), (13, "fruit")]:
        things.label(place, label)
    assert things.classes() == [("food", 5), ("vehicle", 6), ("fruit", 1)]
    things.edit("delete", old="food")
    with pytest.raises(Refused, match="deleted since"):
        things.label(14, {"id": "fruit"})


def test_a_tab_undoes_only_its_own_changes(things):
    for tab, place, label in [("a", 11, "berry"), ("a", 12, "fruit"), ("b", 12, "berry")]:
        things.label(place, label, tab=tab)
    with pytest.raises(Refused, match="changed in another tab"):
        things.edit("undo", tab="a")
    things.edit("undo", tab="a")
    things.edit("undo", tab="a")
    assert things.labels() == OWN | {12: "berry"}


def test_a_codebook_adds_classes_and_descriptions_or_says_what_is_wrong(things):
    for content, expected in [(b"a,b\nfig,1\n", "needs a header"), (b"code,definition\n,fig\n", "has no label")]:
        with pytest.raises(Refused, match=expected):
            things.load_codebook(content)
    things.load_codebook(b"Code;Definition;Key\nFruit;fig and pear;9\nsea;a ship;1\n")
    described = [(it["key"], it["name"], it["description"]) for it in things.view()["classes"]]
    assert (described[0], described[3]) == (("1", "fruit", "fig and pear"), ("4", "sea", "a ship"))
    things.edit("undo")
    assert [it["description"] for it in things.view()["classes"]] == [""] * 3


NAMES = st.sampled_from(["fruit", "weather", "berry", "Berry", ""])
EDITS = st.fixed_dictionaries(
    {"action": st.sampled_from(["label", "rename", "merge", "delete"]), "place": st.integers(9, 12)}
    | {"old": NAMES, "label": NAMES}
)


@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(EDITS, min_size=3, max_size=6))
def test_undo_and_redo_go_through_every_state(things, edits):
    def state():
        return things.labels(), things.classes()

    states = [state()]
    for edit in edits:
        revision = things.view()["revision"]
        try:
            if things.edit(**edit)["revision"] > revision:
                states.append(state())
        except Refused:
            assert state() == states[-1]
    for action, expected in [*(("undo", it) for it in states[-2::-1]), *(("redo", it) for it in states[1:])]:
        things.edit(action)
        assert state() == expected
    for _ in states[1:]:
        things.edit("undo")


def test_bad_labels_are_refused(guest, rows, monkeypatch):
    monkeypatch.setattr(visitors, "GUEST", uploads.GUEST._replace(classes=3))
    guest.load("things.csv", as_csv(rows))
    for place, label, expected in [
        (11, "x" * 101, "100 characters"),
        (11, "fourth", "3 classes"),
        (15, "fruit", "row"),
    ]:
        with pytest.raises(Refused, match=expected):
            guest.label(place, label)
    assert guest.labels() == OWN


def test_a_disk_that_cannot_be_written_asks_for_the_change_again(things, folder):
    (journal := folder / "owner" / f"{things.file}.work-journal").mkdir()
    with pytest.raises(Refused, match="503"):
        things.label(11, "fruit", token="same")
    journal.rmdir()
    things.label(11, "fruit", token="same")
    assert things.labels() == OWN | {11: "fruit"}


def test_another_file_loses_nothing_and_a_changed_copy_is_offered_the_labels(things, rows):
    things.label(11, "orchard")
    assert things.load("sample.csv", SAMPLE.read_bytes()).view()["offer"] is None
    assert things.classes() == [("food", 2), ("location", 2), ("room", 2), ("staff", 2)]
    assert things.load("renamed.csv", as_csv(rows)).labels() == OWN | {11: "orchard"}

    things.load("longer.csv", as_csv([rows[-1] | {"text": "fig"}, *rows]))
    assert (things.view()["offer"], 12 in things.labels()) == ({"name": "things.csv", "rows": 1}, False)
    things.ask("copy")
    assert (things.view()["offer"], things.labels()[12]) == (None, "orchard")
    assert {it["name"]: it["labels"] for it in things.files()} == {"longer.csv": 10, "sample.csv": 8, "things.csv": 10}


def test_the_offer_has_the_last_label_of_each_text_in_any_file(owner):
    def lines(name, *texts):
        return owner.load(name, as_csv([{"text": text} for text in texts]))

    lines("all.csv", *QUERIES).view()
    lines("one.csv", *QUERIES[:3])
    for place in (2, 3, 4):
        owner.label(place, "old")
    lines("two.csv", *QUERIES[1:3]).label(2, "new")
    owner.label(3, "wrong")
    owner.label(3, "")
    owner.load("three.csv", as_csv([{"text": QUERIES[3], "label": "own"}, {"text": "van", "label": ""}]))
    assert lines("all.csv", *QUERIES).view()["offer"] == {"name": "one.csv and 2 more", "rows": 3}
    owner.ask("copy")
    assert owner.labels() == {2: "old", 3: "new", 5: "own"}
    owner.edit("undo")
    owner.ask("decline")
    assert (owner.view()["offer"], owner.labels()) == (None, {})


def test_an_offer_is_declined_also_after_a_restart(things, rows, server):
    things.label(11, "orchard")
    assert things.load("longer.csv", as_csv([*rows, rows[-1] | {"text": "fig"}])).view()["offer"]
    server.visitors.close()
    things.ask("decline")
    assert things.view()["offer"] is None


def test_a_doubt_is_settled_by_the_reading_options_and_reading_again_keeps_labels(owner):
    rows = [{"message": text, "comment": f"{text} and the rain", "label": "old"} for text in TEXTS]
    problem = owner.load("two.csv", as_csv(rows)).view()["problem"]
    assert problem.endswith("Tick one or more of the “Text columns” under Reading options.")
    assert owner.ask("choices") == {"sheets": [], "columns": ["message", "comment", "label"]}
    owner.ask("read", text=["message"])
    owner.label(3, "fruit")
    assert owner.classes() == [("old", 8), ("fruit", 1)]
    with pytest.raises(Refused, match=r"^two\.csv has no column 'other'"):
        owner.ask("read", text=["other"])
    owner.ask("read", text=["comment"], label="")
    assert owner.labels() == {3: "fruit"}
    assert owner.view()["rows"][0]["texts"] == ["apple pear and the rain"]


def test_each_sheet_has_its_own_labels(owner):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("More")):
        for text in ["text", *TEXTS]:
            sheet.append([text])
    assert "“Sheet”" in owner.load("book.xlsx", as_xlsx(book)).view()["problem"]
    assert owner.ask("choices")["sheets"] == ["Sheet", "More"]
    owner.ask("read", sheet="Sheet")
    owner.label(2, "fruit", sheet="Sheet")
    owner.ask("read", sheet="More")
    with pytest.raises(Refused, match="Another sheet"):
        owner.label(3, "fruit", sheet="Sheet")
    assert owner.labels() == {}
    owner.ask("read", sheet="Sheet")
    assert owner.labels() == {2: "fruit"}


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("notes", ["call back", "urgent", "call back"]),
        ("category", ["toys", "books", "toys"] * 3),
        ("tag", ["ask the shop about this one", "she wrote again last week", "we sent it on Monday"]),
    ],
)
def test_a_column_that_may_not_be_labels_is_asked_about(column, values, owner):
    rows = [{"text": text, column: value} for text, value in zip(TEXTS, values + [""] * 9, strict=False)]
    view = owner.load("notes.csv", as_csv(rows)).view()
    assert (view["labelled"], view["question"]["answers"][0][1]) == (0, {"label": column})
    assert view["question"]["text"].endswith(f"Filled rows: {len(values)}.")
    owner.ask("read", label="")
    assert (owner.view()["question"], owner.labels()) == (None, {})
    owner.ask("read", label=column)
    assert owner.labels() == dict(enumerate(values, 2))


def test_long_and_broken_texts_can_be_shown_and_labelled(owner):
    owner.load("odd.json", json.dumps(["apple " * 10_000, "pear \ud83d plum"]).encode())
    long, broken = owner.label(2, "fruit", places=[1, 2])["rows"]
    assert (len(long["texts"][0]), broken["texts"], broken["label"]) == (5001, ["pear ? plum"], ["fruit"])


def test_two_servers_on_one_folder_see_each_others_labels(things, learn, folder, server, monkeypatch):
    monkeypatch.undo()  # The second has a port of its own.
    with serving(learn, "127.0.0.1", 0, folder=folder, with_owner=True) as second:
        other = Client(second.local_url, server.visitors.owner_key)
        other.file = things.file
        other.label(11, "fruit")
        things.label(12, "vehicle")
        assert other.labels() == things.labels() == OWN | {11: "fruit", 12: "vehicle"}


def saved(version, owner, folder):
    (folder := folder / "owner").mkdir(exist_ok=True)
    owner.file = "0" * 16
    return Path(shutil.copy(SAVED / f"v{version}.work", folder / f"{owner.file}.work"))


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_work_of_each_version_opens_whole(version, owner, folder):
    saved(version, owner, folder)
    view = owner.view()
    assert (view["name"], view["reading"]["label"], view["classPrior"]) == ("things.csv", "notes", "examples")
    assert owner.labels() == {2: "Fruit", 3: "Fruit", 7: "größe"}
    assert [own for own in owner.classes() if own[1]] == [("Fruit", 2), ("größe", 1)]
    assert (view["classes"][0]["key"], view["classes"][0]["description"]) == ("1", "fig or plum" * (version > 1))
    owner.edit("redo")
    assert owner.labels()[8] == "größe"
    for _ in range(4):
        owner.edit("undo")
    assert owner.labels() == {2: "fruit", 3: "fruit", 5: "vehicle"}
    assert owner.classes() == [("fruit", 2), ("vehicle", 1)]
    for _ in range(3):
        owner.edit("redo")
    assert owner.labels() == {2: "Fruit", 3: "Fruit", 7: "größe"}


def test_older_work_on_a_download_with_no_record_has_that_downloads_labels(owner, folder):
    saved("1-download", owner, folder)
    assert list(owner.labels().values()) == [*LABELS, "orchard", "boat"]


def test_a_work_file_opens_at_any_path(tmp_path):
    network = PureWindowsPath(r"\\server\share\my work\a.work")
    address = urlsplit(existing_database(network))
    assert (address.netloc, unquote(address.path)) == ("", str(network))  # SQLite refuses any host.
    WorkFile.create(tmp_path / "100% größe?#.work", "things.csv", b"")
    assert WorkFile(Path(f"/{tmp_path}/100% größe?#.work")).name == "things.csv"


def test_work_that_cannot_be_opened_says_why_and_is_left_alone(things, folder):
    path = saved(1, things, folder)
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {VERSION + 1}")
    for content, expected in [(path.read_bytes(), "Upgrade"), (b"something else" * 100, "damaged")]:
        path.write_bytes(content)
        with pytest.raises(Refused, match=expected):
            things.view()
        assert [expected in file.get("problem", "") for file in things.files()] == [True, False]
        assert path.read_bytes() == content
