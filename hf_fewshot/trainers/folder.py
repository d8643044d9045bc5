"""The folder of one stage: its checkpoints while it runs, and its model and `training.json` once it is finished."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..hub.filenames import TRAINING_FILE
from ..hub.staging import check_folder_destination, staged_file

# These may change between the pieces of one run.
_INCIDENTAL = ("dataloader_", "disable_tqdm", "log_", "logging_", "report_to", "run_name", "use_cpu")
_PLACES = ("model", "after", "base_encoder", "tasks", "validation_tasks", "path")


class StageFolder:
    """A run is known by its `settings`, and by `fingerprints` of its data and of the model that it starts from."""

    def __init__(self, path: Path) -> None:
        self.path, self.checkpoints = path, path / "checkpoints"
        self._run_file = self.checkpoints / "run.json"

    @property
    def record(self) -> dict[str, Any] | None:
        """How the model here was trained, if it is finished."""
        return _read_run(self.path / TRAINING_FILE) if (self.path / "config.json").is_file() else None

    @property
    def last_checkpoint(self) -> str | None:
        """The newest whole one. Its state is written last, so a kill while saving loses only that save."""
        steps = {}
        for file in self.checkpoints.glob("checkpoint-*/trainer_state.json"):
            try:
                steps[json.loads(file.read_bytes())["global_step"]] = str(file.parent)
            except ValueError:
                continue
        return steps[max(steps)] if steps else None

    def check(self, settings: dict[str, Any], fingerprints: Mapping[str, str]) -> None:
        """Refuse to touch the work of any other run."""
        check_folder_destination(self.path)
        if not (self.last_checkpoint or any((self.path / name).exists() for name in ("config.json", TRAINING_FILE))):
            return
        if (earlier := self.record or _read_run(self._run_file)) is None:
            raise FileExistsError(f"{self.path} holds a model or a run of something else. Give another --output.")
        before, now = earlier["settings"], _without_folders(settings)
        changes = [
            f"{key}={before.get(key)}, not {now.get(key)}"
            for key in sorted(before.keys() | now.keys())
            if before.get(key) != now.get(key) and not key.startswith(_INCIDENTAL)
        ]
        changes += [f"other {key}" for key, value in fingerprints.items() if earlier["fingerprints"][key] != value]
        if changes:
            raise ValueError(f"{self.path} holds a run with {changes[0]}. Give another --output, or remove it.")

    def begin(self, settings: dict[str, Any], fingerprints: Mapping[str, str]) -> None:
        _write(self._run_file, {"settings": _without_folders(settings), "fingerprints": fingerprints})

    def finish(self, outcome: dict[str, Any]) -> None:
        _write(self.path / TRAINING_FILE, json.loads(self._run_file.read_bytes()) | outcome)


def _without_folders(value: Any, key: str = "") -> Any:
    """The record is published with the model, so it names files and not where they were."""
    if isinstance(value, list):
        return [_without_folders(item, key) for item in value]
    if isinstance(value, dict):
        return {name: _without_folders(item, name) for name, item in value.items()}
    is_path = key in _PLACES and isinstance(value, str) and (value.startswith(("~", ".")) or Path(value).is_absolute())
    return Path(value).name if is_path else value


def _read_run(path: Path) -> dict[str, Any] | None:
    try:
        run = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return run if isinstance(run, dict) and "fingerprints" in run else None


def _write(path: Path, content: Any) -> None:
    with staged_file(path) as staged:
        staged.write_text(json.dumps(content, indent=2) + "\n")
