"""The page in headless Chromium. Its main paths are in the quick set, and the rarer ones are marked slow."""

import os
import re
import shutil
import subprocess
import sys
from itertools import zip_longest
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from hf_fewshot.demo.server import serving

from ..tables.tables import workbook
from ..tasks import rows as made_up
from ..tiny import LABELS, QUERIES, TEXTS
from .browser import classes, download, enter, go_to, keys, label, numbers, press, read_with, ready, rename, row, upload
from .files import as_csv, as_xlsx, read_csv

MARKUP = '<img src=x onerror="window.ran=1"> **bold** ${window.ran=1} {{value}}'
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
OFFLINE = ["--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
PILE = as_csv([{"text": row["text"]} for row in made_up(4, 30)])
NAMES = [*(f"topic {letter}" for letter in "abcdefghijklmnopqrstuvwxyz"), "want a refund", "yes", "zebra", "zoo"]
MANY = [{"text": own["text"], "label": name} for own, name in zip_longest(made_up(10, 6), NAMES, fillvalue="")]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        usual = [*map(shutil.which, BROWSERS), playwright.chromium.executable_path]
        if not (path := os.environ.get("CHROMIUM") or next((it for it in usual if it and Path(it).is_file()), None)):
            pytest.skip("No Chromium: put one on PATH, name it in CHROMIUM, or run `playwright install chromium`.")
        expect.set_options(timeout=20_000)
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def visit(browser):
    """Opens an address in a new profile, or `beside` a page. An error or a barred request fails the test."""
    faults = []

    def opened(url, beside=None):
        page = (beside.context if beside else browser.new_context()).new_page()
        page.on("console", lambda it: "Content Security Policy" in it.text and faults.append(it.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(url)
        return page

    yield opened
    for context in browser.contexts:
        context.close()
    assert faults == []


@pytest.fixture
def load(server, visit):
    """A guest's page with these rows, in their order and at the row with this number."""

    def loaded(rows, number=2):
        page = visit(server.local_url)
        upload(page, "pile.csv", rows if isinstance(rows, bytes) else as_csv(rows))
        go_to(page, number)
        return page

    return loaded


def test_two_visitors_label_their_own_files_and_texts_stay_text(server, visit, rows):
    page, other = visit(server.local_url), visit(server.local_url)
    expect(page.locator("#terms")).to_contain_text("You are a guest")
    upload(page, "<b>large.csv", b"a" * (5 * 10**6 + 1))
    expect(page.locator("#refusal")).to_contain_text("<b>large.csv has more than 5 MB")
    upload(page, "numbers.csv", b"id,<img src=x>\n1,2\n3,4\n5,6\n")
    expect(page.locator("#reading-dialog .error")).to_contain_text("its header is 'id', '<img src=x>'")
    press(page, "Cancel")
    press(page, "Delete numbers.csv")
    expect(page.locator("#files li")).to_have_count(0)

    rows[12]["text"] = MARKUP
    upload(page, "<i>things.csv", as_csv(rows))
    expect(row(page, 14).locator(".text")).to_have_text(MARKUP)
    ready(page)
    page.get_by_label("Label of row 11").fill(MARKUP)
    keys(page, "Enter")
    expect(label(page, 11)).to_have_text(MARKUP)
    row(page, 12).get_by_role("button", name="weather").dblclick()
    expect(label(page, 12)).to_have_text("weather")
    expect(page.locator("#undo")).to_have_attribute("title", "label row 12 “weather”")

    press(other, "Try the sample")
    expect(other.locator("#classes bdi")).to_have_text(["food", "location", "room", "staff"])
    other.goto(page.url)
    expect(other.locator("#refusal")).to_have_text("This file is not here any more.")

    go_to(page, 13)
    row(page, 13).get_by_role("button", name="fruit").click()
    table = read_csv(download(page, "Download the table")[1])
    assert [{name: own[name] for name in rows[0]} for own in table] == rows
    guess = row(page, 14).locator(".guess bdi").inner_text()
    assert [own["prediction"] for own in table] == [*LABELS, MARKUP, "weather", "fruit", guess]
    assert download(page, "Download the classifier")[0].endswith("things-classifier.zip")
    expect(page.locator("main img, dialog img, #name i")).to_have_count(0)
    assert page.evaluate("window.ran") is None


def test_the_keyboard_and_the_classes(server, visit):
    page = visit(server.owner_url())
    upload(page, "pile.csv", PILE)
    expect(page.locator("#hint")).to_contain_text("A varied first batch")
    assert "key" not in page.url
    go_to(page, 2)
    for typed, end in [("apple", "Enter"), ("mistake", "Escape"), ("pear 2", "Enter"), ("app", "Enter")]:
        page.keyboard.type(typed)
        keys(page, end)
    keys(page, "2", "2", "Enter", "1", "Backspace", "ArrowUp")
    expect(page.locator("[aria-pressed=true] bdi")).to_have_text(["apple", "pear 2", "apple", "pear 2"])
    expect(row(page, 5)).to_have_attribute("aria-current", "true")
    keys(page, "Control+z")
    expect(label(page, 6)).to_have_text("apple")
    keys(page, "Control+Shift+z", "Enter")
    ready(page)
    guess = row(page, 7).locator(".guess bdi").inner_text()
    keys(page, "Space")
    expect(label(page, 7)).to_have_text(guess)

    rename(page, "apple", "Apple")
    expect(page.locator("#classes bdi")).to_have_text(["Apple", "pear 2"])
    press(page, "Change the class pear 2")
    page.get_by_label("Merge into").select_option(label="Apple")
    press(page, "Merge")
    expect(page.locator("#classes .examples")).to_have_text(["5"])
    expect(page.locator("#table")).to_contain_text("115 rows left blank")
    assert sum(bool(own["prediction"]) for own in read_csv(download(page, "Download without guesses")[1])) == 5
    press(page, "Change the class Apple")
    press(page, "Delete the class")
    expect(page.locator("#labelled")).to_have_text("0")
    press(page, "Undo")
    expect(page.locator("#labelled")).to_have_text("5")


def test_finding_rows(server, visit):
    labelled = [own | {"label": own["label"] * (number % 10 == 0)} for number, own in enumerate(made_up(12, 10))]
    page = visit(server.owner_url())
    upload(page, "pile.csv", as_csv(labelled))
    expect(page.locator("#hint")).to_contain_text("most doubtful")
    seen = numbers(page)
    for start in (26, 51, 76, 101):  # Each label sorts the rest again, and still every row comes once.
        page.locator(".row .chip").last.click()
        ready(page)
        press(page, "Next")
        expect(page.locator("#range")).to_contain_text(f"{start}–")  # noqa: RUF001
        assert page.locator("#scroll").evaluate("it => it.scrollTop") == 0
        seen += numbers(page)
    assert sorted(seen) == list(range(2, 122))

    keys(page, "/")
    page.keyboard.type("PEAR")
    expect(page.locator("mark")).to_have_text(["pear"] * 10)
    page.reload()
    assert sorted(numbers(page)) == list(range(12, 22))
    row(page, 15).get_by_label("More like this").click()
    expect(page.locator(".row")).to_have_count(25)
    assert numbers(page)[0] == 15
    page.go_back()
    expect(page.locator("mark")).to_have_count(10)
    keys(page, "/", "Escape")
    expect(page.locator("#range")).to_contain_text("of 120")
    page.get_by_label("Rows a page").select_option("10")
    go_to(page, 77)
    page.reload()
    assert numbers(page) == list(range(72, 82))


def test_nothing_is_lost_with_the_network_cut_or_the_server_killed(visit, checkpoint, port, rows, tmp_path, learn):
    (path := tmp_path / "things.csv").write_bytes(as_csv(rows))
    options = [path, "--model", checkpoint, "--port", port, "--work-folder", tmp_path / "work"]
    command = [sys.executable, "-m", "hf_fewshot", "demo", *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            page = visit(next(found[0] for line in process.stderr if (found := re.search(r"http\S+#key\S+", line))))
            ready(page)
            go_to(page, 11)
            page.context.set_offline(True)
            keys(page, "1", "Enter", "3", "Control+z", "2")
            expect(page.locator("#saved")).to_contain_text("4 changes will be saved")
            expect(page.locator(".chip.waiting bdi")).to_have_text(["fruit", "vehicle"])
            assert label(page, 11).count() == 0
            page.context.set_offline(False)
            expect(page.locator("#labelled")).to_have_text("11")
            keys(page, "Enter", "3")
            expect(label(page, 13)).to_have_text("weather")
        finally:
            process.kill()
    keys(page, "Enter", "3")
    expect(page.locator("#saved")).to_contain_text("1 change will be saved")
    url = page.url
    page.close()

    with serving(learn, "127.0.0.1", port, folder=tmp_path / "work", with_owner=True):
        page = visit(url, beside=page)
        expect(page.locator("[aria-pressed=true] bdi")).to_have_text(
            [*LABELS, "fruit", "vehicle", "weather", "weather"]
        )
        press(page, "Undo")
        expect(page.locator("#labelled")).to_have_text("12")


def test_the_page_asks_where_a_command_stops_and_obeys_the_reading_options(server, visit):
    page = visit(server.local_url)
    upload(page, "signs.csv", b"text,label\nfig,yes\nbus,no\nfog,N/A\nhail,\n")
    expect(page.get_by_text("'N/A' in 'label' could be a class, or mean no label")).to_be_visible()
    press(page, "It is a class")
    expect(page.locator("#classes bdi")).to_have_text(["N/A", "no", "yes"])

    page.goto(server.local_url)
    two = [["text", "topic", "sentiment"], *zip(TEXTS, LABELS, "+++--++--", strict=True), [QUERIES[0]]]
    upload(page, "two.xlsx", as_xlsx(workbook(Answers=two)))
    expect(page.locator("#name")).to_have_text("two.xlsx, sheet “Answers”")
    press(page, "Use “topic”")
    expect(page.locator("#labelled")).to_have_text("9")

    page.goto(server.local_url)
    upload(page, "plain.csv", b"text\nfig pear\nbus van\n")
    press(page, "Reading options")
    page.get_by_label("First row").select_option(label="data")
    expect(page.locator("#text-columns :checked")).to_have_count(0)
    press(page, "Read again")
    expect(page.locator("#size")).to_have_text("of 3 rows labelled")


@pytest.mark.slow
def test_among_many_classes_each_row_shows_its_own_also_on_a_phone(load):
    page = load(MANY[:9] + [own | {"label": ""} for own in MANY[9:]], 11)
    enter(page, "the tenth")
    expect(label(page, 11)).to_have_text("the tenth")
    ready(page)
    expect(page.locator(".row:has(.guess, [aria-pressed=true])")).to_have_count(25)

    page = load(MANY, 32)
    page.keyboard.type("refund")
    expect(page.get_by_role("option", selected=True).filter(has_text="Enter")).to_have_text("want a refundEnter")
    keys(page, "Enter", "2")
    expect(label(page, 32)).to_have_text("want a refund")
    expect(label(page, 33)).to_have_text("topic b")
    page.set_viewport_size({"width": 390, "height": 720})
    assert page.locator("#scroll").bounding_box()["height"] > 450
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    press(page, "Classes (30)")
    classes(page).last.click()
    expect(page.locator("#hint")).to_have_text("Labelled or guessed as “zoo”.")


@pytest.mark.slow
def test_what_is_typed_is_saved_as_it_was_meant_or_visibly_dropped(load):
    page = load(PILE)
    for name in ("not sure", "no", "sure", "1 star", "5 stars", "3", "12 months", "5 stars"):
        enter(page, name) if name != "3" else (keys(page, "F2"), enter(page, name))
    expect(page.locator("[aria-pressed=true] bdi")).to_have_text(
        ["not sure", "no", "sure", "1 star", "5 stars", "3", "12 months", "5 stars"]
    )
    expect(classes(page)).to_have_text(["1not sure", "2no", "3sure", "55 stars", "1 star", "3", "12 months"])
    page.keyboard.type("not")
    keys(page, "Shift+Enter")
    page.keyboard.type("tabbed")
    expect(page.locator("#saved")).to_have_text("Enter saves the label")
    keys(page, "Tab", "Enter")
    expect(label(page, 10)).to_have_text("not")
    expect(label(page, 11)).to_have_text("tabbed")
    page.keyboard.type("dropped")
    page.locator("#size").click()
    expect(page.locator("#toast")).to_contain_text("“dropped” was not saved")
    expect(page.get_by_label("Label of row 12")).to_have_value("")

    go_to(page, 26)
    held = []
    page.route("**/view", lambda route: held.append(route))
    keys(page, "Enter")
    enter(page, "early bird")
    keys(page, "2")
    page.unroute("**/view")
    expect(page.locator("#range")).to_contain_text("26")
    expect(page.locator("[aria-pressed=true] bdi")).to_have_text(["early bird", "no"])


@pytest.mark.slow
def test_a_name_may_start_with_a_key_also_where_keys_move_on(load):
    page = load(PILE)
    for name in ("good", "bad"):
        enter(page, name)
    ready(page)
    page.get_by_label("Move on after a key").check()
    enter(page, "2 stars")
    keys(page, "1", "2")
    enter(page, "good")
    expect(page.locator("[aria-pressed=true] bdi")).to_have_text(["good", "bad", "2 stars", "good", "bad", "good"])
    expect(label(page, 4)).to_have_text("2 stars")
    page.get_by_label("Move on after a key").uncheck()


def test_keys_stay_and_a_download_agrees_with_the_screen(load, rows, server):
    page = load([own | {"label": {"fruit": "3", "vehicle": "1"}.get(own["label"], own["label"])} for own in rows], 11)
    enter(page, "typo")
    enter(page, "zebra")
    keys(page, "ArrowUp", "ArrowUp", "5", "5")
    expect(classes(page)).to_have_text(["11", "2weather", "33", "4typo", "5zebra"])
    expect(label(page, 11)).to_have_text("zebra")

    keys(page, "*", "ArrowDown", "Enter")
    page.get_by_label("Name").fill("Sky")
    keys(page, "Enter")
    expect(page.get_by_label("Change the class Sky")).to_be_focused()
    press(page, "Change the class 1")
    press(page, "Delete the class")
    content = download(page, "Download the table")[1]
    assert [own["label"] for own in read_csv(content)] == [*"3333", "", "", "", "Sky", "Sky", "", "", "", ""]
    page.goto(server.local_url)
    upload(page, "again.csv", content)
    expect(classes(page)).to_have_text(["2Sky", "33", "4typo", "5zebra"])
    page.get_by_role("link", name="Files", exact=True).click()
    expect(page.locator("#files li", has_text="again.csv")).to_contain_text("8 labels")


@pytest.mark.slow
def test_offline_and_in_two_tabs_each_change_means_what_it_did(load, visit, rows):
    page = load(rows, 11)
    ready(other := visit(page.url, beside=page))
    go_to(page, 11)
    keys(page, "1")
    ready(page)
    row(other, 14).get_by_role("button", name="weather").click()
    expect(page.locator("#labelled")).to_have_text("11")
    page.context.set_offline(True)
    keys(page, "Control+z")
    expect(row(page, 11).locator(".chip.waiting, [aria-pressed=true]")).to_have_count(0)
    keys(page, "Enter", "3", "Space", "ArrowDown")
    rename(page, "vehicle", "transport")
    row(page, 13).get_by_role("button", name="transport").click()
    page.context.set_offline(False)
    expect(page.locator("[aria-pressed=true] bdi")).to_have_text(
        [*["fruit"] * 4, *["transport"] * 3, *["weather"] * 3, "transport", "weather"]
    )

    ready(page)
    expect(label(other, 13)).to_have_text("transport")
    expect(label(other, 11)).to_have_count(0)  # Or the click below would be on a chip that is pressed already.
    ready(other)
    other.route("**/view", lambda route: route.abort())  # It does not hear of the new name.
    rename(page, "fruit", "food")
    ready(page)
    row(other, 11).get_by_role("button", name="fruit").click()
    expect(label(page, 11)).to_have_text("food")
    expect(page.locator("#classes bdi")).to_have_text(["food", "transport", "weather"])

    page.get_by_label("Rows a page").select_option("10")
    go_to(page, 2)
    keys(page, "Control+z", "Control+z")
    expect(row(page, 13)).to_have_attribute("aria-current", "true")
    expect(label(page, 13)).to_have_count(0)
    expect(label(page, 14)).to_have_text("weather")


@pytest.mark.slow
def test_search_and_the_rest_of_the_row(load):
    texts = ["I can\u2019t pay", "the Café was shut", "top  up failed", "up on top", "no way"]
    page = load([{"text": it, "title": "Note", "region": "North" if "up" in it else "South"} for it in texts])
    for search, marked in [("can't", "can\u2019t"), ("cafe", "Café"), ('"top up"', "top up")]:
        page.get_by_label("Search", exact=True).fill(search)
        expect(page.locator("mark")).to_have_text([marked])
        expect(page.locator(".row")).to_have_count(1)
    read_with(page, text=["title"], shown=["region"])
    page.get_by_label("Search", exact=True).fill("south")
    expect(page.locator(".cells")).to_have_text(["region South"] * 3)
    press(page, "Show all rows")
    page.get_by_role("combobox", name="region").select_option(label="North")
    expect(page.locator(".text")).to_have_text(["top up failed Note", "up on top Note"])


def test_a_codebook_alone_gives_guesses_and_a_row_may_have_several_labels(load, server):
    page = load(PILE)
    codebook = as_csv([{"label": it, "description": f"the {it}", "key": key} for it, key in [("plum", 7), ("fig", 2)]])
    page.locator("#codebook-file").set_input_files({"name": "codes.csv", "mimeType": "text/csv", "buffer": codebook})
    expect(page.locator("#classes .description")).to_have_text(["the fig", "the plum"])
    expect(page.locator(".guess")).to_have_count(25)
    press(page, "Add a class")
    page.get_by_label("Name").fill("pear")
    keys(page, "Enter")
    saved = read_csv(download(page, "Download the codebook")[1])
    assert [list(own.values()) for own in saved] == [
        ["pear", "", "1"],
        ["fig", "the fig", "2"],
        ["plum", "the plum", "7"],
    ]

    page.get_by_label("A row may have several labels").check()
    expect(row(page, 2).get_by_role("button", name="none of these")).to_be_visible()
    keys(page, "1", "2", "7", "2", "Enter", "2")
    row(page, 4).get_by_role("button", name="none of these").click()
    expect(page.locator("#classes .examples")).to_have_text(["1", "1", "1"])
    content = download(page, "Download the table")[1]
    assert [own["prediction"] for own in read_csv(content)[:3]] == ["pear;plum", "fig", ";"]
    page.goto(server.local_url)
    upload(page, "again.csv", content)
    go_to(page, 2)
    expect(page.locator("[aria-pressed=true] bdi")).to_have_text(["pear", "plum", "fig", "none of these"])


def test_figures_come_from_random_rows_whose_guesses_are_hidden(load):
    truth = made_up(3, 20)
    page = load([own | {"label": own["label"] * (number % 10 == 0)} for number, own in enumerate(truth)])
    expect(page.locator("#accuracy")).to_have_text("\u2013")
    expect(page.locator("#basis")).to_contain_text("is no estimate")
    assert sum(map(int, page.locator("#classes .count").all_inner_texts())) == 60
    page.get_by_label("Order").select_option("suggested")
    expect(page.locator(".row.random").first).to_be_visible()
    expect(page.locator(".row.random .guess")).to_have_count(0)

    press(page, "Check some random rows")
    expect(page.locator(".row.random")).to_have_count(25)
    keys(page, "Space", "Enter")  # There is no guess to accept, so this row is skipped.
    for number in numbers(page)[1:13]:
        keys(page, {"apple": "1", "pear": "2", "plum": "3"}[truth[number - 2]["label"]], "Enter")
    expect(page.locator("#labelled")).to_have_text("18")
    ready(page)
    expect(page.locator("#basis")).to_contain_text("1 skipped row")
    expect(page.locator("#classes .count small")).to_have_text([re.compile(r"^[\d.]+% to [\d.]+%$")] * 3)
    expect(page.locator("#interval")).to_have_text(re.compile(r"accuracy, \d+% to \d+%"))
    name, report = download(page, "Download the report")
    assert name == "pile-report.html"
    assert [it for it in page.locator("#classes .count small").all_inner_texts() if it not in report.decode()] == []


@pytest.mark.slow
def test_troubles_are_told_in_plain_words_in_view_and_only_while_they_last(server, visit, load, rows, monkeypatch):
    page = visit(server.owner_url()[:-5])
    expect(page.locator("#refusal")).to_contain_text("This address is cut off")
    page.context.set_offline(True)
    press(page, "Try the sample")
    expect(page.get_by_text("cannot be reached")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_text("cannot be reached")).to_have_count(0)

    def fail(*_, **__):
        raise OSError(f"The model {'far/away/' * 20} cannot be loaded.")

    page = load(rows, 11)
    page.set_viewport_size({"width": 390, "height": 720})
    with monkeypatch.context() as patch:
        patch.setattr("hf_fewshot.jobs.job.Job.fit", fail)
        keys(page, "1")
        expect(page.get_by_role("button", name="Try again")).to_be_in_viewport(ratio=1)
    press(page, "Try again")
    ready(page)
