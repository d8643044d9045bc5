"""The command, and the Space."""

import re
import socket
import sys
import threading
from pathlib import Path

import pytest
import tomli
import typer
from typer.testing import CliRunner

from hf_fewshot.cli.commands.servers import demo
from hf_fewshot.cli.messages import reporting
from hf_fewshot.demo.server import serving, wait

from .client import Client
from .files import as_csv

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.usefixtures("only_own_server")


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "data")


def run(*arguments):
    app = typer.Typer()
    app.command()(reporting()(demo))
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_it_opens_a_file_on_the_loopback_address_and_has_it_after_a_restart(
    checkpoint, port, rows, tmp_path, monkeypatch
):
    seen = []

    def work(page):
        client = Client(page.local_url, page.visitors.owner_key)
        (client.file,) = (file["id"] for file in client.files())
        seen.append(client.label(11 + len(seen), "orchard")["labelled"])

    (path := tmp_path / "things.csv").write_bytes(as_csv(rows))
    monkeypatch.setattr("hf_fewshot.demo.server.wait", work)
    first, second = (run(path, "--model", checkpoint, "--port", port) for _ in range(2))
    assert (first.exit_code, seen) == (0, [10, 11])
    (address,) = re.findall(rf"http://127.0.0.1:{port}/#key=\w{{32}}&file=\w+", first.stderr)
    assert address in second.stderr
    assert f"Your work is kept in {tmp_path / 'data' / 'work'}." in first.stderr


def test_a_file_that_cannot_be_read_is_one_message(checkpoint, port, tmp_path):
    (path := tmp_path / "paper.pdf").write_bytes(b"%PDF-1.7")
    for file, expected in [(path, "paper.pdf is a PDF file"), ("nothing.csv", "does not exist")]:
        result = run(file, "--model", checkpoint, "--port", port, "--work-folder", tmp_path / "other")
        assert (result.exit_code, expected in result.stderr) == (2, True)


def test_a_space_serves_guests_and_leaves_nothing(learn, port):
    with serving(learn, "127.0.0.1", port) as page:
        assert (page.local_url, page.is_running) == (f"http://127.0.0.1:{port}/", True)
        Client(page.local_url, "a" * 32).send("sample")
        threading.Timer(0.1, page.close).start()
        wait(page)
    assert not page.visitors.folder.exists()


def test_a_port_in_use_is_one_message(checkpoint, port):
    with socket.create_server(("127.0.0.1", port)):
        result = run("--model", checkpoint, "--port", port)
    assert result.exit_code == 2
    assert f"Cannot listen on 127.0.0.1, port {port}" in result.stderr


def test_without_a_web_server_it_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    result = run()
    assert result.exit_code == 2
    assert ".[demo]" in result.stderr


def test_the_space_asks_for_what_the_package_needs():
    project, space = tomli.loads((ROOT / "pyproject.toml").read_text())["project"], ROOT / "examples/space"
    needed = [
        re.sub(r">=[\d.]+,?", "", it) for it in project["dependencies"] + project["optional-dependencies"]["demo"]
    ]
    assert re.findall(r"^\w.*", (space / "requirements.txt").read_text(), re.MULTILINE) == needed
