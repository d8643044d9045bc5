import socket

import pytest

from hf_fewshot.demo.server import load_learner, serving

from ..tiny import LABELS, QUERIES, TEXTS
from .client import Client
from .files import as_csv


@pytest.fixture(scope="session")
def learn(encoder):
    return load_learner(encoder)


@pytest.fixture
def rows():
    """The small task as a partly labelled table: nine examples, then four texts with no label."""
    pairs = zip([*TEXTS, *QUERIES], [*LABELS, *[""] * len(QUERIES)], strict=True)
    return [{"id": f"{number:03}", "text": text, "label": label} for number, (text, label) in enumerate(pairs)]


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture
def only_own_server(port, monkeypatch):
    """This process can look up and reach nothing but that port, and the test fails if it tries."""
    refused = []

    def check(address):
        if tuple(address[:2]) != ("127.0.0.1", port):
            refused.append(address)
            raise OSError("The test allows no other address.")

    connect, look_up = socket.socket.connect, socket.getaddrinfo
    monkeypatch.setattr(socket.socket, "connect", lambda own, address: check(address) or connect(own, address))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *given, **more: check(given) or look_up(*given, **more))
    yield
    assert refused == []


@pytest.fixture
def server(learn, port, tmp_path, only_own_server):
    with serving(learn, "127.0.0.1", port, folder=tmp_path / "work", with_owner=True) as page:
        yield page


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
