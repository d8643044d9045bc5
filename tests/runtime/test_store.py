"""The store of embeddings."""

import signal
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_fewshot import EmbeddingStore


@settings(max_examples=10)
@given(st.lists(st.binary(max_size=3), unique=True, max_size=8))
def test_each_text_and_encoder_gets_its_own_embedding_back(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("store")
    EmbeddingStore(folder).put("one", {text: np.full(3, number / 2) for number, text in enumerate(texts)})
    found = EmbeddingStore(folder).get("one", [*texts, b"a text that is new"])
    assert {text: vector.tolist() for text, vector in found.items()} == {t: [n / 2] * 3 for n, t in enumerate(texts)}
    assert EmbeddingStore(folder).get("other", texts) == {}


def test_it_stays_within_its_size_and_holds_no_text(tmp_path):
    store, texts = EmbeddingStore(tmp_path, max_bytes=300_000), [b"secret %d" % number for number in range(600)]
    for part in (texts[:100], texts[100:]):
        store.put("encoder", dict.fromkeys(part, np.ones(384)))
    kept = list(store.get("encoder", texts))
    assert len(kept) > 100
    assert kept == texts[-len(kept) :]
    assert store.path.stat().st_size < 310_000
    assert b"secret" not in store.path.read_bytes()


def test_a_kill_loses_only_what_was_being_written(tmp_path):
    script = """
import os, sys, numpy, hf_fewshot.runtime.store as module
store = module.EmbeddingStore(sys.argv[1])
store.put("encoder", {b"first": numpy.ones(2)})
connect, statements = module.sqlite3.connect, iter(range(10**6))
def doomed(*args, **options):
    database = connect(*args, **options)
    database.set_trace_callback(lambda sql: sql.startswith("INSERT") and next(statements) == 900 and os.kill(os.getpid(), 9))
    return database
module.sqlite3.connect = doomed
store.put("encoder", {b'%d' % number: numpy.ones(1536) for number in range(1000)})
"""  # noqa: E501
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -signal.SIGKILL
    store = EmbeddingStore(tmp_path)
    store.put("encoder", {b"second": np.ones(2)})
    assert list(store.get("encoder", [b"first", b"0", b"second"])) == [b"first", b"second"]


def test_a_damaged_store_gives_one_note_and_is_left_alone(tmp_path):
    (store := EmbeddingStore(tmp_path)).path.write_bytes(b"not a database" * 99)
    with pytest.warns(UserWarning, match="cannot be kept in .*embeddings.sqlite") as notes:
        results = [store.put("encoder", {b"text": np.ones(2)}), store.get("encoder", [b"text"])]
    assert (results, len(notes), store.path.read_bytes()) == ([None, {}], 1, b"not a database" * 99)
