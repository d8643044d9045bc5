"""The whole path in headless Chromium, with two visitors."""

import os
import shutil
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from hf_fewshot import FewShotClassifier
from hf_fewshot.demo.server import serving

from ..tiny import LABELS
from .files import read_csv, write_csv

MARKUP = '<img src=x onerror="window.ran=1"> **bold** ${window.ran=1} {{value}}'
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
OFFLINE = ["--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@pytest.fixture
def browser():
    with sync_playwright() as playwright:
        found = [os.environ.get("CHROMIUM"), *map(shutil.which, BROWSERS), playwright.chromium.executable_path]
        if not (path := next((path for path in found if path and Path(path).is_file()), None)):
            pytest.skip("No Chromium: put one on PATH, name it in CHROMIUM, or run `playwright install chromium`.")
        expect.set_options(timeout=20_000)
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def new_visitor(browser, learn, port, only_own_server):
    """The test fails if a page asks for anything from elsewhere, or raises an error."""
    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def visit():
        context = browser.new_context(service_workers="block")
        context.route(lambda url: not url.startswith(server.local_url), refuse)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("websocket", faults.append)
        page.goto(server.local_url)
        expect(page.get_by_text("Load a file of texts")).to_be_visible()
        return page

    with serving(learn, "127.0.0.1", port) as server:
        yield visit
        browser.close()
    assert faults == []


def press(page, name):
    page.get_by_role("button", name=name).click()


def upload(page, name, content):
    with page.expect_file_chooser() as chooser:
        press(page, "Load a file")
    chooser.value.set_files({"name": name, "mimeType": "text/csv", "buffer": content})


def download(page, name, folder):
    with page.expect_download() as started:
        press(page, name)
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


@pytest.mark.filterwarnings("ignore:::gradio", "ignore:.*cut at max_length")
def test_two_visitors_label_their_own_files(new_visitor, rows, tmp_path):
    page, other = new_visitor(), new_visitor()
    sheet, error = page.locator("#sheet"), page.locator("#sheet .error")
    rows[12]["text"] = MARKUP
    upload(page, "things.csv", write_csv(tmp_path / "things.csv", rows).read_bytes())
    expect(sheet.locator("tr[data-row='12'] .text")).to_have_text(MARKUP)

    press(other, "Label the rest")
    expect(other.locator("#sheet .error")).to_have_text("Load a file first.")
    press(other, "Try the sample")
    other.locator("tr[data-row='9']").get_by_role("button", name="food").click()
    expect(other.locator("#sheet footer")).to_contain_text("food 3")

    page.get_by_label("Label of row 10").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(sheet.locator("tr[data-row='9'] [aria-pressed=true]")).to_have_text(MARKUP)
    press(page, "Label the rest")
    expect(sheet.locator(".predicted")).to_have_count(3)
    confidences = [int(text.strip(" \n%")) for text in sheet.locator(".confidence").all_inner_texts()]
    assert confidences == sorted(confidences)

    sheet.locator("tr[data-row='10']").get_by_role("button", name="weather").click()
    expect(sheet).to_contain_text("The labels have changed")
    press(page, "Label the rest")
    expect(sheet.locator("tr[data-row]")).to_have_count(2)

    upload(page, "<b>large.csv", b"a" * (5 * 10**6 + 1))
    expect(error).to_contain_text("<b>large.csv has more than 5 MB")
    upload(page, "numbers.csv", b"id,<img src=x>\n1,2\n3,4\n5,6\n")
    expect(error).to_contain_text("its header is 'id', '<img src=x>'")
    expect(page.locator("#sheet img, #sheet strong, .toast-body")).to_have_count(0)
    assert page.evaluate("window.ran") is None

    table = read_csv(download(page, "Download the table", tmp_path))
    assert [{name: row[name] for name in rows[0]} for row in table] == rows
    assert [row["prediction"] for row in table[:11]] == [*LABELS, MARKUP, "weather"]
    assert [bool(row["confidence"]) for row in table] == [False] * 11 + [True] * 2
    zipfile.ZipFile(download(page, "Download the classifier", tmp_path)).extractall(tmp_path)
    saved = FewShotClassifier.from_pretrained(tmp_path / "classifier")
    assert saved.predict([row["text"] for row in rows[11:]]).tolist() == [row["prediction"] for row in table[11:]]
    assert saved.examples_ is None

    theirs = read_csv(download(other, "Download the table", tmp_path))
    assert {row["prediction"] for row in theirs} == {"room", "food", "staff", "location", ""}
    assert "things.csv" not in other.content() + new_visitor().content()
