import shutil
import socket
from contextlib import ExitStack
from unittest import mock
from urllib.parse import urlsplit

import pytest

from hf_fewshot.demo.server import load_learner, serving

from ..cli.conftest import checkpoint  # noqa: F401
from ..tiny import LABELS, QUERIES, TEXTS
from .client import Client
from .files import as_csv


@pytest.fixture(scope="session")
def learn(checkpoint):  # noqa: F811
    return load_learner(checkpoint)


@pytest.fixture
def rows():
    """The small task as a partly labelled table: nine examples, then four texts with no label."""
    pairs = zip([*TEXTS, *QUERIES], [*LABELS, *[""] * len(QUERIES)], strict=True)
    return [{"id": f"{number:03}", "text": text, "label": label} for number, (text, label) in enumerate(pairs)]


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture(scope="package")
def shared_server(learn, tmp_path_factory):
    with serving(learn, "127.0.0.1", 0, folder=tmp_path_factory.mktemp("page") / "work", with_owner=True) as page:
        yield page


@pytest.fixture
def only_own_server(shared_server, port, monkeypatch):
    """This process can look up and reach nothing but those two ports, and the test fails if it tries."""
    refused = []

    def check(address):
        if address[0] != "127.0.0.1" or address[1] not in (port, urlsplit(shared_server.local_url).port):
            refused.append(address)
            raise OSError("The test allows no other address.")

    connect, look_up = socket.socket.connect, socket.getaddrinfo
    monkeypatch.setattr(socket.socket, "connect", lambda own, address: check(address) or connect(own, address))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *given, **more: check(given) or look_up(*given, **more))
    yield
    assert refused == []


@pytest.fixture
def server(shared_server, only_own_server):
    """It has no work on it."""
    yield shared_server
    shared_server.visitors.close()
    shared_server.visitors.expire(hours=-1)
    shutil.rmtree(shared_server.visitors.folder / "owner", ignore_errors=True)


@pytest.fixture
def folder(server):
    return server.visitors.folder


@pytest.fixture
def no_guesses():
    """Nothing is embedded or fitted, unless the test closes this."""
    with ExitStack() as stack:
        stack.enter_context(mock.patch("hf_fewshot.demo.pile.Pile.follow"))
        yield stack


@pytest.fixture
def owner(server):
    return Client(server.local_url, server.visitors.owner_key)


@pytest.fixture
def guest(server):
    return Client(server.local_url, "a" * 32)


@pytest.fixture
def things(owner, rows):
    """The owner, with the small task open. Its rows are at the places 2 to 14, and those from 11 have no label."""
    return owner.load("things.csv", as_csv(rows))
