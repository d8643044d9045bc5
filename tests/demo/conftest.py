import socket

import pytest

from hf_fewshot.demo.server import load_learner

from ..tiny import LABELS, QUERIES, TEXTS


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
