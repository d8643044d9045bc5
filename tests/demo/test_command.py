"""The command, and the Space."""

import re
import socket
import sys
import tomllib
from pathlib import Path

import pytest
import typer
import yaml
from typer.testing import CliRunner

from hf_fewshot.cli.commands.demo import demo
from hf_fewshot.cli.messages import reporting

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.usefixtures("only_own_server")


def run(*arguments):
    app = typer.Typer()
    app.command()(reporting()(demo))
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_it_listens_on_the_loopback_address_whatever_gradios_variables_say(encoder, port, monkeypatch):
    seen = []

    def look(page):
        (listener,) = page.server.servers[0].sockets
        seen.extend([listener.getsockname(), page.analytics_enabled, page.run_history, page.app.uploaded_file_dir])

    monkeypatch.setenv("GRADIO_SERVER_NAME", "127.0.0.2")
    monkeypatch.setenv("GRADIO_RUN_HISTORY", "True")
    monkeypatch.setattr("hf_fewshot.demo.server.wait", look)
    result = run("--model", encoder, "--port", port)
    assert result.exit_code == 0
    assert f"http://127.0.0.1:{port}/" in result.stderr
    *settings, cache = seen
    assert settings == [("127.0.0.1", port), False, False]
    assert not Path(cache).exists()


def test_a_port_in_use_is_one_message(encoder, port):
    with socket.create_server(("127.0.0.1", port)):
        result = run("--model", encoder, "--port", port)
    assert result.exit_code == 2
    assert f"Cannot listen on 127.0.0.1, port {port}" in result.stderr


def test_without_gradio_it_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "gradio", None)
    result = run()
    assert result.exit_code == 2
    assert ".[demo]" in result.stderr


def test_the_space_asks_for_the_packages_versions():
    project, space = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"], ROOT / "examples/space"
    assert re.findall(r"^\w.*", (space / "requirements.txt").read_text(), re.MULTILINE) == project["dependencies"]
    version = yaml.safe_load((space / "README.md").read_text("utf-8").split("---")[1])["sdk_version"]
    assert f"gradio=={version}" in (ROOT / "constraints.txt").read_text().split()
    assert project["optional-dependencies"]["demo"][0].startswith(f"gradio>={version},")
