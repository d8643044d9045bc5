import itertools
import shutil
from pathlib import Path

import pytest

from hf_fewshot.hub.staging import check_file_destination, staged_checkpoint, staged_file, whole_checkpoint

OURS = '{"format_version": 1, "encoder_config": {}}'


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in folder.rglob("*")}


def save(folder, fail=False, obsolete=("stale",)):
    with staged_checkpoint(folder, obsolete) as staged:
        (staged / "config.json").write_text(OURS + " ")
        (staged / "weights").write_text("new")
        if fail:
            raise KeyboardInterrupt


@pytest.fixture
def folder(tmp_path):
    for name, text in {"config.json": OURS, "weights": "old", "stale": "old", "notes.txt": "mine"}.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_a_file_is_replaced_whole_and_keeps_its_permissions_and_links(tmp_path):
    (tmp_path / "file").write_text("old")
    (tmp_path / "file").chmod(0o600)
    (tmp_path / "link").symlink_to("file")

    def write(text, fail):
        with staged_file(tmp_path / "link") as staged:
            staged.write_text(text)
            if fail:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write("half", fail=True)
    assert contents(tmp_path) == {"file": "old", "link": "old"}
    write("new", fail=False)
    assert contents(tmp_path) == {"file": "new", "link": "new"}
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o600


def test_a_save_replaces_our_files_and_no_others(folder):
    save(folder)
    assert contents(folder) == {"config.json": OURS + " ", "weights": "new", "notes.txt": "mine"}


def test_a_strangers_files_are_neither_replaced_nor_removed(tmp_path):
    (tmp_path / "stale").write_text("mine")
    with pytest.raises(FileExistsError, match="stale"):
        save(tmp_path)
    assert contents(tmp_path) == {"stale": "mine"}
    with pytest.raises(NotADirectoryError, match="is a file"):
        save(tmp_path / "stale" / "inside")


@pytest.mark.parametrize("name", [".", "new"])
def test_a_failure_while_writing_changes_nothing(folder, name):
    before = contents(folder)
    with pytest.raises(KeyboardInterrupt):
        save(folder / name, fail=True)
    assert contents(folder) == before


@pytest.mark.parametrize("step", range(5))
def test_a_failure_at_any_rename_is_undone_and_no_mix_is_ever_loadable(folder, monkeypatch, step):
    before, steps, replace = contents(folder), itertools.count(), Path.replace

    def failing(source, destination):
        now = contents(folder)
        assert (now.get("config.json"), now.get("weights")) in [
            (OURS, "old"),
            (None, "old"),
            (None, None),
            (None, "new"),
        ]
        if next(steps) == step:
            raise KeyboardInterrupt
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(KeyboardInterrupt):
        save(folder)
    assert contents(folder) == before


def test_a_kill_at_any_rename_leaves_the_old_checkpoint_whole_and_the_next_save_works(
    folder, tmp_path_factory, monkeypatch
):
    def watched(source, destination):
        moments.append(shutil.copytree(folder, tmp_path_factory.mktemp("killed"), dirs_exist_ok=True))
        return replace(source, destination)

    moments, replace = [], Path.replace
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", watched)
        save(folder)
    assert len(moments) == 5
    for killed in moments:
        assert (
            contents(whole_checkpoint(killed)).items()
            >= {"config.json": OURS, "weights": "old", "stale": "old"}.items()
        )
        save(killed)
        assert whole_checkpoint(killed) == killed
        assert contents(killed).items() >= {"config.json": OURS + " ", "weights": "new", "notes.txt": "mine"}.items()


def test_a_file_that_another_program_has_locked_is_refused_before_the_work(folder, monkeypatch):
    def locked(*_):
        raise PermissionError(13, "Permission denied")  # as Windows says it of a workbook that Excel has open

    monkeypatch.setattr(Path, "open", locked)
    with pytest.raises(PermissionError, match="another program has it open"):
        check_file_destination(folder / "notes.txt")
