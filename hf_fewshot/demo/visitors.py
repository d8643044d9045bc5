"""Whose work is whose. A browser sends a secret key, and each key has a folder of work files.

The owner's key is in the address that the command prints. Any other is a guest's, whose work expires.
"""

import hashlib
import os
import secrets
import shutil
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..core.store import EmbeddingStore
from ..jobs.learner import Learner
from .pile import Pile
from .uploads import GUEST, OWNER, Limits, whole
from .work import Work
from .workfile import WorkFile, work_files

GUEST_HOURS = 24  # after the last request
_GUESTS = 200
_OPEN_ROWS, _LEAST_ROWS = 200_000, 1000  # in memory, of all open files together; and what a small one counts as


class Visitor(NamedTuple):
    folder: Path
    is_owner: bool

    @property
    def limits(self) -> Limits:
        return OWNER if self.is_owner else GUEST

    @property
    def store(self) -> EmbeddingStore:
        return EmbeddingStore(self.folder, self.limits.embedding_megabytes * 10**6)

    def path(self, file: str) -> Path:
        return self.folder / f"{file}.work"

    def files(self) -> list[dict[str, Any]]:
        """The last changed first. One that cannot be opened says why, and does not hide the others."""
        found = []
        for path, changed in work_files(self.folder).items():
            try:
                details = {"name": WorkFile(path).name, "labels": sum(WorkFile(path).settings().labelled.values())}
            except (ValueError, OSError) as error:
                details = {"name": path.name, "problem": str(error)}
            found.append({"id": path.stem, "changed": changed / 1e9, **details})
        return found


class Visitors:
    def __init__(self, folder: Path, learner: Learner, with_owner: bool) -> None:
        self.folder, self._learner, self._guests = folder, learner, folder / "guests"
        for own in (folder, self._guests):
            own.mkdir(0o700, parents=True, exist_ok=True)
        self.owner_key = _owner_key(folder / "key") if with_owner else None
        self._open: OrderedDict[Path, Work] = OrderedDict()  # the last used last
        self._lock, self._opening = threading.Lock(), threading.RLock()

    def find(self, key: str) -> Visitor:
        if self.owner_key and secrets.compare_digest(key.encode(), self.owner_key.encode()):
            return Visitor(self.folder / "owner", True)
        folder = self._guests / hashlib.sha256(key.encode()).hexdigest()[:32]
        with suppress(FileNotFoundError):
            os.utime(folder)
        return Visitor(folder, False)

    def add(self, visitor: Visitor, name: str, content: bytes) -> str:
        """The id of the work on this file. A file that was loaded before has its old one, and so its labels."""
        file = hashlib.sha256(content).hexdigest()[:16]
        with self._opening:
            if not visitor.path(file).exists():
                self._make_room(visitor)
                WorkFile.create(visitor.path(file), whole(name), content)
                try:
                    self.open(visitor, file)
                except ValueError:
                    self.delete(visitor, file)
                    raise
        return file

    def open(self, visitor: Visitor, file: str) -> Work:
        path = visitor.path(file)
        if not path.exists():
            raise FileNotFoundError(path)
        return self._recall(path) or self._load(visitor, path)

    def delete(self, visitor: Visitor, file: str) -> None:
        """The embeddings of a visitor's texts go with the last file."""
        with self._opening:
            self._close(visitor.path(file))
            visitor.path(file).unlink(missing_ok=True)
            if not work_files(visitor.folder):
                shutil.rmtree(visitor.folder, ignore_errors=True)

    def hand_over(self, guest: Visitor, owner: Visitor) -> None:
        """For an owner who began as a guest. Where both have the same file, both are kept."""
        with self._opening:
            for path in work_files(guest.folder) if guest != owner else ():
                self._close(path)
                owner.folder.mkdir(0o700, exist_ok=True)
                path.rename(owner.path(secrets.token_hex(8) if owner.path(path.stem).exists() else path.stem))

    def expire(self, hours: float = GUEST_HOURS, most: int | None = None) -> None:
        """Delete the work of the guests who have been away for `hours`, or of the `most` who have been longest."""
        with self._opening:
            for folder in sorted(self._guests.iterdir(), key=lambda it: it.stat().st_mtime)[:most]:
                if time.time() - folder.stat().st_mtime > hours * 3600:
                    self._close(*folder.glob("*.work"))
                    shutil.rmtree(folder)

    def close(self) -> None:
        self._close(*self._open)

    def _recall(self, path: Path) -> Work | None:
        with self._lock:
            if path in self._open:
                self._open.move_to_end(path)
            return self._open.get(path)

    def _load(self, visitor: Visitor, path: Path) -> Work:
        """Files that have not been used for longest leave the memory, and open again when they are asked for."""
        with self._opening:
            new_pile = partial(Pile, learner=self._learner, store=visitor.store)
            work = self._recall(path) or Work(WorkFile(path), visitor.limits, new_pile)
            with self._lock:
                self._open[path] = work
                while len(self._open) > 1 and sum(max(it.size, _LEAST_ROWS) for it in self._open.values()) > _OPEN_ROWS:
                    self._open.popitem(last=False)[1].close()
            return work

    def _close(self, *paths: Path) -> None:
        with self._lock:
            works = [self._open.pop(path) for path in paths if path in self._open]
        for work in works:
            work.close()
        for work in filter(lambda it: it.size, works):
            work.pile.join()

    def _make_room(self, visitor: Visitor) -> None:
        if len(work_files(visitor.folder)) >= visitor.limits.files:
            raise ValueError(f"You have {visitor.limits.files} files here, this page's limit. Delete one first.")
        if not visitor.is_owner and not visitor.folder.exists() and len(list(self._guests.iterdir())) >= _GUESTS:
            self.expire(hours=1, most=1)
            if len(list(self._guests.iterdir())) >= _GUESTS:
                raise ValueError("This page has as many visitors as it can take. Try again later.")
        visitor.folder.mkdir(0o700, exist_ok=True)


def _owner_key(path: Path) -> str:
    """It stays the same, so a page that is open goes on after a restart."""
    path.touch(0o600)
    if not path.read_text().strip():
        path.write_text(secrets.token_hex(16))
    return path.read_text().strip()
