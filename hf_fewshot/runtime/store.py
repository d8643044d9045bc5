"""Embeddings that are kept on disk, so that no text is embedded twice."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..notes import notify

_SCHEMA = "CREATE TABLE IF NOT EXISTS embeddings (key BLOB UNIQUE, vector BLOB)"
_USED_BYTES = (
    "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
)
_DROP_OLDEST = "DELETE FROM embeddings WHERE rowid IN (SELECT rowid FROM embeddings ORDER BY rowid LIMIT 16)"


def cache_folder() -> Path:
    """Where this package keeps what it can compute again."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "hf-fewshot")


class EmbeddingStore:
    """A SQLite file of embeddings, each under a hash of its text and its encoder. It holds no text.

    Threads and processes may share it, and a kill loses only what was being written. If it cannot be used, as on a
    full disk, there is a note and the work goes on without it.

    Args:
        folder: Where the file is. By default, in Hugging Face's cache.
        max_bytes: The size past which the oldest embeddings are dropped.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None, max_bytes: int = 2 * 10**9) -> None:
        self.path = Path(cache_folder() if folder is None else folder).expanduser().absolute() / "embeddings.sqlite"
        self.max_bytes, self._failed = max_bytes, False

    def get(self, encoder: str, texts: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        """The embeddings of those tokenised texts that have one. `encoder` names all else that they depend on."""
        found = {}
        with self._transaction("DEFERRED") as database:
            for text in texts if database else ():
                query = database.execute("SELECT vector FROM embeddings WHERE key = ?", [_key(encoder, text)])
                if row := query.fetchone():
                    found[text] = np.frombuffer(row[0], "<f4")
        return found

    def put(self, encoder: str, embeddings: Mapping[bytes, np.ndarray]) -> None:
        rows = [(_key(encoder, text), vector.astype("<f4").tobytes()) for text, vector in embeddings.items()]
        with self._transaction("IMMEDIATE") as database:
            for row in rows if database else ():
                database.execute("INSERT OR IGNORE INTO embeddings VALUES (?, ?)", row)
                while database.execute(_USED_BYTES).fetchone()[0] > self.max_bytes:
                    if not database.execute(_DROP_OLDEST).rowcount:
                        break

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[Any]:
        """Each has its own connection, since one cannot cross a fork. It yields `None` if there is none to be had."""
        started = False
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch(0o600)  # Much of a text can be told from its embedding.
            with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as database:
                database.execute(_SCHEMA)
                database.execute(f"BEGIN {kind}")
                started = True
                yield database
                database.execute("COMMIT")
        except (OSError, sqlite3.DatabaseError) as error:
            if not self._failed:
                notify("store", f"Embeddings cannot be kept in {self.path}: {error}.", "If it is damaged, delete it.")
            self._failed = True
            if not started:
                yield None


def _key(encoder: str, text: bytes) -> bytes:
    return hashlib.sha256(encoder.encode() + b"\0" + text).digest()[:16]


def find_store(keep_embeddings: Any) -> EmbeddingStore | None:
    """The store that a `keep_embeddings` argument asks for."""
    if isinstance(keep_embeddings, bool | None):
        return EmbeddingStore() if keep_embeddings else None
    if isinstance(keep_embeddings, str | os.PathLike):
        return EmbeddingStore(keep_embeddings)
    if not isinstance(keep_embeddings, EmbeddingStore):
        raise TypeError(f"keep_embeddings must be True, False, a folder or an EmbeddingStore, not {keep_embeddings!r}.")
    return keep_embeddings
