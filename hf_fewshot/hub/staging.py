"""Write files beside their destination and rename them into place, so that a failure damages nothing."""

import errno
import json
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from uuid import uuid4

from .checksum import is_edited, read_card
from .filenames import CARD_FILE, CHECKPOINT_FILES, TOKENIZER_FILES

_STAGING = ".hf-fewshot-"
_PREVIOUS = f"{_STAGING}previous"
_sources: ContextVar[set[tuple[int, int]] | None] = ContextVar("sources", default=None)  # their modes and groups


@contextmanager
def keeping_private() -> Iterator[None]:
    """Nothing that is staged within this block can be read by more people than each source that was noted in it."""
    token = _sources.set(set())
    try:
        yield
    finally:
        _sources.reset(token)


def note_source(path: Path) -> None:
    """A file that is read, or a folder with all its files. A pipe's permissions say nothing of its content."""
    sources = _sources.get()
    if sources is None:
        return
    for own in (path, *path.rglob("[!.]*")) if path.is_dir() else [path]:
        if own.is_file() or own.is_dir():
            sources.add((own.stat().st_mode, own.stat().st_gid))


def check_file_destination(path: Path) -> None:
    """Raise now what `staged_file` would raise after the work is done."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise PermissionError(f"Cannot write {path}: permission denied.")
    if path.is_file():
        try:
            path.open("rb+").close()  # Windows shows a lock only in this way.
        except PermissionError:
            raise PermissionError(f"Cannot write {path}: another program has it open. Close it there.") from None


def check_folder_destination(folder: Path) -> None:
    """Raise now what `staged_checkpoint` would raise after the work is done."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise NotADirectoryError(f"Cannot save to {folder}: {existing} is a file. Give the name of a folder.")
    if not os.access(existing, os.W_OK):
        raise PermissionError(f"Cannot save to {folder}: permission denied.")


@contextmanager
def naming_full_disk(place: object) -> Iterator[None]:
    """The system does not say where a write failed, or names a temporary file."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(error.errno, error.strerror, str(place)) from None


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds."""
    check_file_destination(path)
    path = path.resolve()
    with naming_full_disk(path), _staging_folder(path.parent) as staging:
        staged = Path(staging, path.name)
        yield staged
        _flush(staged)
        if path.exists():
            shutil.copymode(path, staged)
        _restrict(staged)
        staged.replace(path)


@contextmanager
def staged_checkpoint(folder: Path, obsolete: tuple[str, ...] = ()) -> Iterator[Path]:
    """Yield a temporary folder, whose files move into `folder` if the block succeeds.

    They may replace those of an earlier checkpoint of ours, whose files that match an `obsolete` pattern go too.
    If such files are there and are not ours, nothing is changed. A tokenizer alone is replaced, since scripts
    often save it first. So is a card that we wrote, but one that was edited always stays.
    """
    folder = folder.expanduser()
    check_folder_destination(folder)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    beside = folder if folder.exists() else folder.parent
    with naming_full_disk(folder), _staging_folder(beside) as staging:
        staged = Path(staging, "new")
        staged.mkdir()
        yield staged
        if is_edited(read_card(folder / CARD_FILE)):
            (staged / CARD_FILE).unlink(missing_ok=True)
        new = list(staged.iterdir())
        for file in new:
            _flush(file)
        for file in (staged, *staged.rglob("*")):
            _restrict(file, replaced=folder / file.relative_to(staged))
        if not folder.exists():
            staged.rename(folder)
            return
        old = {folder / file.name for file in new if (folder / file.name).exists()}
        old.update(file for pattern in obsolete for file in folder.glob(pattern))
        replaces_model = any(file.name not in (*TOKENIZER_FILES, CARD_FILE) for file in old)
        if replaces_model and not _is_our_checkpoint(whole_checkpoint(folder)):
            raise FileExistsError(
                f"{folder} has a {min(old).name} that is not part of an hf-fewshot model. Choose another folder."
            )
        with _previous_kept(folder, old.union(*map(folder.glob, CHECKPOINT_FILES)), Path(staging, "previous")):
            _swap(folder, old, new, Path(staging, "old"))


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Wait until no other process is inside this block for the same folder."""
    from filelock import FileLock

    with FileLock(lock := folder.expanduser() / f"{_STAGING}lock"):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows keeps an open file.
                lock.unlink()


def whole_checkpoint(folder: Path) -> Path:
    """`folder`, or where its earlier checkpoint is if a save was killed while it swapped the files."""
    previous = folder / _PREVIOUS
    return previous if not (folder / "config.json").exists() and (previous / "config.json").exists() else folder


@contextmanager
def _staging_folder(parent: Path) -> Iterator[Path]:
    """On Windows, files that are moved out of a `TemporaryDirectory` would stay private to their owner."""
    folder = parent / f"{_STAGING}{uuid4().hex[:12]}"
    folder.mkdir()
    try:
        with suppress(OSError):  # Not every file system has permissions.
            folder.chmod(0o700)  # It has no effect on Windows.
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _previous_kept(folder: Path, old: set[Path], scratch: Path) -> Iterator[None]:
    """Keep links to the `old` files for `whole_checkpoint`, until `folder` is whole again."""
    previous = folder / _PREVIOUS
    if whole_checkpoint(folder) == folder:
        shutil.rmtree(previous, ignore_errors=True)
        scratch.mkdir()
        for file in filter(Path.is_file, old):
            try:
                (scratch / file.name).hardlink_to(file.resolve())
            except OSError:  # Not every file system has links.
                shutil.copy(file, scratch)
        scratch.rename(previous)
    try:
        yield
    finally:
        if whole_checkpoint(folder) == folder:
            shutil.rmtree(previous)


def _swap(folder: Path, old: set[Path], new: list[Path], backup: Path) -> None:
    """Move `old` out of `folder` and `new` into it, or undo what was moved.

    config.json leaves first and arrives last, so that even a kill cannot leave a mix that loads.
    """
    backup.mkdir()
    moves = [(file, backup / file.name) for file in sorted(old, key=lambda file: file.name != "config.json")]
    moves += [(file, folder / file.name) for file in sorted(new, key=lambda file: file.name == "config.json")]
    begun = []
    try:
        for source, destination in moves:
            begun.append((source, destination))
            source.replace(destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not source.exists():
                destination.replace(source)
        raise


def _is_our_checkpoint(folder: Path) -> bool:
    try:
        return {"format_version", "encoder_config"} <= set(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return False


def _restrict(path: Path, replaced: Path | None = None) -> None:
    """Shut out whoever cannot read a source, or the file that it replaces. To another group, ours are strangers."""
    limits, status = set(_sources.get() or ()), path.stat()
    if replaced and replaced.exists():
        limits.add((replaced.stat().st_mode, replaced.stat().st_gid))
    mode = stat.S_IMODE(status.st_mode)
    for own, group in limits:
        if not own & stat.S_IROTH:
            mode &= ~stat.S_IRWXO
        if not own & (stat.S_IRGRP if group == status.st_gid else stat.S_IROTH):
            mode &= ~stat.S_IRWXG
    if mode != stat.S_IMODE(status.st_mode):
        path.chmod(mode)


def _flush(path: Path) -> None:
    if path.is_file():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
