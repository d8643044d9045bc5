"""Limits, and keeping visitors apart."""

import gzip
import json
import os
import stat
import threading
import time

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hf_fewshot.demo import uploads, visitors
from hf_fewshot.demo.messages import noting
from hf_fewshot.demo.server import serving
from hf_fewshot.notes import notify

from ..tiny import TEXTS
from .client import Client, Refused
from .files import as_csv

LINES = "\n".join(TEXTS).encode()


def workbook(path):
    book = openpyxl.Workbook()
    for _ in range(101):
        book.active.append(["apple"])
    book.save(path)


def many_columns(path):
    path.write_bytes(as_csv([{"text": "apple pear", **{f"c{number}": number for number in range(200)}}]))


BAD_FILES = {
    "empty.csv": (b"", "empty.csv is empty"),
    "broken.csv": (b'text,label\n"apple,fruit\n', "broken.csv, line 2"),
    "paper.pdf": (b"%PDF-1.7", "paper.pdf is a PDF file"),
    "damaged.xlsx": (b"PK\x03\x04 and no more", "damaged.xlsx is damaged"),
    "damaged.gz": (b"\x1f\x8b and no more", "damaged.gz is damaged"),
    "damaged.parquet": (b"PAR1\x15 and no more", "damaged.parquet is damaged"),
    "large.txt": (b"a" * (5 * 10**6 + 1), "more than 5 MB"),
    "packed.gz": (gzip.compress(b"a" * (20 * 10**6 + 1), 1), "more than 20 MB when unpacked"),
    "rows.txt": (b"apple\n" * 51, "more than 50 rows"),
    "lines.txt": (b"apple\r" * 101, "more than 100 lines"),
    "items.json": (json.dumps({"data": ["apple"] * 101}).encode(), "more than 100 lines or items"),
    "lines.xlsx": (workbook, "more than 100 lines"),
    "rows.parquet": (lambda path: pq.write_table(pa.table({"text": ["a"] * 51}), path), "more than 50 rows"),
    "repeats.parquet": (lambda path: pq.write_table(pa.table({"text": ["a" * 10**6] * 21}), path), "when unpacked"),
    "columns.csv": (many_columns, "more than 200 columns"),
}


@pytest.mark.usefixtures("no_guesses")
def test_a_bad_file_gives_a_message_and_is_not_kept(guest, tmp_path, monkeypatch):
    monkeypatch.setattr(visitors, "GUEST", uploads.GUEST._replace(rows=50, lines=100))
    guest.load("good.txt", LINES).label(1, "fruit")
    for name, (content, expected) in BAD_FILES.items():
        content(tmp_path / name) if callable(content) else (tmp_path / name).write_bytes(content)
        with pytest.raises(Refused, match=f"^(?={name}).*{expected}"):
            guest.load(name, (tmp_path / name).read_bytes())
    assert (len(guest.files()), guest.labels()) == (1, {1: "fruit"})


@pytest.mark.usefixtures("no_guesses")
def test_the_owner_may_load_more_than_a_guest(owner, guest):
    content = b"apple pear\n" * 5001
    with pytest.raises(Refused, match="5,000 rows"):
        guest.load("many.txt", content)
    assert owner.load("many.txt", content).view()["size"] == 5001


@pytest.mark.usefixtures("no_guesses")
def test_a_file_is_read_as_a_file_whatever_its_name(owner, folder):
    for number, name in enumerate(["-", "~", "owner/name", "../../up.txt", "..", "a\0b", "é" * 250, ""]):
        assert owner.load(name, LINES + b"\n" * number).view()["size"] == len(TEXTS)
    assert [path.name for path in folder.parent.iterdir()] == ["work"]


def test_visitors_stay_apart(things, guest, rows, folder):
    things.label(11, "secret")
    guest.file = things.file
    for path in ("view", "rows", "choices", "classifier"):
        with pytest.raises(Refused, match="404"):
            guest.ask(path)
    guest.ask("delete")
    assert guest.files() == []
    view = guest.load("things.csv", as_csv(rows)).view()
    assert (view["labelled"], view["offer"], things.labels()[11]) == (9, None, "secret")
    assert str(folder.parent) not in guest.http.get("home").text
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_a_request_needs_a_key_and_a_small_body(things):
    assert things.http.post(f"files/{things.file}/edit", json={"label": "x" * 2_000_000}).status_code == 413
    assert "default-src 'self'" in things.http.get("../").headers["Content-Security-Policy"]
    del things.http.headers["X-Key"]
    assert [things.http.post(path).status_code for path in ("sample", f"files/{things.file}/delete")] == [422, 422]


def test_only_the_owner_can_take_over_a_guests_work(owner, guest, server):
    guest.load("lines.txt", LINES).label(1, "fruit")
    with pytest.raises(Refused, match="not this server's"):
        Client(server.local_url, "b" * 32).send("claim", json={"guest": "a" * 32})
    owner.send("claim", json={"guest": "a" * 32})
    owner.file = guest.file
    assert (owner.labels(), guest.files()) == ({1: "fruit"}, [])


def away(folder, hours):
    os.utime(folder, (time.time() - hours * 3600,) * 2)


def test_a_guests_work_expires_and_the_owners_does_not(owner, guest, server, folder):
    for client in (owner, guest):
        client.load("lines.txt", LINES).view("ready")
    (theirs,) = (folder / "guests").iterdir()
    for hours, is_kept in [(23, True), (25, False)]:
        away(theirs, hours), away(folder / "owner", hours)
        server.visitors.expire()
        assert (theirs.exists(), bool(guest.files()), len(owner.files())) == (is_kept, is_kept, 1)


def test_a_server_that_starts_deletes_what_has_expired(learn, tmp_path):
    (theirs := tmp_path / "guests" / "someone").mkdir(parents=True)
    away(theirs, 25)
    with serving(learn, "127.0.0.1", 0, folder=tmp_path) as page:
        Client(page.local_url, "a" * 32).files()
    assert not theirs.exists()


def test_a_full_page_drops_only_a_guest_who_has_left(guest, server, folder, monkeypatch):
    monkeypatch.setattr(visitors, "_GUESTS", 1)
    monkeypatch.setattr(visitors, "GUEST", uploads.GUEST._replace(files=1))
    guest.load("lines.txt", LINES).view("ready")
    with pytest.raises(Refused, match="Delete one first"):
        guest.load("more.txt", LINES + b"\nfig")
    with pytest.raises(Refused, match="Try again later"):
        (second := Client(server.local_url, "b" * 32)).load("lines.txt", LINES)
    away(*(folder / "guests").iterdir(), 2)
    assert (len(second.load("lines.txt", LINES).files()), guest.files()) == (1, [])


def test_a_file_that_left_the_memory_opens_again_and_deleting_leaves_nothing(things, folder, monkeypatch):
    monkeypatch.setattr(visitors, "_OPEN_ROWS", 1)
    things.label(11, "orchard")
    first, second = things.file, things.load("lines.txt", LINES).file
    things.file = first
    assert things.view("ready")["labelled"] == 10
    for things.file in (first, second):
        things.ask("delete")
    assert [path.name for path in folder.rglob("*") if path.is_file()] == ["key"]


def test_a_visitor_gets_no_note_from_another_thread():
    other = threading.Thread(target=notify, args=["any", "theirs"])
    with noting(messages := []):
        with pytest.warns(UserWarning, match="theirs"):
            other.start(), other.join()
        notify("any", "ours")
    assert messages == ["ours"]
